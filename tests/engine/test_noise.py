import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import swarmsim as ss
from swarmsim.engine.noise import box_muller
from swarmsim.state.seeds import evaluation_seeds, training_seeds


@pytest.fixture(scope="module")
def kicks():
    """Standard normals `[step, world, agent, axis]`, from consecutive seeds."""
    walkers = ss.BrownianMotion(count=200, start=ss.Disc(radius=0))
    simulator = ss.Simulator([walkers], integrator=ss.EulerMaruyamaIntegrator(dt=1), worlds=100)
    simulator.reset(seed=0)
    steps = []
    for _ in range(100):
        simulator.step()
        steps.append(walkers.x.copy())
        walkers.x = 0
    return np.array(steps)


def test_noise_is_standard_normal(kicks):
    values = kicks.ravel()
    assert stats.kstest(values, "norm").pvalue > 0.001
    for power, moment, variance in (1, 0, 1), (2, 1, 2), (3, 0, 15), (4, 3, 96):
        assert abs(np.mean(values**power) - moment) < 4 * (variance / values.size) ** 0.5


@pytest.mark.parametrize("sigmas", [2, 3, 4, 4.5])
def test_tails_have_their_weight(kicks, sigmas):
    for side in kicks, -kicks:
        assert (
            stats.binomtest(int((side > sigmas).sum()), side.size, stats.norm.sf(sigmas)).pvalue
            > 1e-4
        )


@pytest.mark.parametrize("axis", range(4), ids=["steps", "seeds", "agents", "axes"])
def test_neighbouring_draws_are_independent(kicks, axis):
    values = np.moveaxis(kicks, axis, 0)
    for a, b in (values[1:], values[:-1]), (values[1:] ** 2, values[:-1] ** 2):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 4 / a.size**0.5


def test_no_seed_repeats_the_noise_of_another_step_or_agent(kicks):
    pairs = kicks.reshape(-1, 2).copy().view(complex)
    assert len(np.unique(pairs)) >= len(pairs) - 2


def test_box_muller_matches_the_library_functions():
    @given(st.integers(0, 2**64 - 1))
    def check(bits):
        fraction = ((bits >> 33) + 0.5) / 2**31
        angle = np.pi * np.uint32(bits % 2**32).astype(np.int32) / 2**32 + np.pi * (bits >> 32 & 1)
        expected = np.sqrt(-2 * np.log(fraction)) * np.array([np.cos(angle), np.sin(angle)])
        np.testing.assert_allclose(
            box_muller(np.uint64(bits)), expected, atol=4e-4 if fraction > 0.99 else 3e-6
        )

    check()


def test_evaluation_and_training_share_no_seeds():
    groups = [
        evaluation_seeds(seed, 5000, split) for seed in (0, 1) for split in ("test", "validation")
    ]
    assert max(group.max() for group in groups) < 1e15 < training_seeds(0, 5000).min()
    everything = np.concatenate([*groups, training_seeds(0, 5000), training_seeds(1, 5000)])
    assert len(np.unique(everything)) == len(everything)
    assert np.array_equal(evaluation_seeds(0, 10), groups[0][:10])


def test_global_generators_are_left_alone():
    np.random.seed(5)
    ss.evaluate(["random", lambda observation: np.random.uniform(-1, 1, 2)], "Drive-v0", 1)
    assert np.random.random() == np.random.RandomState(5).random_sample()
