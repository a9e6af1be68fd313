# The shipped emotion model. WRIME's dev split is divided by writer, since writers rate so differently.
name: emotion-fast
task: emotion
languages: [ja, en]
architecture:
  base:
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
train:
  - {file: wrime/dev.tsv, only: {UserID: ["37", "40", "44", "47", "48", "50", "64"]}, per_epoch: 1.5}
  - {file: wrime/joy_only.tsv, labels: data/wrime-joy-emotions.csv}
  - {file: wrime/polarity_only.tsv, labels: data/wrime-polarity-emotions.csv, weights: {polarity: 0}}
  - {file: tweets/unlabelled_en.csv, labels: data/pool-emotions.csv}
  - {file: emotion_en/intensity_train.csv, weights: {reader: 4}}
  - {file: emotion_en/presence_train.csv, weights: {reader: 0.5}, per_epoch: 0.5}
val:
  - {file: wrime/dev.tsv, only: {UserID: ["43", "46", "56"]}}
  - {file: emotion_en/intensity_val.csv}
settings:
  learning_rate: 6.0e-4
  epochs: 2
  batch_size: 32
  adapter_rank: 32
  frozen_layers: 1
  writer_weight: 0.5
search:
  learning_rate: {low: 2.0e-4, high: 1.0e-3, log: true}
  epochs: [2, 3, 4]
  adapter_rank: [16, 32, 48]
  writer_weight: {low: 0.25, high: 1.0}
data_terms: |
  **For non-commercial use only**, because of WRIME.

  - WRIME (Kajiwara et al., NAACL 2021): CC BY-NC-ND 4.0. Its 40,000-post training split was not used.
  - SemEval-2018 Task 1, EI-reg and E-c (Mohammad et al.): the copy used states no licence.
  - Vaccine tweets of 2020 and 2021 from public collections that state no licence.
  - The three `*-emotions.csv` files are model-labelled: a language model rated each post, and a ridge
    regression fitted on 660 WRIME dev posts put its ratings on WRIME's scale. WRIME's own joy ratings
    replace the model's wherever they exist.
  - The base model is under Apache-2.0.
limits: |
  - "Writer" is what the author says they felt. "Reader" is what other people thought the author felt.
  - Writers differ greatly in how high they rate, and the writer scores rest on seven of them.
  - No person's labels stand behind the English writer scores.
  - The Japanese posts that it learnt from are about daily life, not vaccines.
