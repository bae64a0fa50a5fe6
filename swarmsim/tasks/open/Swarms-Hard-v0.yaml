# The swarms, starts and sensing of Li, Ogura and Wakamiya (2025), "Swarm shepherding using
# bearing-only measurements". Their swarms share one goal, which dogs can fill with no idea of range.
# Ours have a goal each and heed only their own kind, and our dogs are twice as fast.
description: Two dogs, which sense bearings alone, get three drifting swarms into a goal each, all at once.
integrator: {dt: 1}
environment:
  goals:
    for_west: {who: west, region: {type: Circle, radius: 100, center: {type: Disc, center: [-85, -125], radius: 40}}}
    for_south: {who: south, region: {type: Circle, radius: 100, center: {type: Disc, center: [140, -50], radius: 40}}}
    for_north: {who: north, region: {type: Circle, radius: 100, center: {type: Disc, center: [-40, 145], radius: 40}}}
populations:
  west: &swarm
    type: Boids
    count: 30
    min_count: 20
    start: {type: Disc, center: [-200, 0], radius: 40}
    terms:
      separate: {of: away, weight: 200, power: 2, floor: 3, within: 60, reduce: mean}
      cohere: {of: towards, weight: 0.2, within: 60, reduce: mean}
      align: {of: heading, weight: 0.2, within: 60, reduce: mean}
      dogs: {of: away, weight: 1000, power: 2, floor: 3, from: herders, within: 60, reduce: mean}
      noise: {of: random, weight: {type: Uniform, low: 0, high: 0.1}}
  south: {<<: *swarm, start: {type: Disc, center: [0, -200], radius: 40}}
  north: {<<: *swarm, count: 50, min_count: 30, start: {type: Disc, center: [150, 150], radius: 60}}
  herders: {type: SimpleIntegrators, count: 2, max_speed: 4, start: {type: Ring, inner: 300, outer: 320}}
task:
  targets: [west, south, north]
  information: local
  sensing_radius: 500
  bearings_only: true
  horizon: 1800
  hold: 1
  heuristic: {type: parallax, alpha: 0.2, delta: 18, distance_weight: 0.6, release: 30, recall: 0.85, weave: 0.15}
observation: {type: AgentSet, frame: compass}
training:
  defaults: false
  steps: 5e6
  slots: 256
  activation: relu
  log_std: -0.2
  final_rate: 0.03
  PPO: {n_steps: 32, n_epochs: 1, batch_size: 1024, learning_rate: 3e-3, gamma: 0.99, gae_lambda: 0.95, ent_coef: 0.002}
  validation: {episodes: 32}  # which are long, and costly with so many sheep
