# A laptop. One epoch of this backbone validated better than three of all-MiniLM-L6-v2, in less time.
task: readability
data:
  batch_size: 8
model:
  backbone: distilbert/distilroberta-base
  frozen_layers: 2
  layer_pooling: mean
  lr: 7.0e-5
  layer_decay: 0.9
trainer:
  # One epoch, or more on a table of under 667 documents.
  max_epochs: null
