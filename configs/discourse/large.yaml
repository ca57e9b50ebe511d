# The published recipe. On a GPU without bfloat16, add --config overlays/fp16.
task: discourse
data:
  folds: 6
  batch_size: 4
  sort_batches: 1
model:
  backbone: microsoft/deberta-v3-large
  backbone_dropout: null
  markers: words
  span_vector: mean
  across_spans: gru
  window: 512
  window_context: 64
  lr: 2.0e-5
  layer_decay: 1.0
  head_lr: 2.0e-5
  warmup: 0.1
awp:
  enabled: true
  start_epoch: 1
  adv_lr: 1.0e-4
  eps: 1.0e-3
validation:
  every: 25
trainer:
  max_epochs: 3
  accumulate_grad_batches: 8
  gradient_clip_val: 1.0
  precision: bf16-mixed
