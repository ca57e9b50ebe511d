# For `distill`: a probe of two layers that learns a teacher's scores.
task: readability
probe: true
model:
  backbone: distilbert/distilroberta-base
  layers: 2
