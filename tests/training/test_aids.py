"""The list of what a recipe gives its policy."""

import pytest

import swarmsim as ss
from swarmsim.training.aids import aids_of
from swarmsim.training.plan import Plan

BARE = {"defaults": False, "observation": {"type": "Egocentric", "claimed": 0}}
RECIPES = [
    ({}, []),
    ({"overrides": {"task.horizon": 50}}, []),
    ({"observation": {"type": "Egocentric"}}, ["claims"]),
    (
        {"observation": {"type": "Stack", "terms": {"way": {"type": "RouteDirections"}}}},
        ["claims", "routes"],
    ),
    ({"shaping": {"type": "HerderReward", "approach": 0}}, ["shaping"]),
    ({"shaping": {"type": "HerderReward"}}, ["shaping", "teacher"]),
    ({"action": {"type": "Residual"}, "critic": "central"}, ["base controller", "central critic"]),
    ({"imitate": {}, "stages": [{"share": 0.5}]}, ["imitation", "curriculum"]),
]


@pytest.mark.parametrize(("recipe", "expected"), RECIPES)
def test_each_aid_is_named(recipe, expected):
    task = ss.TaskConfig.load("Gather-v0").resolved() | {"training": BARE | recipe}
    assert aids_of(ss.TaskConfig.load(task)) == expected


def test_a_run_begins_by_naming_the_expert_that_it_copies():
    lesson = {"training.imitate": {"expert": "heuristic", "steps": 5000}}
    summary = Plan.of(ss.TaskConfig.load("Drive-v0", lesson)).summary()
    assert "copies the expert 'heuristic', for 5,000 further steps" in summary
    assert "copies" not in Plan.of(ss.TaskConfig.load("Drive-v0")).summary()
