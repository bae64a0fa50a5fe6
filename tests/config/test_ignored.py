"""A setting that could take no effect is refused."""

import pytest

import swarmsim as ss
from swarmsim.errors import ConfigError
from swarmsim.experiments.trials import plan_trials
from swarmsim.training.plan import Plan
from tests.helpers import write

RAYS = {"type": "Rays"}
BASE = {
    "extends": "Gather-v0",
    "events": {"loss": {"type": "Remove", "who": "targets", "at": 1}},
    "reward": {"type": "Sum", "terms": {k: {"type": "DistanceCost"} for k in ("near", "far")}},
    "observation": {"terms": {"lidar": RAYS, "fellows": RAYS}},
}


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("populations.herder", "herders"),
        ("interactions.feer", "fear"),
        ("events.los", "loss"),
        ("reward.terms.naer", "near"),
        ("observation.terms.lidr", "lidar"),
        ("observation.terms.itslef", "itself"),
    ],
)
def test_a_null_for_a_misspelt_name_is_refused(key, meant):
    with pytest.raises(ConfigError, match=f"{key}: null removes nothing.*mean '{meant}'"):
        ss.TaskConfig.load(BASE, {key: None})


def test_a_sweep_may_set_a_null_against_what_it_adds():
    def events(*values):
        sweep = {"grid": {"events.more": list(values)}, "policies": ["idle"]}
        with ss.using_backend("python"):
            trials = plan_trials(ss.TaskConfig.load(BASE | {"sweep": sweep}))
        return [list(trial.config["events"]) for trial in trials]

    assert events(None, BASE["events"]["loss"]) == [["loss"], ["loss", "more"]]
    with pytest.raises(ConfigError, match="null removes nothing"):
        events(None)


@pytest.mark.parametrize("null", [{"events.loss": None}, {"events": {"loss": None}}])
def test_a_stored_recipe_may_remove_what_its_task_no_longer_has(null):
    """As in a sweep's trial without the event, whose first stage is always without it."""
    recipe = {"training.stages": [{"share": 0.5, "overrides": null}]}
    stored = Plan.of(ss.TaskConfig.load(BASE, recipe | {"events.loss": None})).document
    assert not Plan.of(ss.TaskConfig.load(stored)).curriculum[0].events
    with pytest.raises(ConfigError, match="null removes nothing"):
        Plan.of(ss.TaskConfig.load("Gather-v0", recipe))


def test_the_refusal_names_the_line():
    file = write("mine.yaml", "extends: Gather-v0\ninteractions:\n  feer: null\n")
    with pytest.raises(ConfigError, match=r"mine.yaml, line 3: interactions\.feer"):
        ss.TaskConfig.load(file)


def test_nulls_that_remove_something_may_be_repeated_and_stored():
    keys = "events.loss", "observation.terms.lidar", "observation.terms.fellows"
    nulls = dict.fromkeys(keys)
    config = ss.TaskConfig.load(ss.TaskConfig.load(BASE, nulls), nulls)
    for each in config, ss.TaskConfig.load(config.resolved()):
        assert not each.events and each.observation.terms == {"fellows": None}


def test_a_lone_waypoint_has_no_fraction():
    with pytest.raises(ConfigError, match=r"fraction: .*task\.success\.fraction"):
        ss.Waypoints(regions=[ss.Circle(center=[0, 0], radius=5)], fraction=0.5)


def test_a_stored_config_with_such_a_fraction_still_opens():
    lone = {"type": "Waypoints", "regions": [{"type": "Circle", "center": [0, 0], "radius": 5}]}
    goals = {"course": lone | {"fraction": 0.5}}
    stored = {"format_version": 1, "extends": "Gather-v0", "environment": {"goals": goals}}
    assert ss.TaskConfig.load(stored).environment.goals["course"].fraction == 1
