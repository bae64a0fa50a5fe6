"""The learned correction to `assign`, and the evolution strategy that trains it."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.controllers.cues import EVEN
from swarmsim.controllers.evolved import OUTPUTS, SHAPE
from swarmsim.evaluation.episodes import Episodes
from swarmsim.experiments.evolution import ascend
from tests.deployment.exported import checked

SHORT = {"task.horizon": 4, "populations.targets.count": 4, "populations.targets.start.radius": 9}
SHORT |= {"populations.herders.start.radius": 9}
BLURRED = {"task.sensing_radius": 15, "task.dropout": 0.2}


@pytest.fixture
def uncompiled():
    with ss.using_backend("python"):
        yield


def drawn(seed):
    return np.random.default_rng(seed).normal(0, 0.3, SHAPE)


def paths(controller, seeds, overrides):
    config = ss.TaskConfig.load("Gather-v0", SHORT | overrides)
    episodes = Episodes(ss.Task(config, len(seeds)), ss.load_policy(controller))
    episodes.finish(np.array(seeds, np.uint64))
    return episodes.task.simulator.herders.x.copy()


def first_moves(controller, herders, targets, scale=1.0):
    """Of herders that are fast enough to reach their stations at once."""
    task = {
        "environment": {"type": "ShepherdingEnvironment", "goal_radius": 5 * scale},
        "populations": {
            "targets": {"type": "BrownianMotion", "count": len(targets)},
            "herders": {"type": "SimpleIntegrators", "count": len(herders), "max_speed": 1e4},
        },
        "interactions": {
            "fear": {"type": "HarmonicRepulsion", "target": "targets", "source": "herders"}
            | {"range": 2.5 * scale}
        },
    }
    task["populations"]["herders"]["max_speed"] *= scale
    deployed = ss.deploy(controller, task)
    deployed.reset()
    return deployed.act(np.array(herders) * scale, np.array(targets) * scale)


@pytest.mark.parametrize("sensing", [{}, BLURRED], ids=["open", "local"])
def test_with_no_weights_it_is_assign(sensing, uncompiled):
    expected = paths(ss.Assign(), [1], sensing)
    np.testing.assert_array_equal(paths(ss.Evolved(), [1], sensing), expected)
    changed = paths(ss.Evolved(weights=drawn(0).tolist()), [1], sensing)
    assert np.isfinite(changed).all() and (changed != expected).any()


def test_each_world_follows_its_own_candidate(uncompiled):
    varied = ss.Evolved().varied(np.stack([drawn(0), drawn(1)], axis=-1))
    alone = [paths(ss.Evolved(weights=drawn(n).tolist()), [1, 1], {})[n] for n in (0, 1)]
    np.testing.assert_array_equal(paths(varied, [1, 1], {}), alone)


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_it_has_no_favourite_side_order_or_unit(seed):
    generator, controller = np.random.default_rng(seed), ss.Evolved(weights=drawn(seed).tolist())
    herders, targets = (generator.normal([9, 0], 2, (count, 2)) for count in (2, 6))
    with ss.using_backend("python"):
        moves = first_moves(controller, herders, targets)
        mirrored = first_moves(controller, herders[:, ::-1], targets[::-1, ::-1])
        larger = first_moves(controller, herders, targets, scale=4)
    np.testing.assert_allclose(mirrored[:, ::-1], moves, atol=1e-6)
    np.testing.assert_allclose(larger / 4, moves, atol=1e-6)


@pytest.mark.parametrize("side", [1, -1])
def test_a_gain_on_stops_pushes_a_target_towards_one_on_its_way(side, uncompiled):
    weights = np.zeros(SHAPE)
    weights[OUTPUTS.index("stops left"), EVEN.index("constant")] = 1
    scene = [[23, 0]], [[20, 0], [12, 3 * side]]
    assert first_moves(ss.Evolved(), *scene)[0, 1] == pytest.approx(0)
    assert first_moves(ss.Evolved(weights=weights.tolist()), *scene)[0, 1] * side < -1


def test_weights_of_another_shape_are_refused():
    with pytest.raises(ss.ConfigError, match="weights: must be 10 rows of 16"):
        ss.Evolved(weights=[[0.0] * 16] * 9)


def test_the_strategy_finds_the_bottom_of_a_noisy_bowl():
    generator, bottom = np.random.default_rng(0), np.linspace(-1, 1, 8)

    def losses(candidates):
        noise = generator.normal(0, 0.1, candidates.shape[-1])
        return ((candidates.T - bottom) ** 2).sum(axis=1) + noise

    assert ascend(losses, np.zeros(8), 64, 200, generator) == pytest.approx(bottom, abs=0.05)


def test_the_strategy_stays_where_all_candidates_tie():
    level = ascend(lambda _: np.ones(4), np.ones(3), 4, 5, np.random.default_rng(0))
    np.testing.assert_array_equal(level, np.ones(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--policy", "lama"], "starts from assign or evolved"),
        (["--policy", "pretrained"], "starts from assign or evolved"),
        (["--population", 7], "must be even"),
        (["--out", "a.txt"], "must end in .json"),
    ],
)
def test_bad_input_is_refused(arguments, message, cli):
    status, _, error = cli("evolve", "Gather-v0", "--out", "a.json", *arguments)
    assert status == 2 and message in error and not Path("a.json").exists()


@pytest.mark.slow
def test_the_command_beats_assign_on_sort_and_writes_a_policy_that_exports(cli):
    status, _, _ = cli("evolve", "Sort-v0", "--out", "a.json", "--generations", 20)
    assert status == 0 and json.loads(Path("a.json").read_text())["evolved_on"]["generations"] == 20
    base, ours = ss.evaluate(["assign", "a.json"], "Sort-v0", 256, seed=1).results
    steps = [each.summary["settling_steps"]["value"] for each in (base, ours)]
    assert ours.summary["success_rate"]["value"] == 1 and steps[1] < 0.9 * steps[0]
    assert checked("Sort-v0", "a.json").agrees


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the start did as well")
def test_threads_do_not_change_the_result():
    sizes = {"population": 128, "generations": 2, "episodes": 64}
    one, two = (ss.evolve("assign", "Sort-v0", threads=n, **sizes).evaluation for n in (1, 2))
    assert [x["length"] for x in one.episodes] == [x["length"] for x in two.episodes]
