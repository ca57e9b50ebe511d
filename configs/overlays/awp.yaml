# Adversarial weight perturbation after the first third of the training. Those steps take twice as long.
awp:
  enabled: true
