# The default for your own emotion ratings: give it --train and --val.
name: emotion
task: emotion
architecture:
  base:
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
settings: {learning_rate: 6.0e-4, epochs: 3, batch_size: 16, adapter_rank: 32}
search:
  learning_rate: {low: 2.0e-4, high: 1.0e-3, log: true}
  epochs: [2, 3, 5]
  adapter_rank: [16, 32, 64]
  writer_weight: {low: 0.25, high: 1.0}
