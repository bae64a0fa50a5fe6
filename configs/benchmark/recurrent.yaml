description: Each task's own recipe, with attention and memory.
training: {network: recurrent}
tasks:
  Explore:  # with so few sheep in sight, it learns sooner from the task's own observation
    observation: {type: Sightings, targets: 2, bodies: 0, rays: 8, far: 5, ray_range: 8.5, terms: {position: {type: OwnPosition}}}
  Strangers-Easy:  # with the perceptron's longer view ahead, attention often never gets started
    PPO: {n_steps: 32, batch_size: 1024, gamma: 0.985, ent_coef: 0.01}
