description: Three herders, of which one breaks down, bring in sheep, and a bull that only two can move.
environment:
  goals:
    yard: {type: Exit, region: {type: Circle, radius: 3, center: {type: Disc, radius: 2}}}
populations:
  bulls: {type: BrownianMotion, count: 1, sigma: 0.1, max_speed: 3, start: {type: Ring, inner: 8, outer: 11}}
  sheep: {type: BrownianMotion, count: 2, min_count: 1, sigma: 0.3, start: {type: Ring, inner: 8, outer: 11}}
  herders: {type: SimpleIntegrators, count: 3, max_speed: 8, start: {type: Disc, radius: 11}}
interactions:
  bulls_fear: {type: HarmonicRepulsion, target: bulls, source: herders, strength: 3, range: 2.5, quorum: 2}
  sheep_fear: {type: HarmonicRepulsion, target: sheep, source: herders, strength: 3, range: 2.5}
events:
  breakdown: {type: Remove, who: herders, at: {type: Uniform, low: 0, high: 3}}
task:
  targets: [bulls, sheep]
  information: local
  sensing_radius: 25
  horizon: 400
  hold: 1
  heuristic: crews
observation: {type: Sightings}
training:
  defaults: false
  steps: 2e7
  slots: 384
  activation: relu
  log_std: -0.2
  final_rate: 0.03
  PPO: {n_epochs: 1, batch_size: 1024, learning_rate: 3e-3, gamma: 0.98, gae_lambda: 0.9, ent_coef: 0.002}
