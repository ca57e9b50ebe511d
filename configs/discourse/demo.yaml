# A minute on a laptop, on the bundled sample. It shows the workflow, not the accuracy.
task: discourse
data:
  path: sample:discourse/train.csv
  folds: 3
  batch_size: 2
model:
  window: 256
  window_context: 16
  lr: 1.2e-4
trainer:
  max_epochs: 4
