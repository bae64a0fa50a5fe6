"""A recipe's network learns the same with its layers in kernels as with all of it in torch."""

import numpy as np
import pytest
import torch
from stable_baselines3.common.logger import Logger

from swarmsim.training.encoded import Encoded
from swarmsim.training.gaussian import compiled
from swarmsim.training.heads import Heads
from swarmsim.training.sequences import NetworkPPO
from tests.training.test_networks import ATTENTION, OWN, RECURRENT, ROLLOUTS, scrambled

RECIPES = {
    "attention": {"network": ATTENTION},
    "recurrent": {"network": RECURRENT, "critic": "central"},
    "memory alone": {"network": "recurrent", "observation": {"type": "Egocentric"}},
    "own": {"network": f"{OWN}:Gru"},
    "central": {"critic": "central"},
}


def learned(recipe):
    torch.manual_seed(0)
    np.random.seed(0)
    settings = {"PPO": ROLLOUTS | {"n_epochs": 2, "learning_rate": 0.003}}
    learner = scrambled(recipe | settings, **{"populations.herders.min_count": 1})
    before = torch.nn.utils.parameters_to_vector(learner.model.policy.parameters()).detach()
    learner.learn(Logger(None, []), lambda: None, 0)
    after = torch.nn.utils.parameters_to_vector(learner.model.policy.parameters()).detach()
    return learner.model, after - before


@pytest.mark.parametrize(
    "name", [x if x == "recurrent" else pytest.param(x, marks=pytest.mark.slow) for x in RECIPES]
)
def test_the_weights_move_as_in_torch(name, monkeypatch):
    model, moves = learned(RECIPES[name])
    assert type(compiled(model)) is (Heads if name == "own" else Encoded)
    assert model.rollout_buffer.absent.any()
    monkeypatch.setattr(NetworkPPO, "views", ())
    reference, expected = learned(RECIPES[name])
    assert compiled(reference) is None and (expected.abs() > 1e-3).float().mean() > 0.3
    assert all(
        each.grad.any() for each in model.policy.features_extractor.parameters() if each.dim() > 1
    )
    torch.testing.assert_close(moves, expected, atol=2e-5, rtol=1e-3)
    for key in "loss", "approx_kl", "value_loss", "explained_variance":
        ours, theirs = (x.logger.name_to_value[f"train/{key}"] for x in (model, reference))
        assert ours == pytest.approx(theirs, abs=1e-3, rel=1e-3)
