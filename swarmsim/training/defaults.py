"""The default recipe, in a task's own units."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from swarmsim.config.documents import Document, merge
from swarmsim.populations import Boids, Population
from swarmsim.populations.agents import values_of
from swarmsim.populations.parameters import typical
from swarmsim.state.own_kernels import kernels_of
from swarmsim.tasks import Egocentric, Task, TaskConfig, Velocity
from swarmsim.training.guidance import drifts, guidance, guided_observation, is_guided, steps_held

# Batches run fastest with a multiple of so many worlds.
_LANES = 8
_SLOTS = 256
# More targets than this are a crowd.
_CROWD = 24
# The fewest steps in a guided episode. A slow flock needs more than its herders' pace suggests.
_SHORTEST = 400


def default_recipe(config: TaskConfig, given: Document) -> Document:
    """The `training` section that suits a task, to lie under the one that is `given`."""
    scenario = config.scenario
    guided = is_guided(config, given)
    held = steps_held(config, given, _pace(config)) if guided else 1
    pace = _pace(config) / held
    is_flock = any(_is_flock(name, config.populations[name]) for name in scenario.targets)
    seen, shaping, discount_steps = (_for_flock if is_flock else _for_strays)(config, pace)

    routed = not scenario.routed and bool(config.environment.convex)
    seen |= {"routed": routed, "search": _blocks_sight(config)}
    changes: Document = {}
    if guided:
        seen |= guided_observation(config, given, shaping.get("standoff", 0))
        changes = guidance(config, given, pace, held)
        changes = merge(
            changes, _guided_flock(config, pace) if is_flock else _guided_strays(config)
        )

    observation = _observation(config, seen)
    shaping.setdefault("distance_weight", _distance_weight(config, observation, given))
    shaping |= {"type": "HerderReward", "progress": 2.5 / scenario.length, "approach": 0}
    usual_action = type(config.action) is Velocity and "action" not in config.document
    safe = usual_action and config.task.collisions_fail
    recipe: Document = {
        "observation": observation,
        "action": {"type": "Velocity", "safe": True} if safe else None,
        "shaping": shaping | {"routed": routed},
    }
    shortest = _SHORTEST if guided else 0
    return merge(recipe | _for_any_side(config, given, discount_steps, held, shortest), changes)


def opponents_recipe(config: TaskConfig, given: Document) -> Document:
    """The same for another side than the herders. It learns from its own reward, unshaped."""
    return _for_any_side(config, given, 12 * _pace(config)) | {
        "validation": {"best_by": ["return"]}
    }


def _pace(config: TaskConfig) -> float:
    """The steps that a herder needs to cover the task's length. Times are counted in these."""
    scenario = config.scenario
    return max(scenario.length / (_herder_speed(config) * scenario.step_duration), 2)


def _for_any_side(
    config: TaskConfig, given: Document, discount_steps: float, held: int = 1, shortest: int = 0
) -> Document:
    """Steps are `held` times as long as the task's, and an episode has at least `shortest`."""
    scenario = config.scenario
    five_crossings = round(5 * _pace(config) * math.dist(*scenario.area) / scenario.length)
    horizon = math.ceil(min(config.task.horizon, max(five_crossings, shortest * held)) / held)
    # Episodes never end early, so that holding the targets is practised too.
    overrides = {"task.horizon": horizon, "task.hold": None}
    is_ppo = given.get("algorithm", "PPO") == "PPO"
    learner = _learner(len(config.learner.learning), discount_steps) if is_ppo else {}
    return {"overrides": overrides} | learner


class _ForTargets(NamedTuple):
    """The part of the recipe that depends on the kind of targets."""

    observation: Document  # parameters of `Egocentric`
    shaping: Document  # parameters of `HerderReward`
    discount_steps: float  # over which rewards are discounted by a factor of e


def _for_flock(config: TaskConfig, pace: float) -> _ForTargets:
    """A flock moves as one, so its progress is the whole team's."""
    scenario, length = config.scenario, config.scenario.length
    # Unless the flock has a length of its own, the task's may be the whole range of its fear.
    own_length = any(config.populations[name].own_length for name in scenario.targets)
    observation = {"herd": True, "near": 8 * length, "far": 24 * length, "target_velocity": False}
    shaping = {
        "reach": math.dist(*scenario.area),
        "shared": 1,
        "focus": 2,
        "core": 0,
        "distance_weight": 0,
        "chase": 0.75 / length,
        "together": 6 / pace,
        "standoff": (4 if own_length else 0.5) * length,
    }
    return _ForTargets(observation, shaping, max(50, 6 * pace))


