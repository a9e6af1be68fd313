# Step 1 of 4 to the shipped concern models. CAVES holds only anti-vaccine tweets, so the rest is for the gate.
name: concern-small
task: concern
languages: [en]
architecture:
  base: {name: sentence-transformers/all-MiniLM-L12-v2, revision: a50ef00143b4d5391434df20ae11632588ac25be}
train:
  - {file: caves/train.csv, stance: anti, weights: {stance: 0.4}, per_epoch: 1.33}
  - {file: stance/train.csv, per_epoch: 0.67}
  - {file: tweets/unlabelled_en.csv, labels: data/pool-stance-train.csv, weights: {concerns: 0.5}, per_epoch: 0.67}
  - {file: stance/extra.csv, labels: data/pre-covid-train.csv, weights: {concerns: 0.7}, per_epoch: 0.67}
  - {file: data/made-up-posts.csv}
  - {file: emotion_en/intensity_train.csv, stance: neutral, per_epoch: 0.1}
val:
  - {file: caves/val.csv, stance: anti}
  - {file: stance/val.csv}
  - {file: tweets/unlabelled_en.csv, labels: data/pool-stance-val.csv}
  - {file: stance/extra.csv, labels: data/pre-covid-val.csv}
settings:
  learning_rate: 6.0e-4
  epochs: 3
  batch_size: 32
  adapter_rank: 48
  swap_vaccines: 0.15
search:
  learning_rate: {low: 3.0e-4, high: 1.2e-3, log: true}
  epochs: [3, 4, 6]
  adapter_rank: [32, 48, 64]
  positive_weight_power: {low: 0.1, high: 0.6}
  stance_weight: {low: 0.5, high: 2.0, log: true}
gate_pass_share: 0.88
data_terms: |
  - CAVES (Poddar et al., SIGIR 2022): GPL-3.0.
  - Stance tweets of Cotfas et al. (IEEE Access 2021) and Poddar et al. (ICWSM 2022): GPL-3.0.
  - SemEval-2018 Task 1 (Mohammad et al.), as posts that are not about vaccines: the copy used states no licence.
  - Vaccine tweets from public collections, Zindi's "To Vaccinate or Not to Vaccinate" among them, whose
    terms are unstated or unknown. Their labels here (`pool-stance-*.csv`, `pre-covid-*.csv`) are model-labelled.
  - `made-up-posts.csv` is model-written and model-labelled.
  - The base model is under Apache-2.0.
limits: |
  - The gate errs both ways. Where few posts are hesitant, false alarms are a large share of those it passes.
  - `none` means hesitant for no listed reason. `religious` and `country` have few examples.
  - Most of its posts are tweets about COVID-19 vaccines from 2020 and 2021.
  - It reads each post alone, so it misses sarcasm that needs a thread, a link or a picture.
