# A minute on a laptop, on the bundled sample. It shows the workflow, not the accuracy.
task: readability
data:
  path: sample:readability/train.csv
  folds: 3
  batch_size: 8
model:
  lr: 1.5e-4
