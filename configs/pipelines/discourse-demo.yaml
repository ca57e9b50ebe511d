# Minutes on a laptop, on the bundled sample. It shows the workflow, not the accuracy.
recipe: discourse/demo
test: sample:discourse/new.csv
pool: sample:discourse/pool.csv
members:
  - {name: tuned, pretrain: types, rounds: 1, stack: true}
  - {name: frozen, probe: true}
