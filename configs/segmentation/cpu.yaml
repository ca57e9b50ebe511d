# A laptop.
task: segmentation
data:
  batch_size: 4
model:
  backbone: distilbert/distilroberta-base
  frozen_layers: 3
  window: 384
  window_context: 16
  lr: 1.0e-4
  layer_decay: 0.9
  head_lr: 2.0e-3
trainer:
  # One epoch, or more on a table of under 667 documents.
  max_epochs: null
