# A laptop, overnight: every published stage once, on three folds.
recipe: discourse/cpu
members:
  - {name: tuned, pretrain: types, rounds: 1, stack: true, settings: {data.folds: 3}}
  - {name: frozen, probe: true, stack: true, settings: {data.folds: 3}}
