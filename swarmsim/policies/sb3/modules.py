"""The built-in networks in torch. Kernels stand in for them in our PPO and in saved policies."""

import math

import torch
from torch import Tensor, nn

from swarmsim.policies.attention import LEAST_SUM, MOST_SCORE, SEEN, WAY, WIDTH

# At first, the slowest cell of a memory forgets over so many steps, and the fastest over two.
_LONGEST = 64


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class Attention(nn.Module):
    """Pools the `rows` of an `AgentSet`, of which so many are `fellows`."""

    def __init__(self, rows: int, fellows: int, width: int, heads: int) -> None:
        super().__init__()
        self.rows, self.fellows = rows, fellows
        self.hidden = _linear(WIDTH + 1, width, math.sqrt(2))
        self.values = _linear(width, width, math.sqrt(2))
        self.scores = _linear(width, heads, 1)

    def forward(self, observations: Tensor) -> Tensor:
        end = self.rows * WIDTH
        rows = observations[:, :end].unflatten(1, (self.rows, WIDTH))
        inputs = torch.cat([rows, self._from_fellows(rows)[..., None]], 2)
        values = self.values(self.hidden(inputs.flatten(0, 1)).relu_()).relu_()
        # With the samples last, the sums over a few rows are vectorised.
        scores = self.scores(values).unflatten(0, rows.shape[:2]).permute(1, 2, 0).contiguous()
        weights = scores.clamp(-MOST_SCORE, MOST_SCORE).exp() * rows[..., SEEN].T[:, None]
        weights = (weights / (weights.sum(0) + LEAST_SUM)).permute(2, 1, 0).contiguous()
        pooled = weights @ values.unflatten(0, rows.shape[:2])
        return torch.cat([pooled.flatten(1), rows[:, 0], observations[:, end:]], 1)

    def _from_fellows(self, rows: Tensor) -> Tensor:
        """Each row's squashed distance from the nearest fellow, or 1 if none is seen."""
        x, y, seen = (rows[..., entry].T.contiguous() for entry in (WAY, WAY + 1, SEEN))
        rest = (1 - (x * x + y * y).sqrt()).clamp(min=1e-6)
        x, y, least = x / rest, y / rest, torch.full_like(x, math.inf)
        for other in range(1, 1 + self.fellows):
            squared = (x - x[other]).square() + (y - y[other]).square()
            least = least.minimum(squared + (1 / seen[other] - 1))  # infinite if it is unseen
        return (1 - 1 / (1 + least.sqrt())).T


class Recurrent(nn.Module):
    """What an `inner` module gives, followed by a memory of it.

    Unlike a GRU's, its gates depend on the input alone. All the steps of a rollout then share one
    matrix product, and only a multiplication and an addition are left to do in order.
    """

    def __init__(self, inner: nn.Module, inputs: int, cells: int) -> None:
        super().__init__()
        self.inner, self.state_size = inner, cells
        self.gates = _linear(inputs, 2 * cells, 1)
        lifetimes = torch.logspace(1, math.log2(_LONGEST), cells, base=2)
        self.gates.bias.data[:cells] = (2 / lifetimes - 1).atanh()

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        features, shares, candidates = self._gated(observations)
        state = state.lerp(candidates, shares)
        return torch.cat([features, state], 1), state

    def unroll(self, observations: Tensor, state: Tensor, kept: Tensor) -> Tensor:
        """`forward` on `[step, slot, entry]`. The state is first multiplied by what is `kept`."""
        gated = self._gated(observations.flatten(0, 1))
        features, shares, candidates = (each.unflatten(0, kept.shape[:2]) for each in gated)
        states = []
        for staying, added in zip(kept * (1 - shares), shares * candidates, strict=True):
            states.append(state := added.addcmul(staying, state))
        return torch.cat([features, torch.stack(states)], 2)

    def _gated(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.inner(observations)
        # This is (1 + tanh) / 2, and ten times as quick as torch's tanh.
        shares, halves = (2 * self.gates(features)).sigmoid().chunk(2, 1)
        return features, shares, 2 * halves - 1
