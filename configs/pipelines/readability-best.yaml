# The best that two cores train in a few hours: the upper half of a roberta-large on one fold, and a probe.
recipe: readability/cpu
weights: equal
members:
  - name: large
    fold: 0
    settings:
      model.backbone: FacebookAI/roberta-large
      model.frozen_layers: 12
      model.layer_pooling: last
      model.anchor: false
      model.lr: 3.0e-5
      model.layer_decay: 0.95
      trainer.max_epochs: 2
  - name: mpnet
    probe: true
    settings: {model.backbone: sentence-transformers/all-mpnet-base-v2}
