# The published recipe. Its loss weights, warm-up and decay between layers are not published; these are ours.
task: readability
data:
  batch_size: 8
model:
  backbone: FacebookAI/roberta-large
  backbone_dropout: null
  layer_pooling: both
  anchor: true
  losses: {rmse: 1.0, qwk: 1.0, bradley_terry: 1.0}
  lr: 2.0e-5
  head_lr: 1.0e-4
  warmup: 0.05
  schedule_epochs: 20
validation:
  every: 10
trainer:
  max_epochs: 8