def _for_strays(config: TaskConfig, pace: float) -> _ForTargets:
    observation = {"claimed": 3, "nearest": 4, "fellows": 2, "herd": True, "distance_weight": 0.3}
    if _observes_velocities(config):
        observation["speed"] = _herder_speed(config) / 6
    shaping = {"core": 0.5, "chase": 0.2 / config.scenario.length, "together": 1.2 / pace}
    if not _is_crowd(config):
        return _ForTargets(observation, shaping, 8 * pace)
    # A crowd stays in only within a closed ring of herders.
    shaping |= {"focus": 1.5, "core": 0.8, "station": 2.5 / pace, "harm": 6 / pace}
    return _ForTargets(observation, shaping, 3 * pace)


def _guided_flock(config: TaskConfig, pace: float) -> Document:
    changes: Document = {"steps": 4_000_000, "PPO": {"learning_rate": 1e-3}}
    if any(goal.fails for goal in config.scenario.goals):
        # Passing a zone takes few steps, which must not be drowned by the pay for holding.
        calm = {"focus": 0, "chase": 0.2 / config.scenario.length, "together": 1.2 / pace}
        changes["shaping"] = calm | {"brink": 2 / pace}
    return changes


def _guided_strays(config: TaskConfig) -> Document:
    if _is_crowd(config):
        return {}
    # Unless its drift is charged for, it pays to push a target in and let it go again.
    shaping = {"reach": math.dist(*config.scenario.area)} if drifts(config) else {}
    return {"steps": 4_000_000, "shaping": shaping}


def _learner(herders: int, discount_steps: float) -> Document:
    worlds = _LANES * math.ceil(_SLOTS / herders / _LANES)
    return {
        "steps": 8_000_000,
        "slots": herders * worlds if herders * _LANES <= _SLOTS else _SLOTS,
        "activation": "relu",
        "log_std": -0.2,
        "final_rate": 0.03,
        "PPO": {
            "n_epochs": 1,
            "batch_size": 1024,
            "learning_rate": 3e-3,
            "gamma": round(1 - 1 / discount_steps, 6),
            "gae_lambda": 0.9,
            "ent_coef": 0.002,
        },
    }


def _distance_weight(config: TaskConfig, default: Document | None, given: Document) -> float:
    """That of the observation in training, so that the reward is about the same target."""
    chosen = merge({"observation": default}, given)["observation"] or config.observation
    block = chosen if isinstance(chosen, Mapping) else getattr(chosen, "__dict__", {})
    return block.get("distance_weight", Egocentric.distance_weight)


def _observation(config: TaskConfig, wanted: Document) -> Document | None:
    if type(config.observation) is not Egocentric:
        return None
    given = config.document.get("observation") or {}
    own = given if isinstance(given, Mapping) else config.observation.to_config()
    return {"type": "Egocentric", **wanted, **own}


def _is_crowd(config: TaskConfig) -> bool:
    return sum(config.scenario.target_counts) > _CROWD


def _is_flock(name: str, population: Population) -> bool:
    """Whether its agents follow their neighbours, as all the flock models do."""
    loops = (kernel.loops for kernel in kernels_of(population))
    is_social = isinstance(population, Boids) and population.is_social(name)
    return is_social or bool(population.own_length) or any(x.within or x.nearest for x in loops)


def _blocks_sight(config: TaskConfig) -> bool:
    fences = (fence for layout in config.scenario.fences for fence in layout)
    opaque = any(config.scenario.opaque) or any(fence.opaque for fence in fences)
    return opaque or bool(config.task.field_of_view)


def _observes_velocities(config: TaskConfig) -> bool:
    scenario, populations = config.scenario, config.populations
    moving = {
        "own_velocity": any(populations[name].has_velocity for name in scenario.herders),
        "target_velocity": any(populations[name].has_velocity for name in scenario.targets),
        "goal_velocity": config.environment.goal_moves,
    }
    chosen = {block: getattr(config.observation, block, None) for block in moving}
    return any(moving[block] if wanted is None else wanted for block, wanted in chosen.items())


def _herder_speed(config: TaskConfig) -> float:
    """The greatest, or what a limited acceleration gives over the task's length."""
    scenario = config.scenario
    herders = [config.populations[name] for name in scenario.herders]
    if all(type(each).input_limit is Population.input_limit for each in herders):
        limits = [typical(getattr(x, x.limited_by)) if x.limited_by else math.inf for x in herders]
        limit = float(np.average(limits, weights=[each.count for each in herders]))
    else:  # a user's `input_limit` may read the state
        task = Task(config)
        task.reset(task.state.everywhere, [0])
        limit = float(np.mean(values_of(task.truth.herders.limit)))
    if not 0 < limit < math.inf:  # training refuses such herders, but the task may be fine
        return scenario.length / scenario.step_duration
    accelerated = any(each.has_velocity for each in herders)
    return math.sqrt(2 * limit * scenario.length) if accelerated else limit
