# The published stages and backbones. Which start and marker style goes with which backbone is our choice.
recipe: discourse/large
members:
  - {name: v3_large, pretrain: spans, rounds: 3, stack: true}
  - name: large
    pretrain: types
    rounds: 3
    stack: true
    settings:
      model.backbone: microsoft/deberta-large
      model.markers: tokens
      model.span_vector: marker
      awp.adv_lr: 1.0e-2
  - name: xlarge
    pretrain: tokens
    rounds: 3
    stack: true
    settings: {model.backbone: microsoft/deberta-xlarge, model.across_spans: lstm}
