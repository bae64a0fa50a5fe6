"""The kernels of PPO with a Gaussian policy (Schulman et al. 2017).

Their "worlds" are threads: even ones share out the actor's samples, and odd ones the critic's.
"""

import math

from swarmsim.engine import Array, Record, over
from swarmsim.training.perceptron import (
    TILE,
    Perceptron,
    backward,
    backward_to_inputs,
    begin_gradient,
    forward,
    read_weights,
)

HALF_LOG_TAU = math.log(math.tau) / 2


class Samples(Record):
    """A rollout, or one step of it. Each array has a row for each sample, as in SB3's buffer."""

    rows: Array  # the order in which they are taken
    observations: Array
    actions: Array
    log_probs: Array
    advantages: Array
    returns: Array
    # `[actor or critic, sample, entry]`: the gradient at the observations, if it has any entries.
    gradients: Array


class Loss(Record):
    # The clip range, the weights of entropy and value, and whether advantages are normalised.
    settings: Array
    # For each thread, sums of the policy loss, value loss, KL divergence and clipped ratios.
    sums: Array
    log_std: Array  # torch's own memory
    spread: Array  # for each shard, the gradient by `log_std`, and 1/σ


def _shard_of(span: Array, shard: int, shards: int) -> tuple[int, int]:
    first, count = span[0], span[1] - span[0]
    return first + count * shard // shards, first + count * (shard + 1) // shards


@over("worlds", by_world=True)
def predict(network: Perceptron, batch: Samples, span: Array, loss: Loss, w: int) -> None:
    """Values go to `returns`, and `actions` holds standard normal noise to begin with."""
    shard, is_critic = divmod(w, 2)
    first, end = _shard_of(span, shard, len(network.out))
    read_weights(network, shard)
    for start in range(first, end, TILE):
        rows = batch.rows[start : min(start + TILE, end)]
        forward(network, batch.observations, rows, shard)
        if is_critic:
            for n in range(len(rows)):
                batch.returns[rows[n]] = network.out[shard, n, 0]
        else:
            _sample(network.out[shard], loss.log_std, batch, rows)


def _sample(means: Array, log_std: Array, batch: Samples, rows: Array) -> None:
    for axis in range(len(log_std)):
        deviation, constant = math.exp(log_std[axis]), log_std[axis] + HALF_LOG_TAU
        for n in range(len(rows)):
            noise = batch.actions[rows[n], axis]
            so_far = batch.log_probs[rows[n]] if axis else 0.0
            batch.actions[rows[n], axis] = means[n, axis] + deviation * noise
            batch.log_probs[rows[n]] = so_far - noise * noise / 2 - constant


@over("worlds", by_world=True)
def differentiate(network: Perceptron, batch: Samples, span: Array, loss: Loss, w: int) -> None:
    """The gradient on the minibatch that is this `span` of the batch's `rows`."""
    shard, is_critic = divmod(w, 2)
    first, end = _shard_of(span, shard, len(network.out))
    clip_range, entropy_weight, value_weight, normalised = loss.settings
    count = span[1] - span[0]
    sums, spread = loss.sums[w], loss.spread[shard]
    centre, scale = 0.0, 1.0
    if normalised and count > 1 and not is_critic:
        centre, scale = _standardising(batch.advantages, batch.rows[span[0] : span[1]])
    sums[0] = sums[1] = sums[2] = sums[3] = 0
    for axis in range(0 if is_critic else len(loss.log_std)):
        spread[0, axis] = 0.0 if shard else -entropy_weight
        spread[1, axis] = math.exp(-loss.log_std[axis])
    read_weights(network, shard)
    begin_gradient(network, shard)
    outputs, gradients = network.out[shard], network.out_gradient[shard]
    for start in range(first, end, TILE):
        rows = batch.rows[start : min(start + TILE, end)]
        forward(network, batch.observations, rows, shard)
        for n in range(len(rows)):
            row = rows[n]
            if is_critic:
                error = outputs[n, 0] - batch.returns[row]
                gradients[n, 0] = 2 * value_weight * error / count
                sums[1] += error * error
                continue
            log_ratio = -batch.log_probs[row]
            for axis in range(len(loss.log_std)):  # `gradients` holds z-scores for now
                score = (batch.actions[row, axis] - outputs[n, axis]) * spread[1, axis]
                gradients[n, axis] = score
                log_ratio -= score * score / 2 + loss.log_std[axis] + HALF_LOG_TAU
            advantage = (batch.advantages[row] - centre) * scale
            derivative = _clipped_objective(log_ratio, advantage, clip_range, sums) / count
            for axis in range(len(loss.log_std)):
                spread[0, axis] += derivative * (gradients[n, axis] * gradients[n, axis] - 1)
                gradients[n, axis] *= derivative * spread[1, axis]
        backward(network, len(rows), shard)
        if batch.gradients.size:
            backward_to_inputs(network, rows, shard, batch.gradients[is_critic])


def _standardising(advantages: Array, rows: Array) -> tuple[float, float]:
    """Their mean, and one over their standard deviation."""
    total = squares = 0.0
    for row in rows:
        total += advantages[row]
    mean = total / len(rows)
    for row in rows:
        squares += (advantages[row] - mean) * (advantages[row] - mean)
    return mean, 1 / (math.sqrt(squares / (len(rows) - 1)) + 1e-8)


def _clipped_objective(log_ratio: float, advantage: float, clip_range: float, sums: Array) -> float:
    """Add to the sums, and return the loss's derivative by the log probability."""
    ratio = math.exp(log_ratio)
    bounded = min(max(ratio, 1 - clip_range), 1 + clip_range)
    gain, bounded_gain = advantage * ratio, advantage * bounded
    sums[0] -= min(gain, bounded_gain)
    sums[2] += ratio - 1 - log_ratio
    sums[3] += ratio != bounded
    return -gain if gain <= bounded_gain else 0.0
