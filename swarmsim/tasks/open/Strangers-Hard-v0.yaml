extends: Strangers-Easy-v0
description: The same with more targets, a farther spot, and partners that may change their minds.
populations:
  targets: {count: 12, min_count: 10, sigma: 1.0, start: {radius: 12}}
  herders: {max_speed: 8}
task: {horizon: 1450}
teams:
  partner:
    policy:
      - {name: left, type: partner, distance: 30, leash: 7, fetches: left}
      - {name: slow, type: partner, distance: 30, leash: 7, fetches: right, pace: 0.7}
held_out:
  teams:
    partner:
      policy:
        - {name: lazy, type: partner, distance: 30, leash: 7, fetches: right, laziness: 0.15, spell: 0.5}
        - {name: clumsy, type: partner, distance: 30, leash: 7, fetches: left, clumsiness: 0.4}
        - {name: fickle, type: partner, distance: 30, leash: 7, fetches: left, change_after: 6}
        - {name: roaming, type: partner, distance: 30, leash: 7, fetches: right, roaming: 0.3}
observation: {targets: 12}
training: {observation: {nearest: 12}}
