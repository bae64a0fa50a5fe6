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
