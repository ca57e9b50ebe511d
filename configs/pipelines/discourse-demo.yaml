# Minutes on a laptop, on the bundled sample. It shows the workflow, not the accuracy.
recipe: discourse/demo
sample_test: sample:discourse/new.csv
sample_pool: sample:discourse/pool.csv
members:
  - {name: tuned, pretrain: types, rounds: 1, stack: true}
  - {name: frozen, probe: true}
