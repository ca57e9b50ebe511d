# For `distill`: a small network that learns a teacher's scores.
task: readability
data:
  batch_size: 8
model:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  frozen_layers: 0
  layer_pooling: mean
  anchor: false
  lr: 1.5e-4
  layer_decay: 0.9
trainer:
  max_epochs: 2
