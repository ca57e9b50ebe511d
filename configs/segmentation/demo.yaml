# A minute on a laptop, on the bundled sample. It shows the workflow, not the accuracy.
task: segmentation
data:
  path: sample:discourse/train.csv
  folds: 3
  batch_size: 2
model:
  window: 256
  window_context: 16
  lr: 1.2e-4
  head_lr: 3.0e-3
trainer:
  max_epochs: 6
