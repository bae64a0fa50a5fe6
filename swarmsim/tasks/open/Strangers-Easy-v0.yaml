description: Gather restless targets anywhere, beside a partner that has its own idea of where.
integrator: {type: EulerMaruyamaIntegrator, dt: 0.05}
environment:
  goals:
    flock: {type: Reach, region: {type: Anywhere, radius: 5}}
populations:
  targets: {type: BrownianMotion, count: 8, sigma: 1.1, start: {type: Disc, radius: 14}}
  herders: {type: SimpleIntegrators, max_speed: 6, start: {type: Disc, radius: 14}}
  partner: {type: SimpleIntegrators, max_speed: 16, start: {type: Disc, radius: 14}}
interactions:
  fear: {type: HarmonicRepulsion, target: targets, source: herders, strength: 3, range: 2.5}
  fear_of_partner: {type: HarmonicRepulsion, target: targets, source: partner, strength: 3, range: 2.5}
task:
  herders: [herders, partner]
  learners: herders
  information: local
  horizon: 1600
  hold: 200
  heuristic: {type: adapt, alpha: 15, delta: 0.92, rest: 0.985, taper: 3.4, urgency: 0.97, containment: 0.41, haul: 20,
    berth: 2.1, tightness: 1.2, swing: 1.1, detour: 3.5}
teams:
  partner:
    policy:
      - {name: choosy, type: partner, distance: 16, ignores: 2}
      - {name: slow, type: partner, distance: 16, ignores: 2, pace: 0.75}
      - {name: left, type: partner, distance: 16, leash: 7, fetches: left}
held_out:
  teams:
    partner:
      policy:
        - {name: lazy, type: partner, distance: 16, ignores: 2, laziness: 0.1, spell: 0.5}
        - {name: clumsy, type: partner, distance: 16, ignores: 2, clumsiness: 0.3}
        - {name: remote, type: partner, distance: 20, ignores: 2}
observation: {type: Sightings, targets: 8}
action: {type: Velocity}
renderer: {center: [0, 0], half_width: 28}  # wherever the spot is
training:
  defaults: false
  steps: 2e7
  slots: 256
  activation: relu
  log_std: -0.5
  final_rate: 0.03
  observation:  # the same sightings, turned so that the first axis leads away from the goal
    type: Stack
    claimed: 0
    nearest: 8
    terms: {goal: {type: GoalDistance}, targets: {type: TargetBearings}, partner: {type: TeammateBearings, count: 1}}
  shaping:
    type: Sum
    terms:
      # Shared, or it would pay to take back again and again what the partner has fetched.
      push: {type: PushReward, weight: 2, core: 0.8, shared: 1}
      gap: {type: GapCost, weight: 0.03}
      together: {type: TogetherReward, weight: 0.3}
  overrides: {task.horizon: 900, task.hold: null}
  stages:  # a beginner learns to drive a few calm targets, beside a partner that keeps still
    - share: 0.15
      overrides:
        task.horizon: 150
        teams.partner.policy: idle
        populations.targets: {count: 3, min_count: null, sigma: 0.3}
        reward.terms: {push: {core: 0.5}, gap: {weight: 0.01}}
  PPO: {n_steps: 64, n_epochs: 1, batch_size: 2048, learning_rate: 3e-3, gamma: 0.995, gae_lambda: 0.9, ent_coef: 0.006}
