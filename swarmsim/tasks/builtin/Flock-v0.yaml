description: One dog brings a flock of fifty Strömbom sheep to the goal.
integrator: {type: EulerMaruyamaIntegrator, dt: 1}
environment: {type: ShepherdingEnvironment, goal_position: [0, 0], goal_radius: 10}
populations:
  # Each sheep is drawn to all 49 others, unless `neighbours` is given.
  targets: {type: StrombomSheep, count: 50, start: {type: Box, low: [75, 75], high: [150, 150]}}
  herders: {type: SimpleIntegrators, count: 1, max_speed: 1.5, start: {type: Box, low: [0, 0], high: [75, 75]}}
interactions:
  fear: {type: ConstantRepulsion, target: targets, source: herders, range: 45}
task: {horizon: 8000, hold: 1, success: {type: CentreInside}, escape_radius: 400, heuristic: strombom}
observation: {type: Egocentric, herd: true, target_velocity: false, near: 20, far: 60}
action: {type: Velocity}
pretrained: Flock-v0
training:
  defaults: true
  steps: 10e6
  shaping: {type: HerderReward, focus: 0, together: 0}
  overrides: {task.horizon: 500}
  validation: {episodes: 128}
