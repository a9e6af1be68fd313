# Emotion BERT (WASSA 2022). Needs the `japanese` extra, for MeCab.
name: emotion-bert
task: emotion
languages: [ja]
architecture:
  base: {name: cl-tohoku/bert-base-japanese-v2}
  cleaning: none
  pooling: first
train:
  - file: wrime-ver1.tsv
val:
  - file: wrime-ver1.tsv
settings:
  learning_rate: 2.0e-5
  epochs: 3
  batch_size: 32
  adapter_rank: null
  weight_decay: 0.01
  warm_up: 0.01
  decay: linear
  dropout: 0.1
data_terms: WRIME (Kajiwara et al., NAACL 2021), CC BY-NC-ND 4.0, so for non-commercial use only.
