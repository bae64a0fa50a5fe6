description: Each task's own recipe, with a perceptron.
training: {network: mlp}
tasks:
  Swarms-Hard:  # in training it decides as seldom as on Easy, and each decision counts as four steps
    overrides: {integrator.control_period: 4, task.horizon: 450}
