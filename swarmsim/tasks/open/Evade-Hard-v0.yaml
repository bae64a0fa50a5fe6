extends: Evade-Easy-v0
description: The same with four faster targets, whose tricks in the test are unlike those in training.
populations:
  targets: {count: 4, max_speed: 3}
task: {horizon: 1000}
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
        - {name: circler, type: evader, circle: 3, pace: 0.9}
        - {name: feinter, type: evader, feint: 3, wary: 8, pace: 0.65}
        - {name: charger, type: evader, outward: 0.2, flee: -1, wary: 8, pace: 0.65}
        - {name: bolter, type: evader, laziness: 0.6, spell: 2, pace: 0.9}
        - {name: scatterer, type: evader, outward: 0, scatter: 1, pace: 0.45}
