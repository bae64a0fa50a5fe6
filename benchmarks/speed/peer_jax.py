"""The herding task as one jitted JAX step, written for speed.

It is in float32, with x and y apart and the batch last. Buffers are donated, resets are computed
only on steps that need one, and we wait for the result only at the end of a block.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

DT, GOAL, HOLD = 0.05, 5.0, 200


def _disc(key, count, worlds, inner=0, outer=25):
    u = jax.random.uniform(key, (2, count, worlds))
    radius, angle = jnp.sqrt(inner**2 + (outer**2 - inner**2) * u[0]), 2 * jnp.pi * u[1]
    return radius * jnp.cos(angle), radius * jnp.sin(angle)


def _excess(tx, ty):
    return jnp.maximum(jnp.sqrt(tx * tx + ty * ty) - GOAL, 0)


def _start(key, herders, targets, worlds):
    first, second = jax.random.split(key)
    tx, ty = _disc(first, targets, worlds)
    counters = jnp.zeros(worlds, jnp.int32), jnp.zeros(worlds, jnp.int32)
    return tx, ty, *_disc(second, herders, worlds), _excess(tx, ty).mean(0), *counters


def _step(horizon, state, key, actions):
    tx, ty, hx, hy, previous, held, steps = state
    (herders, worlds), targets = hx.shape, len(tx)
    key, noise_key, start_key = jax.random.split(key, 3)
    u = 8 * jnp.clip(actions.T, -1, 1)
    ux, uy = u[0::2], u[1::2]
    cap = DT * 8 / jnp.maximum(jnp.sqrt(ux * ux + uy * uy), 8)

    fx = fy = 0.0
    for h in range(herders):  # unrolled, which XLA fuses better than a sum over an axis
        dx, dy = tx - hx[h], ty - hy[h]
        push = 3 * jnp.maximum(2.5 * jax.lax.rsqrt(dx * dx + dy * dy + 1e-12) - 1, 0)
        fx, fy = fx + push * dx, fy + push * dy
    noise = DT**0.5 * jax.random.normal(noise_key, (2, targets, worlds))
    tx, ty, hx, hy = tx + DT * fx + noise[0], ty + DT * fy + noise[1], hx + cap * ux, hy + cap * uy

    gap = jnp.inf
    for h in range(herders):
        gap = jnp.minimum(gap, (tx - hx[h]) ** 2 + (ty - hy[h]) ** 2)
    beyond = _excess(tx, ty)
    excess, captured = beyond.mean(0), (beyond == 0).mean(0)
    cost = jnp.where(beyond > 0, 0.02 + 0.005 * jnp.sqrt(gap), 0).mean(0)
    reward = previous - 1.005 * excess - cost
    held, steps = (held + 1) * (excess == 0), steps + 1
    terminated, truncated = held >= HOLD, steps >= horizon
    ended, state = terminated | truncated, (tx, ty, hx, hy, excess, held, steps)

    def restart(state):
        fresh = _start(start_key, herders, targets, worlds)
        return tuple(jnp.where(ended, new, old) for new, old in zip(fresh, state, strict=True))

    state = jax.lax.cond(ended.any(), restart, lambda state: state, state)
    observation = jnp.concatenate(state[:4]).T / 25
    return state, key, (observation, reward, terminated, truncated, captured)


def batch(herders, targets, worlds, horizon, generator="threefry2x32", gathered=False):
    step = jax.jit(partial(_step, horizon), donate_argnums=0)
    drawn = np.random.default_rng(0).uniform(-1, 1, (8, worlds, 2 * herders))
    actions = [jnp.asarray(each, jnp.float32) for each in drawn]
    key = jax.random.key(0, impl=generator)
    state = _start(key, herders, targets, worlds)
    if gathered:  # it need not be kept so, as no branch depends on where agents are
        first, second = jax.random.split(key)
        ring = _disc(second, herders, worlds, 5.5, 6.5)
        state = *_disc(first, targets, worlds, 0, GOAL), *ring, *state[4:]

    def block():
        nonlocal state, key
        for n in range(horizon):
            state, key, outputs = step(state, key, actions[n % 8])
        jax.block_until_ready(outputs)
        return horizon * worlds

    return block


def scanned(herders, targets, worlds, steps):
    """In one compiled loop and in float64, to match the cuda back end."""
    jax.config.update("jax_enable_x64", True)
    actions = jnp.asarray(np.random.default_rng(0).uniform(-1, 1, (8, worlds, 2 * herders)))

    def step(n, carried):
        return _step(steps, *carried[:2], actions[n % 8])

    key = jax.random.key(0)
    carried = _step(steps, _start(key, herders, targets, worlds), key, actions[0])
    run = jax.jit(lambda carried: jax.lax.fori_loop(0, steps, step, carried))

    def block():
        jax.block_until_ready(run(carried))
        return steps * worlds

    return block
