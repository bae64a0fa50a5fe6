"""The equations in plain NumPy, with no use of swarmsim. The benchmarks time this too."""

import numpy as np


def offsets(a, b, period=None):
    """`[..., i, j, axis]`: a's agent i, seen from b's agent j."""
    delta = a[..., :, None, :2] - b[..., None, :, :2]
    return delta if period is None else delta - period * np.round(delta / np.array(period))


def pair_forces(targets, sources, magnitude, cutoff=np.inf, period=None):
    delta = offsets(targets, sources, period)
    distance = np.linalg.norm(delta, axis=-1)
    acting = (distance > 0) & (distance < cutoff)
    safe = np.where(acting, distance, 1.0)
    return (np.where(acting, magnitude(safe) / safe, 0.0)[..., None] * delta).sum(axis=-2)


def capped(u, limit):
    return u * limit / np.maximum(np.linalg.norm(u, axis=-1, keepdims=True), limit)


def herding_step(targets, herders, u, kicks, dt=0.05):
    """Lama and di Bernardo's model, with the constants of the built-in tasks."""
    force = pair_forces(targets, herders, lambda d: 3 * (2.5 - d), 2.5)
    return targets + force * dt + kicks, herders + capped(u, 8) * dt


def lama(herders, targets, reach=np.inf, goal_radius=5):
    """The controls in one world whose goal is at the origin."""
    distance = np.linalg.norm(offsets(targets, herders), axis=-1)
    controls = np.zeros_like(herders)
    for h, herder in enumerate(herders):
        mine = targets[(distance.argmin(axis=1) == h) & (distance[:, h] <= reach)]
        if len(mine):
            chosen = mine[np.linalg.norm(mine, axis=1).argmax()]
            controls[h] = -5 * (herder - chosen - 1.25 * chosen / np.linalg.norm(chosen))
        elif np.linalg.norm(herder) > goal_radius:
            controls[h] = -8 * herder / np.linalg.norm(herder)
    return controls


def excess(targets):
    return np.maximum(np.linalg.norm(targets, axis=-1) - 5, 0)


def reward(before, after, herders):
    gap = np.linalg.norm(offsets(after, herders), axis=-1).min(axis=-1)
    costs = 0.005 * excess(after) + (excess(after) > 0) * (0.02 + 0.005 * gap)
    return (excess(before) - excess(after) - costs).mean(axis=-1)


def disc(generator, shape, radius=25):
    r, angle = radius * np.sqrt(generator.random(shape)), 2 * np.pi * generator.random(shape)
    return np.stack([r * np.cos(angle), r * np.sin(angle)], axis=-1)


def sheep_step(x, heading, dogs, neighbours, sight=45):
    """Strömbom's sheep with no noise and no grazing."""

    def unit(v):
        return v / np.linalg.norm(v) if np.any(v) else v

    moves = np.zeros_like(x)
    for i, sheep in enumerate(x):
        distance = np.linalg.norm(x - sheep, axis=1)
        close = [unit(sheep - other) for other in x[(distance < 2) & (distance > 0)]]
        scary = [unit(sheep - dog) for dog in dogs if np.linalg.norm(sheep - dog) < sight]
        apart, fear = (unit(sum(each, np.zeros(2))) for each in (close, scary))
        centre = unit(x[np.argsort(distance)[1 : neighbours + 1]].mean(axis=0) - sheep)
        alarmed = 0.5 * unit(heading[i]) + 1.05 * centre + 2 * apart + fear
        moves[i] = unit(alarmed) if scary else apart
    return x + moves
