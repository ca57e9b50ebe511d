# Adversarial weight perturbation after the first epoch. Those steps take twice as long.
awp:
  enabled: true
