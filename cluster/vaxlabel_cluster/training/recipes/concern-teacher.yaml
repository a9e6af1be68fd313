# Step 2 of 4. Its two networks make different mistakes, so their mean beats each.
name: concern-teacher
task: concern
languages: [en]
architecture:
  base: {name: FacebookAI/roberta-base, revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b, layers: 10}
train:
  - {file: caves/train.csv, stance: anti, weights: {stance: 0.4}, per_epoch: 1.1}
  - {file: stance/train.csv, per_epoch: 0.5}
  - file: tweets/unlabelled_en.csv
    labels: data/pool-stance-train.csv
    only: {stance: [anti, pro]}
    weights: {concerns: 0.5}
    per_epoch: 0.5
  - {file: tweets/unlabelled_en.csv, labels: data/pool-stance-train.csv, only: {stance: [neutral]}, per_epoch: 0.25}
  - {file: stance/extra.csv, labels: data/pre-covid-train.csv, weights: {concerns: 0.7}, per_epoch: 0.4}
  - {file: data/made-up-posts.csv, per_epoch: 0.75}
  - {file: emotion_en/intensity_train.csv, stance: neutral, per_epoch: 0.04}
val:
  - {file: caves/val.csv, stance: anti}
  - {file: stance/val.csv}
  - {file: tweets/unlabelled_en.csv, labels: data/pool-stance-val.csv}
  - {file: stance/extra.csv, labels: data/pre-covid-val.csv}
settings:
  learning_rate: 5.0e-4
  epochs: 2
  batch_size: 16
  adapter_rank: 16
  frozen_layers: 2
  swap_vaccines: 0.15
search:
  learning_rate: {low: 1.0e-4, high: 8.0e-4, log: true}
  epochs: [2, 3, 4]
  adapter_rank: [16, 32]
  positive_weight_power: {low: 0.1, high: 0.6}
  stance_weight: {low: 0.5, high: 2.0, log: true}
partner: ./concern-small
gate_pass_share: 0.88
data_terms: |
  - CAVES (Poddar et al., SIGIR 2022): GPL-3.0.
  - Stance tweets of Cotfas et al. (IEEE Access 2021) and Poddar et al. (ICWSM 2022): GPL-3.0.
  - SemEval-2018 Task 1 (Mohammad et al.), as posts that are not about vaccines: the copy used states no licence.
  - Vaccine tweets from public collections, Zindi's "To Vaccinate or Not to Vaccinate" among them, whose
    terms are unstated or unknown. Their labels here (`pool-stance-*.csv`, `pre-covid-*.csv`) are model-labelled.
  - `made-up-posts.csv` is model-written and model-labelled.
  - The base model is under the MIT licence, and its partner's under Apache-2.0.
limits: |
  - The gate errs both ways. Where few posts are hesitant, false alarms are a large share of those it passes.
  - `none` means hesitant for no listed reason. `religious` and `country` have few examples.
  - Most of its posts are tweets about COVID-19 vaccines from 2020 and 2021.
  - It reads each post alone, so it misses sarcasm that needs a thread, a link or a picture.
