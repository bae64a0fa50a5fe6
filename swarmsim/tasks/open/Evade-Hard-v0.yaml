extends: Evade-Easy-v0
description: Four herders pen nine faster targets, whose tricks in the test are unlike those in training.
populations:
  targets: {count: 9, max_speed: 3}
  herders: {count: 4}
task:
  horizon: 850
  heuristic: {alpha: 36, delta: 0.5, rest: 11, taper: 0.29, urgency: 0.89, containment: 0.36, haul: 24, lead: 0.074,
    berth: 2.6, tightness: 0.63, swing: 1.1, detour: 2.8}
teams:
  targets:
    policy:
      - {name: runner, type: evader, pace: 0.35}
      - {name: dodger, type: evader, dodge: 1, pace: 0.37}
      - {name: shy, type: evader, outward: 0.3, flee: 1, pace: 0.55}
held_out:
  teams:
    targets:
      policy:
        - {name: circler, type: evader, circle: 2, pace: 0.72}
        - {name: feinter, type: evader, feint: 3, wary: 8, pace: 0.7}
        - {name: charger, type: evader, outward: 0.5, flee: -1, pace: 0.53}
        - {name: bolter, type: evader, laziness: 0.6, spell: 2, pace: 0.85}
        - {name: scatterer, type: evader, outward: 0, scatter: 1, pace: 0.6}
training:
  observation:  # the same sightings, turned so that the first axis leads away from the goal
    type: Stack
    claimed: 0
    nearest: 6
    terms: {goal: {type: GoalDistance}, targets: {type: TargetBearings}, fellows: {type: TeammateBearings, count: 3}}
  overrides: {task.horizon: 600}
  PPO: {n_steps: 64, batch_size: 2048, gamma: 0.99, ent_coef: 0.006}
  validation: {episodes: 48}
