"""Random tasks with flocks, momentum and zones. A seed always gives the same one."""

import numpy as np


def _coasting(rng, metre, second, herders):
    """Strays with momentum."""
    damping = rng.uniform(1, 3) / second
    targets = {
        "type": "DampedDoubleIntegrators",
        "count": int(rng.integers(herders, 2 * herders + 1)),
        "damping": damping,
        "sigma": rng.uniform(0.2, 0.6) * metre / second**1.5,
    }
    fear = {"type": "HarmonicRepulsion", "strength": 2 * damping / second, "range": 3 * metre}
    return "coasting targets", targets, fear


def _boids(rng, metre, second, herders):
    speed = metre / second
    apart = {"of": "away", "weight": 2 * speed, "within": 0.8 * metre, "reduce": "unit"}
    align = {"of": "heading", "weight": rng.uniform(0.1, 0.5) * speed, "reduce": "mean"}
    close = {"of": "towards", "weight": rng.uniform(0.5, 1.5) * speed, "reduce": "unit"}
    targets = {
        "type": "Boids",
        "count": int(rng.integers(10, 31)),
        "max_speed": 3 * speed,
        "terms": {"apart": apart, "align": align, "close": close},
    }
    return (
        "boids",
        targets,
        {"type": "HarmonicRepulsion", "strength": 1 / second, "range": 5 * metre},
    )


def _sheep(rng, metre, second, herders):
    targets = {
        "type": "StrombomSheep",
        "count": int(rng.integers(10, 31)),
        "spacing": 0.5 * metre,
        "speed": 2.5 * metre / second,
    }
    return (
        "Strömbom sheep",
        targets,
        {"type": "ConstantRepulsion", "range": rng.uniform(6, 12) * metre},
    )


def drawn_with_zones(seed):
    """A flock or coasting strays must pass one or two zones, either of which fails the episode.

    The herders of a flock have momentum, as do half of the others. So every task has some.
    """
    rng = np.random.default_rng([seed, 1])
    metre, second = (10 ** rng.uniform(-1.5, 1.5, 2)).tolist()
    count, speed = int(rng.integers(1, 5)), rng.uniform(6, 12) * metre / second
    kind = (_coasting, _boids, _sheep)[rng.integers(3)]
    name, targets, fear = kind(rng, metre, second, count)
    herders = {"type": "SimpleIntegrators", "count": count, "max_speed": speed}
    heavy = rng.random() < 0.5 or kind is not _coasting
    if heavy:
        thrust = {"max_acceleration": rng.uniform(1, 3) * speed / second, "damping": 0.5 / second}
        herders |= {"type": "DampedDoubleIntegrators", **thrust}

    # The targets start on one side of the pen. The first zone lies about halfway there.
    distance, turn = rng.uniform(25, 35), np.exp(2j * np.pi * rng.random())

    def circle(along, across, radius):
        centre = complex(along, across) * turn * metre
        return {"center": [float(centre.real), float(centre.imag)], "radius": radius * metre}

    goals = {
        "pen": {"type": "Reach", "region": {"type": "Circle", **circle(0, 0, rng.uniform(5, 7))}}
    }
    side, zones = rng.choice([-1, 1]), int(rng.integers(1, 3))
    for number, across in enumerate(
        [side * rng.uniform(0, 4), -side * rng.uniform(12, 18)][:zones]
    ):
        region = circle(distance * rng.uniform(0.45, 0.55), across, rng.uniform(2, 3.5))
        goals[f"zone_{number}"] = {"type": "Avoid", "region": {"type": "Circle", **region}}
    label = f"{count} {'heavy' if heavy else 'light'} × {targets['count']} {name}"
    label += f", {('one zone', 'two zones')[zones - 1]}; units {metre:.2g} and {second:.2g}"
    return label, {
        "integrator": {"dt": 0.1 * second},
        "environment": {"goals": goals},
        "populations": {
            "targets": targets | {"start": {"type": "Disc", **circle(distance, 0, 5)}},
            "herders": herders | {"start": {"type": "Disc", **circle(0, 0, 5)}},
        },
        "interactions": {"fear": fear | {"target": "targets", "source": "herders"}},
        "task": {"horizon": 1500, "hold": 30},
    }
