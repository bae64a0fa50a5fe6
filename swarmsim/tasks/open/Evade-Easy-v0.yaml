description: Two herders pen three targets that do their best to stay out.
integrator: {type: EulerMaruyamaIntegrator, dt: 0.05}
environment: {type: ShepherdingEnvironment, goal_position: [0, 0], goal_radius: 5}
populations:
  targets: {type: SimpleIntegrators, count: 3, max_speed: 1.5, sigma: 0.5, start: {type: Ring, inner: 8, outer: 18}}
  herders: {type: SimpleIntegrators, count: 2, max_speed: 8, start: {type: Disc, radius: 18}}
interactions:
  fear: {type: HarmonicRepulsion, target: targets, source: herders, strength: 3, range: 2.5}
task:
  information: local
  horizon: 800
  hold: 100
  heuristic: {type: assign, alpha: 23, delta: 0.66, rest: 1, taper: 0.75, urgency: 0.82, containment: 0.47, haul: 17,
    lead: 0.22, berth: 2.2, tightness: 0.8, swing: 0.71, detour: 1.7}
teams:
  targets:
    policy:
      - {name: runner, type: evader, pace: 0.65}
      - {name: dodger, type: evader, dodge: 1, pace: 0.7}
held_out:
  teams:
    targets:
      policy:
        - {name: circler, type: evader, circle: 1, pace: 0.9}
        - {name: scatterer, type: evader, scatter: 1, pace: 0.65}
        - {name: feinter, type: evader, feint: 1, pace: 0.8}
observation: {type: Sightings}
action: {type: Velocity}
training:
  defaults: false
  steps: 2e7
  slots: 256
  activation: relu
  log_std: -0.5
  final_rate: 0.03
  shaping:
    type: Sum
    terms:
      push: {type: PushReward, weight: 1, core: 0.5}
      gap: {type: GapCost, weight: 0.01}
      together: {type: TogetherReward, weight: 0.2}
  overrides: {task.horizon: 400, task.hold: null}
  stages:  # a beginner cannot catch a running target, and learns only to keep away
    - {share: 0.2, overrides: {populations.targets.max_speed: 0.05, task.horizon: 150}}
  PPO: {n_epochs: 1, batch_size: 1024, learning_rate: 3e-3, gamma: 0.98, gae_lambda: 0.9, ent_coef: 0.002}
