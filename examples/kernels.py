"""A population, a controller, a reward, an observation and a success rule, each as kernels.

Run it to score the controller on a task that has the other four.
"""

import swarmsim
from swarmsim import Vec, between, memory, norm, over, unit


class Walkers(swarmsim.Population):
    """They go where they are pushed, and are harder to push the more they have walked."""

    default_sigma = 1.0

    tiring: swarmsim.NonNegative = 0.01
    walked = memory("agents")

    @over("agents")
    def walk(self, agents, rate, dt, i, w):
        push = agents.force[i, w]
        rate.position[i, w] = push / (1 + self.tiring * self.walked[i, w])
        self.walked[i, w] += dt * (abs(push.x) + abs(push.y))


class Shadow(swarmsim.Controller):
    """Each herder keeps behind its most urgent target, or else waits at the goal's edge."""

    gain: swarmsim.Positive = 5
    standoff: swarmsim.Positive = 1.25

    @over("herders")
    def steer(self, herders, targets, claims, goal, space, h, w):
        here, centre, i = herders.position[h, w], goal.position[w], claims.target[h, w]
        if i >= 0:
            target = targets.position[i, w]
            station = target + self.standoff * unit(between(centre, target, space))
        else:
            station = centre + goal.radius * unit(between(centre, here, space))
        herders.control[h, w] = self.gain * between(here, station, space)


class Progress(swarmsim.Reward):
    """The targets' mean step towards the goal, less a `cost` for their distance from a herder."""

    cost: swarmsim.NonNegative = 0.005
    last = memory("targets")

    @over("targets", when="before")
    def remember(self, herd, i, w):
        self.last[i, w] = herd.from_goal[i, w]

    @over("targets")
    def pay(self, targets, herd, gaps, reward, i, w):
        gained = self.last[i, w] - herd.from_goal[i, w]
        reward[w] += (gained - self.cost * gaps.distance[i, w]) * (1 / targets.count)


class Sight(swarmsim.Observation):
    """Each herder's way to the goal and to its most urgent target, and the length of each."""

    size = 6

    scale: swarmsim.Positive = 25

    @over("herders")
    def observe(self, herders, targets, claims, goal, space, observation, h, w):
        here, i = herders.position[h, w], claims.target[h, w]
        home = between(here, goal.position[w], space) / self.scale
        there = between(here, targets.position[i, w], space) / self.scale if i >= 0 else Vec(0, 0)
        observation[h, 0, w], observation[h, 1, w] = home
        observation[h, 2, w], observation[h, 3, w] = there
        observation[h, 4, w], observation[h, 5, w] = norm(home), norm(there)


class AllNear(swarmsim.SuccessRule):
    """Every target is within so many goal `radii`."""

    radii: swarmsim.Positive = 1.2

    @over("targets")
    def judge(self, herd, goal, met, i, w):
        if herd.from_goal[i, w] > self.radii * goal.radius:
            met[w] = False


if __name__ == "__main__":
    own = {
        "populations.targets": Walkers(count=5),
        "reward": Progress(),
        "observation": Sight(),
        "task.success": AllNear(),
    }
    print(swarmsim.evaluate([Shadow(), "lama"], "Gather-v0", overrides=own))
