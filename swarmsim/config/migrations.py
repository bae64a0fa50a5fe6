"""The steps that bring the content of an older file up to date. `formats` says when each runs.

Each returns new content, and leaves alone whatever is up to date already.
"""

from collections.abc import Mapping
from typing import Any

from swarmsim.config.imports import import_named
from swarmsim.errors import ConfigError
from swarmsim.support.origins import is_ours

Content = dict[str, Any]

# The parameters that observations have gained, with the values that give what they were before.
_ADDED_TO_OBSERVATIONS: dict[str, Content] = {
    "Egocentric": {"goals": False, "heading": False, "herder_kinds": 0, "target_kinds": 0},
    "Positions": {"speed": 1.0},
}
_SENSING_LIMITS = "sensing_radius", "observation_noise", "field_of_view", "opaque"
_MEDIANS = "gathering_steps", "settling_steps"


def config_v1(config: Content) -> Content:
    return _without_idle_fractions(_with_pooled_sensing(_with_absolute_speeds(config)))


def _without_idle_fractions(part: Any) -> Any:
    """`Waypoints` with one region took a `fraction`, which had no effect."""
    if not isinstance(part, Mapping):
        return part
    regions = part.get("regions")
    if part.get("type") == "Waypoints" and isinstance(regions, list) and len(regions) == 1:
        return {**part, "fraction": 1}
    return {key: _without_idle_fractions(value) for key, value in part.items()}


def _with_pooled_sensing(config: Content) -> Content:
    """Herders were told all that any of them sensed. What a config extends may limit that too."""
    rules = config.get("task") or {}
    if not (isinstance(rules, Mapping) and (_limits_sensing(config) or config.get("extends"))):
        return config
    return (
        config if "information" in rules else config | {"task": {**rules, "information": "shared"}}
    )


def _limits_sensing(part: object) -> bool:
    """At any depth, since a sweep, a test or a recipe may set a limit by its dotted key."""
    if isinstance(part, Mapping):
        return any(_limits_sensing([key, value]) for key, value in part.items() if value)
    if isinstance(part, list):
        return any(map(_limits_sensing, part))
    return isinstance(part, str) and part.endswith(_SENSING_LIMITS)


def _with_absolute_speeds(config: Content) -> Content:
    """A config that was resolved before tasks had a `time_scale` had absolute speeds."""
    rules, training = config.get("task"), config.get("training")
    if not isinstance(rules, Mapping) or "escape_radius" not in rules or "time_scale" in rules:
        return config
    if isinstance(training, Mapping):
        config = config | {"training": _with_added_parameters(training, "Positions")}
    return _with_added_parameters(config, "Positions")


def policy_v1(description: Content) -> Content:
    """The network was trained without the blocks that its observation does not name."""
    return _with_added_parameters(description, *_ADDED_TO_OBSERVATIONS)


def policy_v2(description: Content) -> Content:
    """One that was trained before there were terms for batteries and zones observes neither."""
    block = description.get("observation")
    if isinstance(block, Mapping) and "Egocentric" in _builtin_bases(block.get("type")):
        return description | {"observation": {"battery": False, "zones": 0, **block}}
    return description


def _with_added_parameters(owner: Mapping[str, object], *kinds: str) -> Content:
    """Fill in the owner's `observation`, if that is of one of these kinds."""
    block = owner.get("observation")
    if not isinstance(block, Mapping):
        return dict(owner)
    added: Content = {}
    for kind in set(kinds) & _builtin_bases(block.get("type")):
        added |= {k: v for k, v in _ADDED_TO_OBSERVATIONS[kind].items() if block.get(k) is None}
    return {**owner, "observation": {**block, **added}}


def _builtin_bases(type_name: Any) -> set[str]:
    """The names of the built-in classes that a `type` is, or inherits from."""
    if ":" not in str(type_name):
        return {str(type_name)}
    try:
        kind = import_named(type_name)
    except ConfigError:  # it is reported when the observation is made
        return set()
    return {base.__name__ for base in getattr(kind, "__mro__", ()) if is_ours(base)}


def run_v1(about: Content) -> Content:
    """The run began under other defaults, so it goes on with those that it recorded."""
    unknown = dict.fromkeys(("task_steps", "shares", "shortfall"))
    added = {"finished": True, "resumes": [], "files": {}, "keeps_recorded_defaults": True}
    return unknown | added | about


def suite_v1(suite: Content) -> Content:
    """It has no digests of data files, and its task has no recipe."""
    return suite | {"files": {}}


def suite_v2(suite: Content) -> Content:
    """Its task is a config of version 1."""
    return suite | {"task": config_v1(suite["task"]) | {"format_version": 2}}


def log_v1(log: Content) -> Content:
    """Four coordinates or more meant that a population had a velocity."""
    wide = [name for name, (_, coordinates) in log["populations"].items() if coordinates >= 4]
    return {"with_velocity": wide} | log


def fit_v1(fit: Content) -> Content:
    """A fit was written only once it was complete."""
    return fit | {"complete": fit.get("complete", True)}


def history_v1(history: Content) -> Content:
    return history | {"evaluations": [_censored(entry) for entry in history["evaluations"]]}


def named_test_v1(test: Content) -> Content:
    rows = [_censored(row) for row in test["rows"]]
    return test | {"rows": rows, "complete": test.get("complete", True)}


def sweep_v1(sweep: Content) -> Content:
    """A trial's seed picked its episodes, so no two rows differed in their training alone."""
    rows = [
        {"trained": False, "episode_seed": row["labels"]["seed"]} | _censored(row)
        for row in sweep["rows"]
    ]
    return sweep | {"rows": rows}


def evaluation_v1(evaluation: Content) -> Content:
    """The difference between two medians is unknown if either is censored."""
    horizon = evaluation["config"]["task"]["horizon"]
    baseline, *others = results = [_censored(each, horizon) for each in evaluation["results"]]
    differences = []
    for difference, result in zip(evaluation["differences"], others, strict=True):
        summary = dict(difference["summary"])
        for name in _MEDIANS:
            if any("value" in x["summary"][name].get("censored", ()) for x in (result, baseline)):
                summary[name] = dict.fromkeys(("value", "low", "high"))
        differences.append(difference | {"summary": summary})
    return evaluation | {"results": results, "differences": differences}


def _censored(entry: Content, horizon: int | None = None) -> Content:
    """Mark the medians in an entry's `summary` that the horizon cut off, as 0.1.0 did not.

    If at most half of the episodes succeeded, the upper bound on settling is the horizon.
    """
    if "summary" not in entry:  # a trial that failed
        return entry
    summary = dict(entry["summary"])
    unsolved = summary["success_rate"]["value"] <= 0.5
    if horizon is None and unsolved:
        horizon = summary["settling_steps"]["high"]
    for name in _MEDIANS:
        estimate = summary[name]
        if "censored" in estimate or estimate["value"] is None:
            continue
        bounds = {part: horizon for part, x in estimate.items() if horizon and x == horizon}
        if name == "settling_steps" and unsolved:
            bounds["value"] = estimate["value"]
        if bounds:
            marks = {part: f"> {int(bound)}" for part, bound in bounds.items()}
            high = None if "high" in bounds else estimate["high"]
            summary[name] = estimate | {"high": high, "censored": marks}
    return entry | {"summary": summary}
