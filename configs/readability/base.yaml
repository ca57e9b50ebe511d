# One ordinary GPU. Add --config overlays/bf16 where it has bfloat16.
task: readability
model:
  backbone: FacebookAI/roberta-base
  lr: 4.0e-5
  layer_decay: 0.9
validation:
  every: auto
trainer:
  max_epochs: 4
