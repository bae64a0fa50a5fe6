format_version: 1
name: task
integrator: {type: EulerMaruyamaIntegrator, dt: 0.01, control_period: 0.05}
environment:
  type: ShepherdingEnvironment
  boundary: null
  obstacles:
  - type: Rectangle
    center:
      type: Ring
      inner: 10.0
      outer: 18.0
      center: [0.0, 0.0]
    size: [10.0, 1.0]
    angle: null
    rounding: 0.5
  obstacle_strength: 10.0
  obstacle_range: 3.0
  obstacle_max_force: 20.0
  goal_position: [0.0, 0.0]
  goal_radius: 5.0
  goal_velocity: [0.0, 0.0]
  goal_turn_rate: 0.0
populations:
  targets:
    type: BrownianMotion
    count: 2
    start:
      type: Ring
      inner: 5.5
      outer: 7.0
      center: [0.0, 0.0]
    sigma: null
    diffusion: 0.1
    noise_axes: [1.0, 1.0]
    limits: null
    drift: [0.0, 0.0]
    max_speed: null
  herders:
    type: SimpleIntegrators
    count: 1
    start:
      type: Disc
      radius: 25.0
      center: [0.0, 0.0]
    sigma: null
    diffusion: null
    noise_axes: [1.0, 1.0]
    limits: null
    drift: [0.0, 0.0]
    max_speed: 8.0
interactions:
  fear: {type: HarmonicRepulsion, target: targets, source: herders, range: 2.5, strength: 3.0}
task:
  herders: herders
  targets: targets
  horizon: 130
  hold: 2
  success: {type: TargetsInside, fraction: 1.0}
  sensing_radius: null
  observation_noise: 0.0
  escape_radius: 50.0
  heuristic: lama
reward: {type: ShepherdingReward, progress: 1.0, distance: 0.005, approach: 0.005,
  outside: 0.02}
observation: {type: Egocentric, claimed: null, nearest: null, fellows: null, obstacles: null,
  herd: false, ways: false, own_velocity: null, target_velocity: null, goal_velocity: null,
  distance_weight: 0.5, near: 2.5, far: 15.0, clearance: 2.5}
action: {type: Velocity}
renderer: {type: ShepherdingRenderer, size: 64, trail: 24, caption: true, center: null,
  half_width: null}
pretrained: Obstacle-v0
training:
  algorithm: PPO
  steps: 512
  slots: 4
  control: shared
  observation: null
  action: null
  shaping: {type: HerderReward, progress: 1.0, reach: 2.5, core: 0.4, focus: 0.0,
    approach: 0.02, standoff: 1.25, distance_weight: 0.5, together: 0.05, imitation: 0.0,
    imitation_radius: 1.4}
  normalize_rewards: true
  layers: [4]
  activation: tanh
  log_std: -0.7
  final_rate: 0.05
  PPO: {gamma: 0.98, gae_lambda: 0.9}
  A2C: {}
  SAC: {}
  TD3: {}
  DQN: {}
  overrides: {task.horizon: 300, task.hold: 10000.0}
  stages:
  - share: 0.5
    overrides: {populations.targets.start.outer: 6}
  start_from: null
  validation:
    every: 256
    episodes: 3
    best_by: [success_rate, settling_steps]
