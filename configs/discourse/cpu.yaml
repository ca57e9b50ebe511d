# A laptop. docs/results.md has the time and the score.
task: discourse
data:
  folds: 6
  batch_size: 4
  # Long essays are rated higher, so batches of one length would be batches of one label.
  sort_batches: 1
model:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  window: 256
  window_context: 0
  frozen_layers: 0
  lr: 1.2e-4
  head_lr: 5.0e-4
trainer:
  max_epochs: 2
