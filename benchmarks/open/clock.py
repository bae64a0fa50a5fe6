"""A policy that sees only the clock: one plan of velocities, which it follows in every episode.

The plan gives each herder a velocity for each of 24 equal parts of the horizon. It is searched by
the cross-entropy method on validation episodes, with new ones in each generation. Plans rank by
their successes, and then by the sum of their standard scores in targets captured and in return.
"""

import numpy as np

import swarmsim
from swarmsim.engine import Vec, over
from swarmsim.evaluation.episodes import Episodes
from swarmsim.state.seeds import evaluation_seeds

PARTS, GENERATIONS, CANDIDATES, ELITE, EPISODES = 24, 12, 32, 6, 8


def following(plans):
    """A controller for `plans[candidate, part, agent, axis]`, in shares of the top speed.

    Neighbouring worlds take the candidates in turn. It reads the array anew on each step.
    """

    class Clock(swarmsim.Controller):
        gives_velocities = True
        steps = swarmsim.memory("herders", int)
        horizon: int

        @over("herders")
        def steer(self, herders, plans, h, w):
            part = min(self.steps[h, w] * PARTS // self.horizon, PARTS - 1)
            velocity = plans[w % len(plans), part, h]
            herders.control[h, w] = Vec(velocity[0], velocity[1]) * herders.limit[h, w]
            self.steps[h, w] += 1

        def takes_turns(self, senses):
            return False  # it senses nothing

        def kernels(self, senses, role="controller", **more):
            return super().kernels(senses, role, plans=plans, **more)

    return Clock


def best_plan(task):
    """The controller that follows the mean of the last generation's best plans."""
    config, generator = swarmsim.TaskConfig.load(task), np.random.default_rng(0)
    agents = sum(config.populations[name].count for name in config.learner.populations)
    mean, spread = np.zeros((PARTS, agents, 2)), np.full((PARTS, agents, 2), 0.5)
    plans, horizon = np.zeros((CANDIDATES, *mean.shape)), config.task.horizon
    policy = swarmsim.load_policy(following(plans)(horizon=horizon))
    batch = Episodes(swarmsim.Task(config, CANDIDATES * EPISODES), policy)
    for seeds in evaluation_seeds(0, GENERATIONS * EPISODES, "validation").reshape(-1, EPISODES):
        # The scales differ, as herders that are too fast for their arena stay at its walls.
        scales = generator.uniform(0.1, 1.5, (CANDIDATES, 1, 1, 1))
        plans[:] = (mean + scales * spread * generator.normal(size=plans.shape)).clip(-1, 1)
        batch.finish(seeds.repeat(CANDIDATES))
        scores = [[x["success"], x["fraction_captured"], x["return"]] for x in batch.rows()]
        success, *others = np.reshape(scores, (EPISODES, CANDIDATES, 3)).mean(axis=0).T
        nearness = sum((each - each.mean()) / (each.std() or 1) for each in others)
        elite = plans[np.lexsort([nearness, success])[-ELITE:]]
        mean, spread = elite.mean(axis=0), (spread + elite.std(axis=0)) / 2
    return following(mean[None].copy())(horizon=horizon)
