"""Test episodes have what a task holds out, by every route, and nothing else has."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.config.documents import merge
from swarmsim.experiments.named_tests import run_test
from swarmsim.experiments.running import run_trial
from swarmsim.experiments.trials import plan_trials
from swarmsim.tasks.held_out import difference
from swarmsim.training.plan import Plan
from tests.helpers import write

pytestmark = pytest.mark.usefixtures("task")

# An episode's length shows which task it was of.
TASK = """
extends: Gather-v0
task: {horizon: 2, hold: null}
teams: {herders: {policy: [idle], partners: 1}}
held_out:
  task: {horizon: 3}
  teams: {herders: {policy: [random]}}
"""
KEYS = ["task.horizon", "teams.herders.policy"]


@pytest.fixture
def task():
    write("a.yaml", TASK)
    with ss.using_backend("python"):
        yield


def played(task, split="test", **options):
    (row,) = ss.evaluate("idle", task, 1, split=split, **options).episodes
    return row["length"], row.get("drawn")


def test_only_the_test_has_it_and_says_so():
    assert (played("a.yaml"), played("a.yaml", "validation")) == ((3, "random"), (2, "idle"))
    test, validation = (ss.evaluate("idle", "a.yaml", 1, split=x) for x in ("test", "validation"))
    assert test.to_dict()["held_out"] == KEYS and "held_out" not in validation.to_dict()
    assert "held out: task.horizon, teams.herders.policy" in str(test)
    assert ss.SwarmEnv("a.yaml").config.task.horizon == 2
    assert Plan.of(ss.TaskConfig.load("a.yaml")).curriculum[-1].cast() == validation.config.cast()


def test_a_suite_freezes_it_with_the_files_that_it_names():
    policy = write("own/p.json", '{"format_version": 1, "controller": {"type": "Random"}}')
    write("own/b.yaml", "extends: ../a.yaml\nheld_out: {teams: {herders: {policy: [p.json]}}}")
    suite = ss.write_suite("own/b.yaml", "b.json", validation=1, test=1)
    assert played(suite) == played("own/b.yaml") == (3, str(policy.absolute()))
    assert played(suite, "validation") == (2, "idle")
    write(policy, '{"format_version": 1, "controller": {"type": "Idle"}}')
    with pytest.raises(ss.ConfigError, match="has changed since the suite"):
        played(suite)


@pytest.mark.parametrize("split", ["test", "validation"])
def test_a_replay_and_its_log_are_of_the_rows_episode(cli, split):
    (row,) = ss.evaluate("idle", "a.yaml", 1, split=split).episodes
    command = f"run a.yaml --policy idle --seed {row['seed']} --backend python --out log"
    replayed = json.loads(cli(*command.split(), *["--split", split] * (split != "test"))[1])
    assert all(replayed[key] == row[key] for key in ("length", "return", "drawn"))
    assert replayed.get("held_out") == (KEYS if split == "test" else None)
    assert json.loads(Path("log/episode.json").read_text()) == replayed


@pytest.mark.parametrize(("split", "length"), [("test", 3), ("validation", 2)])
def test_sweeps_and_named_tests_follow_their_split(split, length):
    settings = {"episodes": 1, "split": split}
    sections = {
        "sweep": settings | {"policies": ["idle"]},
        "tests": {"floor": settings | {"type": "RandomPolicy"}},
    }
    config = ss.TaskConfig.load("a.yaml", sections)
    for result in run_trial(*plan_trials(config)), *run_test(config)[1]["rows"]:
        assert result["episodes"][0]["length"] == length
        assert result.get("held_out") == (KEYS if split == "test" else None)


@pytest.mark.parametrize(
    "overrides",
    [
        {"task.horizon": 1},
        {"task": {"horizon": 1}},
        {"teams.herders.policy": "lama"},
        {"teams.herders.policy.0": "lama"},
        {"teams.herders": None},
        {"teams": None, "held_out.task.horizon": 1},
    ],
)
def test_a_change_that_the_test_would_ignore_is_refused(overrides):
    with pytest.raises(ss.ConfigError, match="test episodes would ignore this change"):
        played("a.yaml", overrides=overrides)
    with pytest.raises(ss.ConfigError, match="test episodes would ignore this change"):
        ss.write_suite("a.yaml", "a.json", overrides=overrides)
    assert played("a.yaml", overrides=overrides | {"held_out": None}) != (3, "random")


def test_other_changes_take_effect():
    assert played("a.yaml", "validation", overrides={"task.horizon": 1}) == (1, "idle")
    assert played("a.yaml", overrides={"held_out.task.horizon": 4}) == (4, "random")
    assert played("a.yaml", overrides={"task.sensing_radius": 9}) == (3, "random")
    write("b.yaml", "extends: a.yaml\ntask: {horizon: 1}\nheld_out: {task: {horizon: 4}}")
    assert played("b.yaml") == (4, "random")


def test_a_block_of_another_type_replaces_all_that_was_set_in_it():
    start = "populations.targets.start"
    text = "extends: a.yaml\nheld_out: {populations: {targets: {start: {type: %s: 9}}}}"
    write("b.yaml", text % "Disc, radius")
    write("c.yaml", text % "Gaussian, sigma")
    moved = {f"{start}.center": [1, 2]}
    tested = ss.TaskConfig.load("b.yaml", moved).for_split("test").populations["targets"].start
    assert (tested.radius, tested.center) == (9, (1, 2))
    with pytest.raises(ss.ConfigError, match="would ignore"):
        ss.TaskConfig.load("c.yaml", moved).for_split("test")


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{task: {horizn: 3}}", "b.yaml, line 2.*held_out.task.horizn"),
        ("{observation: {type: Positions}}", "only what decides an episode"),
        ("{teams: {herders: {policy: nobody}}}", "nobody"),
        ("{task.horizon: 3}", "with no dots"),
        ("[task]", "expected a block"),
    ],
)
def test_check_names_a_mistake_in_it(cli, section, message):
    write("b.yaml", f"extends: a.yaml\nheld_out: {section}")
    status, _, errors = cli("check", "b.yaml", "--set", "task.hold=1")
    assert status == 2 and re.search(message, errors)


BLOCKS = st.recursive(
    st.integers(0, 2),
    lambda values: st.fixed_dictionaries({"type": st.sampled_from("AB"), "a": values, "b": values}),
)


@given(BLOCKS, BLOCKS)
def test_merging_the_difference_gives_the_second_config(old, new):
    old, new = {"key": old}, {"key": new}
    assert merge(old, difference(old, new)) == new
