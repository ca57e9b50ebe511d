# A laptop. docs/results.md has the time and the score.
task: discourse
data:
  folds: 6
  batch_size: 4
  # Long essays are rated higher, so batches of one length would lean towards one label.
  sort_batches: 1
model:
  backbone: distilbert/distilroberta-base
  frozen_layers: 3
  window: 384
  window_context: 8
  length_prior: true
  lr: 1.0e-4
  layer_decay: 0.9
  head_lr: 3.0e-4
trainer:
  # One epoch, or more on a table of under 667 documents.
  max_epochs: null
