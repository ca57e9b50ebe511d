# What `auto` may train, the most promising for its time first. docs/auto.md explains the keys.
candidates:
  - {method: features}
  - {method: probe, english: true, least_layers: 1, settings: {model.backbone: distilbert/distilroberta-base}}
  # A sentence embedder keeps a text's meaning, and drops the errors and style by which an essay is rated.
  - {method: probe, english: true, essays: false, least_layers: 4, settings: {model.backbone: sentence-transformers/all-mpnet-base-v2}}
  - {method: probe, english: true, essays: true, least_layers: 6, settings: {model.backbone: FacebookAI/roberta-base}}
  - {method: probe, english: false, least_layers: 1, settings: {model.backbone: FacebookAI/xlm-roberta-base}}
  - {method: probe, english: false, least_layers: 4, settings: {model.backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}}

  # The published recipe, and two more of its ensemble.
  - {method: fine-tune, english: true, gpu_memory: 22, config: readability/large}
  - method: fine-tune
    english: false
    gpu_memory: 22
    config: readability/large
    settings: {model.backbone: FacebookAI/xlm-roberta-large}
  - {method: fine-tune, english: true, gpu_memory: 6, config: readability/base}
  - method: fine-tune
    english: true
    gpu_memory: 38
    config: readability/large
    settings: {model.backbone: microsoft/deberta-large}
  - method: fine-tune
    english: true
    gpu_memory: 22
    config: readability/large
    settings: {model.backbone: google/electra-large-discriminator}

  - {method: probe, english: true, least_layers: 10, settings: {model.backbone: FacebookAI/roberta-large}}
  - {method: probe, english: true, least_layers: 6, settings: {model.backbone: FacebookAI/roberta-base}}
  - {method: fine-tune, english: true, config: readability/cpu}
  - method: fine-tune
    english: false
    config: readability/cpu
    settings: {model.backbone: FacebookAI/xlm-roberta-base}
  - {method: pseudo-label, english: true, gpu_memory: 22, config: readability/large, settings: {trainer.max_epochs: 3}}
  - {method: pseudo-label, english: true, config: readability/cpu}
  - method: pseudo-label
    english: false
    config: readability/cpu
    settings: {model.backbone: FacebookAI/xlm-roberta-base}
  - {method: fine-tune, english: true, gpu_memory: 22, config: readability/large, suffix: seed1, settings: {seed_everything: 1}}
  - {method: fine-tune, english: true, config: readability/cpu, suffix: seed1, settings: {seed_everything: 1}}
