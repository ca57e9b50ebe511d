# What `auto` may train, the most promising for its time first. docs/auto.md explains the keys.
candidates:
  - {method: features}
  - {method: probe, english: true, least_layers: 2, config: discourse/cpu}
  - method: probe
    english: false
    least_layers: 2
    config: discourse/cpu
    settings: {model.backbone: FacebookAI/xlm-roberta-base}

  # The published recipe, with its pseudo labels and pre-training. Its precision is left to `auto`.
  - {method: fine-tune, english: true, gpu_memory: 38, config: discourse/large, settings: {trainer.precision: null}}
  - {method: fine-tune, english: true, gpu_memory: 10, config: discourse/base}
  - {method: pseudo-label, english: true, gpu_memory: 38, config: discourse/large, settings: {trainer.precision: null}}
  - method: fine-tune
    english: true
    gpu_memory: 38
    pretrain: types
    config: discourse/large
    settings: {trainer.precision: null, model.backbone: microsoft/deberta-large, awp.adv_lr: 1.0e-2}

  - method: probe
    english: true
    least_layers: 8
    config: discourse/cpu
    settings: {model.backbone: FacebookAI/roberta-base}
  - method: probe
    english: true
    least_layers: 4
    config: discourse/cpu
    settings: {model.backbone: sentence-transformers/all-mpnet-base-v2}
  - {method: fine-tune, english: true, config: discourse/cpu}
  - {method: fine-tune, english: false, config: discourse/cpu, settings: {model.backbone: FacebookAI/xlm-roberta-base}}
  - {method: pseudo-label, english: true, config: discourse/cpu}
  - {method: pseudo-label, english: false, config: discourse/cpu, settings: {model.backbone: FacebookAI/xlm-roberta-base}}
  - {method: fine-tune, english: true, pretrain: types, suffix: pretrained, config: discourse/cpu}
  - {method: fine-tune, english: true, config: discourse/cpu, suffix: seed1, settings: {seed_everything: 1}}
