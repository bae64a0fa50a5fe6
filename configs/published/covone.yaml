# The world in which github.com/stefanocovone/shepherding (commit 85a1a84) tests a single herder.
# Our choices: starts are uniform by area, and the target must stay in the goal for 200 steps.
extends: Drive-v0
description: One herder drives one target, with D = 1, in a walled square.
populations:
  targets:
    sigma: 1.4142135623730951
    limits: &square [[-25, 25], [-25, 25]]
    start: &ring {type: Ring, inner: 6, outer: 22.5}
  herders: {limits: *square, start: *ring}
