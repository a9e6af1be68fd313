# VaxTweetClassifier (AISoMe, FIRE 2023). The paper gives no epochs, batch size, dropout rate or
# optimizer; those are the usual ones for BERT.
name: vax-tweet-classifier
task: concern
languages: [en]
architecture:
  base: {name: google-bert/bert-base-uncased}
  cleaning: bare-words
  pooling: first
  dense: [128, 64]
train:
  - file: caves/train.csv
val:
  - file: caves/val.csv
settings:
  learning_rate: 1.0e-4
  epochs: 3
  batch_size: 32
  adapter_rank: null
  positive_weight_power: 0
  dropout: 0.1
search:
  learning_rate: [1.0e-4, 1.0e-6, 1.0e-8]
threshold: 0.25
data_terms: CAVES (Poddar et al., SIGIR 2022), GPL-3.0.
