import numpy as np
import pytest

import swarmsim as ss

BRIEF = {"task.horizon": 6}


class Prober(ss.Planner):
    """Stands still, after asking what standing still would do."""

    plans: int = 2

    def reset(self, seeds):
        self.seen, self.predicted = [], []

    def control(self, view):
        still = np.zeros_like(view.herders)
        self.seen.append(view.targets)
        plans = np.zeros((len(still), self.plans, 1, *still.shape[1:]))
        self.predicted.append(self.model.rollout(plans).final.targets[:: self.plans])
        return still


def test_mppi_solves_drive():
    assert ss.evaluate("mppi", "Drive-v0", 100, budget=128).summary["success_rate"]["value"] >= 0.9


def test_the_model_has_the_dynamics_but_not_the_future_noise():
    exact, noisy = Prober(), Prober()
    near = {"populations.herders.start.radius": 2, "populations.targets.start.radius": 2}
    ss.evaluate(exact, "Drive-v0", 50, overrides=BRIEF | near | {"populations.targets.sigma": 0})
    np.testing.assert_array_equal(exact.predicted[:-1], exact.seen[1:])
    ss.evaluate(noisy, "Drive-v0", 500, overrides=BRIEF | {"interactions.fear": None})
    real, imagined = (
        np.diff(noisy.seen, axis=0).ravel(),
        np.subtract(noisy.predicted, noisy.seen)[:-1].ravel(),
    )
    assert imagined.std() == pytest.approx(0.05**0.5, rel=0.05)
    assert abs(np.corrcoef(real, imagined)[0, 1]) < 0.06


def test_the_model_does_not_reveal_unseen_targets():
    prober, quiet = Prober(), BRIEF | {"populations.targets.sigma": 0}
    ss.evaluate(prober, "Drive-v0", 20, overrides=quiet)
    truth = prober.seen[0]
    ss.evaluate(prober, "Drive-v0", 20, overrides=quiet | {"task.sensing_radius": 0.01})
    assert np.linalg.norm(prober.predicted[0] - truth, axis=-1).mean() > 10


@pytest.mark.parametrize(
    ("budget", "strict", "length", "over"),
    [(3, True, 6, False), (2, True, 0, True), (2, False, 6, True)],
)
def test_a_budget_is_per_action_and_fresh_each_episode(budget, strict, length, over):
    result = ss.evaluate(
        Prober(plans=3), "Drive-v0", 5, batch_size=2, overrides=BRIEF, budget=budget, strict=strict
    )
    assert {(row["length"], row["over_budget"], row["model_calls"]) for row in result.episodes} == {
        (length, over, 3)
    }


def test_only_the_episodes_that_go_over_fail():
    class Greedy(ss.Planner):
        def control(self, view):
            self.model.rollout(
                np.zeros((len(view.herders), 5, 1, 1, 2)), where=view.herders[:, 0, 0] > 0
            )
            return np.zeros_like(view.herders)

    alone, together = (
        ss.evaluate(Greedy(), "Drive-v0", 12, batch_size=n, overrides=BRIEF, budget=4).episodes
        for n in (1, 12)
    )
    assert alone == together and {(row["length"], row["over_budget"]) for row in alone} == {
        (0, True),
        (6, False),
    }
