"""Searching a controller's parameters."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.config.component import parameters_of
from swarmsim.config.units import Units
from swarmsim.evaluation.episodes import Episodes
from swarmsim.experiments.gains import axes_of
from swarmsim.policies.candidates import Candidates
from tests.helpers import write

SHORT = {"task.horizon": 6, "populations.targets.count": 3}
BLURRED = {"task.sensing_radius": 20, "task.sensing_delay": 1, "task.dropout": 0.2}
EVADERS = "populations.targets={type: SimpleIntegrators, max_speed: 1}"
EVADING = "--set", EVADERS, "--set", "task.learners=targets"
BUILT_IN = [kind().in_units(Units()) for kind in ss.Controller.builtin_types().values()]


def paths(policy, config, seeds):
    episodes = Episodes(ss.Task(config, len(seeds)), policy)
    episodes.finish(np.array(seeds, np.uint64))
    return episodes.task.simulator.herders.x.copy()


@pytest.mark.parametrize("sensing", [{}, BLURRED], ids=["open", "local"])
def test_each_candidate_acts_as_it_would_alone(sensing):
    config = ss.TaskConfig.load("Gather-v0", SHORT | sensing)
    controllers = [ss.Lama(), ss.Lama(alpha=0.1, distance_weight=2), ss.Strombom(), ss.Assign()]
    with ss.using_backend("python"):
        together = paths(Candidates(controllers, 2), config, [1, 2] * 4)
        alone = [paths(ss.load_policy(each), config, [1, 2]) for each in controllers]
    np.testing.assert_array_equal(together, np.concatenate(alone))


@given(st.sampled_from(BUILT_IN), st.floats(-1, 1))
def test_every_parameter_has_an_axis_of_valid_values_about_the_given_one(controller, x):
    axes = axes_of(controller)
    assert set(parameters_of(type(controller))) - set(axes) <= {"weights", "otherwise"}
    assert all(axis(0) == getattr(controller, name) for name, axis in axes.items())
    assert controller.replace(**{name: axis(x) for name, axis in axes.items()})


def test_an_axis_reaches_every_choice():
    axes = axes_of(ss.Auletta().in_units(Units()))
    grid = np.linspace(-1, 1, 41)
    assert set(map(axes["rule"], grid)) == {"global", "static", "leader", "peer"}
    assert set(map(axes["search"], grid)) == {None, False, True}


class Plodding(ss.Lama):
    """In NumPy. It works only at a `pace` from 2 to 6, and refuses more."""

    pace: ss.Positive = 1

    def check(self):
        if self.pace > 6:
            raise ss.ConfigError("is too fast", ("pace",))

    def control(self, view):
        return super().control(view) * (self.pace >= 2)


@pytest.mark.slow
def test_a_controller_in_numpy_is_tuned_past_candidates_that_it_refuses():
    quick = {"task.horizon": 150, "task.hold": 1}
    tuned = ss.tune(Plodding(), "Drive-v0", episodes=4, generations=2, overrides=quick)
    assert 2 <= tuned.controller.pace <= 6


@pytest.mark.slow
def test_the_file_is_a_policy_that_beats_the_given_gains_on_test_episodes(cli):
    status, out, _ = cli(
        "tune", "Gather-v0", "--policy", "lama", "--out", "a.json", "--generations", 5
    )
    content = json.loads(Path("a.json").read_text())
    assert status == 0 and "validation episodes" in out and content["format_version"] == 1
    assert content["controller"]["clearance"] == 2.5  # which does nothing with no terrain
    given, tuned = (x.summary for x in ss.evaluate(["lama", "a.json"], "Gather-v0", 256).results)
    assert tuned["settling_steps"]["value"] < 0.7 * given["settling_steps"]["value"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "a.yaml"], "must end in .json"),
        (["--out", "old.json"], "already exists"),
        (["--out", "a.json", "--policy", "pretrained"], "is no controller"),
        (["--out", "a.json", "--policy", "idle"], "no numbers, flags or choices"),
        (["--out", "a.json", "--policy", "guard"], "goals are all Avoid"),
        (["--out", "a.json", *EVADING], "must be herders"),
    ],
)
def test_a_mistake_is_refused_before_the_search(arguments, message, cli):
    write("old.json", "mine")
    status, _, error = cli("tune", "Gather-v0", *arguments)
    assert status == 2 and message in error
    assert Path("old.json").read_text() == "mine" and not Path("a.json").exists()


def test_few_clearances_are_tried_since_each_needs_its_own_routes():
    axis = axes_of(ss.Lama(clearance=3))["clearance"]
    assert {axis(n / 50) for n in range(-50, 51)} == {0.75, 1.5, 3, 6, 12} and axis(0) == 3
