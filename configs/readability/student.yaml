# For `distill`: a probe of eight layers that learns a teacher's scores.
task: readability
probe: true
model:
  backbone: sentence-transformers/all-mpnet-base-v2
  layers: 8
