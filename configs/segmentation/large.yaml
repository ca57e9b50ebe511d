# A large GPU. Without bfloat16, add --config overlays/fp16.
task: segmentation
data:
  batch_size: 4
  mask_rate: 0.05
model:
  backbone: microsoft/deberta-v3-large
  backbone_dropout: null
  lr: 1.5e-5
  layer_decay: 1.0
validation:
  every: auto
trainer:
  max_epochs: 3
  gradient_clip_val: 1.0
  precision: bf16-mixed
