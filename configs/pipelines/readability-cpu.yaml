# A laptop: the cpu recipe, and probes of two larger encoders.
recipe: readability/cpu
members:
  - name: tuned
  - name: frozen
    probe: true
    settings: {model.backbone: FacebookAI/roberta-base}
  - name: mpnet
    probe: true
    settings: {model.backbone: sentence-transformers/all-mpnet-base-v2}
