# The best that two cores train in two hours: two models of each member, on nine tenths of the essays each.
recipe: discourse/cpu
members:
  - name: roberta
    stack: true
    settings: {data.folds: 10, data.used_folds: 2}
  - name: minilm
    pretrain: types
    stack: true
    settings:
      data.folds: 10
      data.used_folds: 2
      model.backbone: sentence-transformers/all-MiniLM-L6-v2
      model.window: 128
      model.window_context: 4
      model.lr: 3.0e-4
      averaging.enabled: true
