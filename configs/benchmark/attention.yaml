description: Each task's own recipe, with attention over the agents in sight.
training: {network: attention}
tasks:
  Swarms-Hard:  # in training it decides as seldom as on Easy, and each decision counts as four steps
    overrides: {integrator.control_period: 4, task.horizon: 450}
  Strangers-Easy:  # with the perceptron's longer view ahead, attention often never gets started
    PPO: {n_steps: 32, batch_size: 1024, gamma: 0.985, ent_coef: 0.01}
