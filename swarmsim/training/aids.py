"""All that a recipe gives its policy beyond the task's senses and reward."""

from swarmsim.config.documents import blocks_in
from swarmsim.tasks import Reward, Task, TaskConfig
from swarmsim.tasks.rewards.sums import Composite
from swarmsim.tasks.rewards.teacher import TaughtTerm
from swarmsim.training.plan import Plan

# Training on shorter or longer episodes is no curriculum.
_OF_EPISODES = {"task.horizon", "task.hold"}


def aids_of(config: TaskConfig) -> list[str]:
    """The aids in a task's recipe, as docs/leaderboard.md names them. Users' code is not read."""
    plan = Plan.of(config)
    recipe, tasks = plan.recipe, [*plan.curriculum, *plan.mixture]
    side, senses = plan.curriculum[-1].learner, Task(plan.curriculum[-1]).senses
    seen = list(blocks_in(side.observation.fitted(senses).to_config()))
    done = list(blocks_in(side.action.to_config()))
    # Such a task's own distances and frames follow the routes.
    along_routes = senses.scenario.routed and side.observation.egocentric and has_routes(config)

    def shows(*names: str) -> bool:
        return any(block.get(name) or block.get("type") == name for block in seen for name in names)

    aids = {
        "claims": shows("claimed") and senses.herders.count + senses.targets.count > 2,
        "routes": shows("ways", "routed", "RouteDirections") or along_routes,
        "lookouts": shows("search", "Lookout"),
        "shared sensing": senses.pools,
        "safety filter": any(block.get("safe") or block.get("sparing") for block in done),
        "base controller": any(
            block.get("type") in ("Residual", "TargetSelection") for block in done
        ),
        "shaping": any(repr(x.learner.reward) != repr(config.learner.reward) for x in tasks),
        "teacher": any(is_taught(x.learner.reward.in_units(x.scenario.units)) for x in tasks),
        "imitation": recipe.imitate,
        "central critic": recipe.critic == "central",
        "curriculum": recipe.stages or recipe.mixture or recipe.overrides.keys() - _OF_EPISODES,
        "earlier run": recipe.start_from,
    }
    return [name for name, given in aids.items() if given]


def has_routes(config: TaskConfig) -> bool:
    """Whether there is terrain, and herders have a map by which to go round it."""
    ground = config.environment
    return config.task.map == "known" and bool(ground.obstacles or ground.layouts or ground.levels)


def is_taught(reward: Reward) -> bool:
    """Whether any of its terms runs a heuristic, and pays for doing as that would."""
    if not isinstance(reward, Composite):
        return isinstance(reward, TaughtTerm)
    return any(is_taught(x.reward) for x in reward.named_terms().values() if not x.is_zero)
