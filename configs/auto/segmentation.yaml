# What `auto` may train, the most promising for its time first. docs/auto.md explains the keys.
candidates:
  - {method: features}
  - {method: probe, english: true, least_layers: 1, config: segmentation/cpu}
  - method: probe
    english: false
    least_layers: 2
    config: segmentation/cpu
    settings: {model.backbone: FacebookAI/xlm-roberta-base}

  # The precision is left to `auto`.
  - {method: fine-tune, english: true, gpu_memory: 38, config: segmentation/large, settings: {trainer.precision: null}}
  - {method: fine-tune, english: true, gpu_memory: 10, config: segmentation/base}
  - {method: pseudo-label, english: true, gpu_memory: 38, config: segmentation/large, settings: {trainer.precision: null}}

  - method: probe
    english: true
    least_layers: 8
    config: segmentation/cpu
    settings: {model.backbone: FacebookAI/roberta-base}
  - {method: fine-tune, english: true, config: segmentation/cpu}
  - {method: fine-tune, english: false, config: segmentation/cpu, settings: {model.backbone: FacebookAI/xlm-roberta-base}}
  - {method: pseudo-label, english: true, config: segmentation/cpu}
