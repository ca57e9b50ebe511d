# The published solution is the equal mean of 13 models. These are the eleven whose settings we know.
recipe: readability/large
weights: equal
members:
  - name: roberta
  - name: roberta_rmse
    settings:
      model.losses: {rmse: 1.0}
  - name: roberta_qwk
    settings:
      model.losses: {rmse: 1.0, qwk: 1.0}
  - {name: roberta_max, settings: {model.layer_pooling: max}}
  - {name: deberta, settings: {model.backbone: microsoft/deberta-large}}
  - {name: xlnet, settings: {model.backbone: xlnet/xlnet-large-cased}}
  - {name: electra, settings: {model.backbone: google/electra-large-discriminator}}
  - {name: funnel, settings: {model.backbone: funnel-transformer/large}}
  - {name: bart, settings: {model.backbone: facebook/bart-large}}
  - {name: gpt2, settings: {model.backbone: openai-community/gpt2-medium}}
  - {name: albert, settings: {model.backbone: albert/albert-xlarge-v2}}
