# Step 3 of 4: the shipped default. The contrasts are posts of all three stances that share their words.
name: concern-fast
task: concern
languages: [en]
start_from: ./concern-small
train:
  - {file: caves/train.csv, stance: anti, weights: {stance: 0.5}}
  - {file: stance/train.csv, per_epoch: 0.75}
  - {file: tweets/unlabelled_en.csv, labels: data/pool-stance-train.csv, weights: {concerns: 0.5}, per_epoch: 0.4}
  - {file: stance/extra.csv, labels: data/pre-covid-train.csv, weights: {concerns: 0.7}, per_epoch: 0.5}
  - {file: data/made-up-posts.csv, per_epoch: 0.5}
  - {file: data/made-up-contrasts.csv, weights: {concerns: 0.7}}
  - {file: emotion_en/intensity_train.csv, stance: neutral, only: {emotion: [anger]}, per_epoch: 0.25}
val:
  - {file: caves/val.csv, stance: anti}
  - {file: stance/val.csv}
  - {file: tweets/unlabelled_en.csv, labels: data/pool-stance-val.csv}
  - {file: stance/extra.csv, labels: data/pre-covid-val.csv}
settings:
  learning_rate: 5.0e-4
  epochs: 2
  batch_size: 32
  positive_weight_power: 0.2  # the teacher's scores already favour rare concerns
  swap_vaccines: 0.1
  seed: 1
search:
  learning_rate: {low: 2.0e-4, high: 1.0e-3, log: true}
  epochs: [2, 3, 4]
  positive_weight_power: {low: 0.0, high: 0.4}
  stance_weight: {low: 0.5, high: 2.0, log: true}
distil: {teacher: ./concern-teacher, teacher_share: 0.4}
gate_pass_share: 0.88
data_terms: |
  - CAVES (Poddar et al., SIGIR 2022): GPL-3.0.
  - Stance tweets of Cotfas et al. (IEEE Access 2021) and Poddar et al. (ICWSM 2022): GPL-3.0.
  - SemEval-2018 Task 1 (Mohammad et al.), as posts that are not about vaccines: the copy used states no licence.
  - Vaccine tweets from public collections, Zindi's "To Vaccinate or Not to Vaccinate" among them, whose
    terms are unstated or unknown. Their labels here (`pool-stance-*.csv`, `pre-covid-*.csv`) are model-labelled.
  - The `made-up-*.csv` posts are model-written and model-labelled.
  - The base model is under Apache-2.0.
limits: |
  - The gate errs both ways. Where few posts are hesitant, false alarms are a large share of those it passes.
  - `none` means hesitant for no listed reason. `religious` and `country` have few examples.
  - Most of its posts are tweets about COVID-19 vaccines from 2020 and 2021.
  - It reads each post alone, so it misses sarcasm that needs a thread, a link or a picture.
