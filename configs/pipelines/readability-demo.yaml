# Minutes on a laptop, on the bundled sample. It shows the workflow, not the accuracy.
recipe: readability/demo
sample_test: sample:readability/new.csv
weights: equal
members:
  - name: tuned
    settings:
      model.losses: {rmse: 1.0, qwk: 1.0, bradley_terry: 1.0}
  - name: frozen
    probe: true
