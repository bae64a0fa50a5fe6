"""A recipe's network learns the same in kernels as with all of it in torch."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3.common.logger import Logger

from swarmsim.engine import backend_named
from swarmsim.policies.attention import SEEN, TARGET
from swarmsim.policies.sb3.modules import Attention
from swarmsim.policies.sb3.networks import Features
from swarmsim.tasks import AgentSet
from swarmsim.training.adam import as_matrix
from swarmsim.training.encoded import Encoded
from swarmsim.training.encoder import Encoder
from swarmsim.training.gaussian import compiled
from swarmsim.training.heads import Heads
from swarmsim.training.minibatch import Minibatch
from swarmsim.training.perceptron import TILE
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


@pytest.mark.slow
def test_a_patched_module_runs_in_torch(monkeypatch):
    stock = Attention.forward
    monkeypatch.setattr(Attention, "forward", lambda self, x: 2 * stock(self, x))
    assert type(compiled(scrambled(RECIPES["attention"]).model)) is Heads


@pytest.mark.slow
@given(
    width=st.integers(1, 40),
    heads=st.integers(1, 4),
    sequences=st.integers(1, 9),
    length=st.integers(1, 30),
    threads=st.integers(1, 4),
    scale=st.sampled_from([0.3, 1.5]),  # with the larger, scores are clamped
)
@settings(max_examples=25, deadline=None, derandomize=True)
def test_features_and_gradients_are_those_of_autograd(
    width, heads, sequences, length, threads, scale
):
    torch.manual_seed(0)
    rows, count, cells = 7, sequences * length, 5
    block = {"type": "recurrent", "width": width, "heads": heads, "memory": cells}
    space = Box(-1, 1, (rows * AgentSet.width + 3,))
    extractor = Features(space, block, AgentSet(fellows=2, targets=4))
    for each in extractor.parameters():
        each.data.normal_(0, scale / width**0.25)
    sets = torch.rand(sequences, length, rows, AgentSet.width) - 0.5
    sets[..., SEEN], sets[..., TARGET] = 1, torch.arange(rows) > 2
    sets *= torch.rand(sequences, length, rows, 1) < 0.7
    observations = torch.cat([sets.flatten(2), torch.rand(sequences, length, 3)], 2)
    state, kept = torch.randn(sequences, cells), 1.0 * (torch.rand(sequences, length, 1) < 0.9)
    by_step = observations.transpose(0, 1), state, kept.transpose(0, 1)
    expected = extractor.unroll(*by_step).transpose(0, 1).flatten(0, 1)
    expected.backward(at_features := torch.randn_like(expected))

    batch = Minibatch(
        size=np.zeros(2, np.int64),
        threads=threads,
        numbers=np.arange(count + TILE),
        observations=observations.flatten(0, 1).numpy(),
        features=np.zeros(expected.shape, np.float32),
        gradients=at_features.numpy().copy(),
    )
    encoder = Encoder(extractor, batch, backend_named("cpu", min(threads, 2)))
    encoder.forward(sequences, length, state.numpy(), kept.ravel().numpy())
    np.testing.assert_allclose(batch.features, expected.detach(), rtol=2e-3, atol=2e-3)
    encoder.backward()
    assert len(encoder.parts) == len([*extractor.parameters()])
    largest = max(each.grad.abs().max().item() for each in extractor.parameters())
    for parameter, by_thread in encoder.parts:
        wanted = as_matrix(parameter.grad)
        found = by_thread.sum(axis=0)[: len(wanted), : wanted.shape[1]]
        np.testing.assert_allclose(found, wanted, atol=1e-3 * largest)
