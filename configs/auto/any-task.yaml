# For a task that has no list of its own.
# What `auto` may train, the most promising for its time first. docs/auto.md explains the keys.
candidates:
  - {method: features}
  - {method: probe, english: true, least_layers: 1, settings: {model.backbone: distilbert/distilroberta-base}}
  - {method: probe, english: false, least_layers: 1, settings: {model.backbone: FacebookAI/xlm-roberta-base}}
  - {method: fine-tune, english: true, settings: {model.backbone: FacebookAI/roberta-base}}
  - {method: fine-tune, english: false, settings: {model.backbone: FacebookAI/xlm-roberta-base}}
