extends: Swarms-Hard-v0
description: One quick dog, which senses bearings alone, gets two small swarms into a goal each, both at once.
integrator: {control_period: 4}
environment:
  goals: {for_north: null}
populations:  # They hold together five times as strongly, and so bear a harder push.
  west: {count: 3, min_count: null, start: {radius: 20}, terms: {cohere: {weight: 1}}}
  south: {count: 3, min_count: null, start: {radius: 20}, terms: {cohere: {weight: 1}}}
  north: null
  herders: {count: 1, start: {inner: 0, outer: 250}}
task: {targets: [west, south], horizon: 200, sensing_radius: null}
observation: {type: Sightings, targets: 6, target_kinds: 0, far: 150}
training: {validation: {episodes: 100}}
