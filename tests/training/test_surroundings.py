"""Rays, zones and a user's terms beside an `AgentSet`, from the observation to a robot."""

import numpy as np
import pytest

import swarmsim as ss
from tests.deployment.exported import checked
from tests.tasks.test_observation_terms import Outward, OutwardInNumPy, term
from tests.training.test_networks import ATTENTION, RECURRENT, learner_of, scrambled

ROCK = {"environment.obstacles": [{"type": "Circle", "center": [0, 20], "radius": 4}]}
POND = {"type": "Avoid", "region": {"type": "Circle", "center": [0, -40], "radius": 4}}
PEN = {"type": "Reach", "region": {"type": "Circle", "center": [0, 0], "radius": 5}}
ZONED = {"environment.goals": {"pen": PEN, "pond": POND}}
ROWS = 70  # the entries of Gather's two herders and five targets


@pytest.fixture(autouse=True)
def _in_python():
    with ss.using_backend("python"):
        yield


def first_row(observation, **changes):
    start = {"type": "Explicit", "positions": [[0, 10], [30, 0]]}
    changes |= {"observation": observation, "populations.herders.start": start}
    return ss.SwarmEnv("Gather-v0", changes).reset(seed=0)[0].reshape(2, -1)[0]


def test_rays_and_terms_follow_the_rows():
    extras = {"rays": 4, "ray_range": 12, "terms": {"own": term(Outward)}}
    row = first_row({"type": "AgentSet", **extras}, **ROCK)
    assert np.array_equal(row[:ROWS], first_row({"type": "AgentSet"}, **ROCK))
    # The first ray points away from the goal, at the rock 6 away. The herder is 10 from the goal.
    assert row[ROWS:] == pytest.approx([0.5, 0, 0, 0, 10, 0, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("recipe", "changes", "extra"),
    [
        ({"network": ATTENTION}, {}, 0),
        ({"network": ATTENTION}, ROCK, 16),
        ({"network": RECURRENT}, ZONED, 4),
        ({"network": ATTENTION, "mixture": [{"overrides": ROCK}]}, {}, 16),
        ({"network": ATTENTION, "observation": {"type": "AgentSet", "rays": 0}}, ROCK, 0),
        ({"observation": {"type": "AgentSet"}}, ROCK, 0),
    ],
)
def test_attention_sees_what_its_tasks_have(recipe, changes, extra):
    assert learner_of(recipe, **changes).env.observation_space.shape == (ROWS + extra,)


@pytest.mark.parametrize("kind", [Outward, OutwardInNumPy])
@pytest.mark.parametrize("network", [ATTENTION, RECURRENT], ids=["attention", "recurrent"])
def test_the_kernels_take_them_as_torch_does(network, kind):
    observation = {"type": "AgentSet", "far": 99, "terms": {"own": term(kind)}}
    learner = scrambled({"network": network, "observation": observation}, **ROCK)
    policy, saved, observations = learner.model.policy, learner.network({}), learner.env.reset()
    observations[:, -3:] /= 50
    expected = policy.predict(observations, deterministic=True)[0]
    assert saved.predict(observations)[0] == pytest.approx(expected, abs=1e-5)
    observations[:, ROWS:-3] = 1
    assert saved.predict(observations)[0] != pytest.approx(expected, abs=1e-3)
    other_size = {"populations.targets.count": 2, "task.horizon": 2, "task.hold": 1}
    assert ss.evaluate(saved, "Gather-v0", 1, overrides=other_size).summary


def test_a_policy_with_rays_exports():
    local = ROCK | {"task.sensing_radius": 30}
    saved = scrambled({"network": RECURRENT}, **local).network({})
    assert saved.observation.rays == 16
    assert checked("Gather-v0", saved, local, steps=2, backend="python").agrees


@pytest.mark.parametrize(
    ("keys", "problem"),
    [({"ray_range": 3}, "no `rays`"), ({"terms": {"x": {"type": "TargetKinds"}}}, "lists none")],
)
def test_what_would_have_no_effect_is_refused(keys, problem):
    with pytest.raises(ss.ConfigError, match=problem):
        ss.AgentSet(**keys)
