# A laptop: the cpu recipe, and a probe of a larger encoder.
recipe: readability/cpu
members:
  - name: tuned
  - name: frozen
    probe: true
    settings: {model.backbone: FacebookAI/roberta-base}
