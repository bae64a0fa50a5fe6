extends: Strangers-Easy-v0
description: The same with more targets, short sight, a far spot, and partners that may change their minds.
populations:
  targets: {count: 16, min_count: 14, sigma: 1.0, start: {radius: 12}}
  herders: {max_speed: 8, start: {radius: 3}}
  partner: {start: {radius: 3}}
task: {sensing_radius: 20, horizon: 2700}
teams:
  partner:
    policy:
      - {name: left, type: partner, distance: 45, leash: 7, fetches: left}
      - {name: slow, type: partner, distance: 45, leash: 7, fetches: right, pace: 0.7}
held_out:
  teams:
    partner:
      policy:
        - {name: lazy, type: partner, distance: 45, leash: 7, fetches: right, laziness: 0.15, spell: 0.5}
        - {name: clumsy, type: partner, distance: 45, leash: 7, fetches: left, clumsiness: 0.4}
        - {name: fickle, type: partner, distance: 45, leash: 7, fetches: left, change_after: 6}
        - {name: roaming, type: partner, distance: 45, leash: 7, fetches: right, roaming: 0.3}
observation: {targets: 16}
renderer: {half_width: 56}
training:
  observation: {nearest: 16}
  overrides: {task.horizon: 1800}
  PPO: {n_steps: 32, batch_size: 1024, gamma: 0.99}
  validation: {episodes: 48}
  stages:  # first Easy's calm targets, and then a partner whose spot is near
    - share: 0.15
      overrides:
        task.horizon: 150
        teams.partner.policy: idle
        populations.targets: {count: 3, min_count: null, sigma: 0.3}
        reward.terms: {push: {core: 0.5}, gap: {weight: 0.01}}
    - share: 0.3
      overrides:
        task.horizon: 900
        teams.partner.policy:
          - {type: partner, distance: 16, leash: 7, fetches: left}
          - {type: partner, distance: 24, leash: 7, fetches: right}
