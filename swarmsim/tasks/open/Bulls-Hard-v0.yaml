extends: Bulls-Easy-v0
description: Four herders, of which two break down, bring in a herd and its bulls against the clock.
populations:
  bulls: {count: 4, min_count: 3, start: {inner: 10, outer: 15}}
  sheep: {count: 12, min_count: 10, start: {inner: 10, outer: 18}}
  herders: {count: 4}
events:
  breakdown: {at: {low: 0, high: 6}}
  second_breakdown: {type: Remove, who: herders, at: {type: Uniform, low: 3, high: 12}}
task: {horizon: 1000}
training:
  observation:  # the same sightings, turned so that the first axis leads away from the exit
    type: Stack
    claimed: 0
    nearest: 6
    terms:
      goal: {type: GoalDistance}
      targets: {type: TargetBearings}
      kinds: {type: TargetKinds, count: 2}
      fellows: {type: TeammateBearings, count: 3}
  overrides: {task.horizon: 600}
  stages:  # Easy's few targets, and then any number
    - share: 0.2
      overrides:
        task.horizon: 400
        populations.bulls: {count: 1, min_count: null, start: {inner: 8, outer: 11}}
        populations.sheep: {count: 2, min_count: 1, start: {inner: 8, outer: 11}}
    - {share: 0.3, overrides: {populations.bulls.min_count: 1, populations.sheep.min_count: 1}}
  PPO: {gamma: 0.99, ent_coef: 0.003}
  validation: {episodes: 48}
