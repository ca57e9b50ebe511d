# One ordinary GPU. Add --config overlays/bf16 where it has bfloat16.
task: discourse
data:
  folds: 6
  batch_size: 4
  sort_batches: 1
  mask_rate: 0.05
model:
  backbone: FacebookAI/roberta-base
  backbone_dropout: null
  lr: 3.0e-5
  head_lr: 2.0e-4
validation:
  every: auto
trainer:
  max_epochs: 3
  accumulate_grad_batches: 2
