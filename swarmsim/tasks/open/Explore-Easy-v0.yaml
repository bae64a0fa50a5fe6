description: One herder finds two sheep and their pen in a new maze of 3 × 3 cells, with no map.
integrator: {type: EulerMaruyamaIntegrator, dt: 0.1}
environment:
  boundary: {type: Walls, low: [-9, -9], high: [9, 9]}
  levels: {type: Maze, columns: 3, rows: 3, width: 0.4, loops: 0.3, shapes: [backtracker, kruskal]}
  goals:
    pen: {type: Exit, region: {type: Circle, radius: 1.5, center: &anywhere {type: Box, low: [-9, -9], high: [9, 9]}}}
populations:
  targets: {type: BrownianMotion, count: 2, sigma: 0.1, max_speed: 5, body_radius: 0.8, start: *anywhere}
  herders: {type: SimpleIntegrators, count: 1, max_speed: 8, start: *anywhere}
interactions:
  fear: {type: HarmonicRepulsion, target: targets, source: herders, strength: 3, range: 2.5}
task:
  information: local
  map: unknown
  hidden_goals: true
  sensing_radius: 8.5
  time_scale: 1
  horizon: 600
  hold: 1
  heuristic: explore
observation: {type: Sightings, targets: 2, bodies: 0, rays: 8, far: 5, ray_range: 8.5, terms: {position: {type: OwnPosition}}}
held_out:
  environment: {levels: {shapes: [prim, division, sidewinder]}}
training:
  defaults: false
  steps: 2e7
  slots: 256
  activation: relu
  log_std: -0.5
  final_rate: 0.03
  PPO: {n_steps: 32, n_epochs: 1, batch_size: 1024, learning_rate: 3e-3, gamma: 0.985, gae_lambda: 0.9, ent_coef: 0.002}
  overrides: {task.horizon: 300}
  # Until the pen has been seen, a push is as likely to cost progress as to earn it. So new ground pays too.
  shaping:
    type: Sum
    terms:
      homeward: {type: ProgressReward}
      outside: {type: OutsideCost, weight: 0.17}
      scouting: {type: NoveltyReward, of: herders, weight: 0.5}
      driving: {type: NoveltyReward, of: targets, weight: 0.85}
  validation: {episodes: 200}
