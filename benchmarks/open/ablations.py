"""What is taken away from each open task's solver, to show that the task needs it."""

from typing import Any, NamedTuple


class Ablation(NamedTuple):
    gains: dict[str, Any] | None = None  # changes to the parameters of the task's `heuristic`
    policy: Any = "heuristic"  # or another policy in its place
    overrides: dict[str, Any] | None = None  # changes to the task


# By the first word of a task's name, and then by the ablation's label in the table.
ABLATIONS: dict[str, dict[str, Ablation]] = {}
ABLATIONS["Scout"] = {"no messages": Ablation(overrides={"task.messages.loss": 1})}
ABLATIONS["Bulls"] = {
    "no second herder": Ablation({"crew": 1}),
    "fixed pairs": Ablation({"fixed": True}),
    "one pack": Ablation({"crew": 4}),
}
ABLATIONS["Explore"] = {
    "no memory, following walls": Ablation({"strategy": "wall"}),
    "no memory, turning at random": Ablation({"strategy": "random"}),
}
ABLATIONS["Swarms"] = {
    "no memory": Ablation({"recall": 0}),
    # With the gains that `swarmsim tune` finds on Easy.
    "`kubo`": Ablation(
        policy={"type": "kubo", "chase": 19, "outflank": 2.7, "mutual": 1500, "caution": 0}
    ),
}

_WITHOUT_PARTNER = {
    **dict.fromkeys(["held_out", "teams", "populations.partner", "interactions.fear_of_partner"]),
    "task.herders": "herders",
}
_UNWATCHFUL = {"inference": 0, "attraction": 0}
ABLATIONS["Strangers"] = {
    "a spot of its own": Ablation(_UNWATCHFUL),
    "following the flock": Ablation(_UNWATCHFUL | {"following": 20}),
    "no partner": Ablation({"following": 20}, overrides=_WITHOUT_PARTNER),
}
ABLATIONS["Evade"] = {"no second herder": Ablation(overrides={"populations.herders.count": 1})}
