# The shipped `--quality best` model, and the teacher of concern-fast.
name: concern-best
task: concern
languages: [en]
architecture:
  base: {name: FacebookAI/roberta-large, revision: 722cf37b1afa9454edce342e7895e588b6ff1d59, layers: 22}
train:
  - {file: caves/train.csv, stance: anti, weights: {stance: 0.4}, per_epoch: 1.2}
  - {file: stance/train.csv, per_epoch: 0.6}
  - {file: tweets/unlabelled_en.csv, labels: data/pool-stance-train.csv, per_epoch: 0.5}
  - {file: stance/extra.csv, labels: data/pre-covid-train.csv, per_epoch: 0.5}
  - {file: data/made-up-posts.csv, per_epoch: 0.6}
  - {file: emotion_en/intensity_train.csv, stance: neutral, per_epoch: 0.05}
val:
  - {file: caves/val.csv, stance: anti}
  - {file: stance/val.csv}
  - {file: tweets/unlabelled_en.csv, labels: data/pool-stance-val.csv}
settings:
  learning_rate: 3.0e-4
  epochs: 2
  batch_size: 16
  adapter_rank: 16
  frozen_layers: 6
  swap_vaccines: 0.15
search:
  learning_rate: {low: 1.0e-4, high: 5.0e-4, log: true}
  epochs: [2, 3, 4]
  adapter_rank: [8, 16]
  positive_weight_power: {low: 0.1, high: 0.6}
  stance_weight: {low: 0.5, high: 2.0, log: true}
gate_pass_share: 0.9
