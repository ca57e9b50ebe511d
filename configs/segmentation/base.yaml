# One ordinary GPU. Add --config overlays/bf16 where it has bfloat16.
task: segmentation
data:
  batch_size: 4
  mask_rate: 0.05
model:
  backbone: FacebookAI/roberta-base
  backbone_dropout: null
  lr: 3.0e-5
validation:
  every: auto
trainer:
  max_epochs: 4
  gradient_clip_val: 1.0
