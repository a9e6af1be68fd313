# The default for your own concern labels: give it --train and --val.
name: concern
task: concern
architecture:
  base: {name: sentence-transformers/all-MiniLM-L12-v2, revision: a50ef00143b4d5391434df20ae11632588ac25be}
settings: {learning_rate: 6.0e-4, epochs: 4, batch_size: 16, adapter_rank: 32}
search:
  learning_rate: {low: 2.0e-4, high: 1.5e-3, log: true}
  epochs: [3, 4, 6]
  adapter_rank: [16, 32, 64]
  positive_weight_power: {low: 0.1, high: 0.6}
  stance_weight: {low: 0.5, high: 2.0, log: true}
