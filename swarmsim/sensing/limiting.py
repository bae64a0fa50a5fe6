"""Putting the true state through a task's sensors."""

import math
from dataclasses import replace

from swarmsim.config.fields import listed
from swarmsim.engine.fields import changed
from swarmsim.errors import ConfigError, unknown
from swarmsim.sensing.history import earlier
from swarmsim.sensing.measurements import Actual, Measurements, Source
from swarmsim.sensing.sensors import (
    blurred,
    misplaced,
    sensed_bodies,
    sensor_of,
)
from swarmsim.sensing.settings import SensorSettings
from swarmsim.sensing.sight import sight_of


def limited(truth: Measurements, settings: SensorSettings, substeps: int) -> Measurements:
    """What the herders make of the truth together. Each one's own share is in `Percepts`."""
    _check_fits(truth, settings)
    state = truth.state
    sensor = sensor_of(settings, state, substeps)
    herders = changed(truth.herders, reach=sensor.reach, field_of_view=sensor.field_of_view)
    source = Source(herders, truth.targets, truth.bodies)
    if sensor.delay:
        groups = source._asdict().items()
        source = Source._make(x and earlier(x, sensor, state, name) for name, x in groups)
    herders, targets, bodies = source
    hides = sensor.field_of_view or state.screen or sensor.dropout or sensor.nearest
    sight = sight_of(state, herders, targets, sensor) if hides else None
    if sensor.noise:
        targets = blurred(targets, sensor)
    if bodies and (sensor.reach < math.inf or sensor.noise or hides):
        bodies = sensed_bodies(bodies, herders, targets, state, sensor)
    actual = None
    if sensor.pose_noise or sensor.heading_noise:
        actual = Actual(herders, bodies)
        herders = misplaced(herders, sensor)
    # Whether two herders can know different things.
    pens = truth.scenario.pens
    differ = bool(settings.is_partial or state.screen or (pens and pens.seen_by))
    is_exact = targets is truth.targets and herders.coordinates is truth.herders.coordinates
    # A goal that is `Anywhere` moves with what is seen, and so do all distances from it.
    is_exact &= not (truth.scenario.gathers and (sensor.reach < math.inf or sight))
    return replace(
        truth,
        herders=herders,
        targets=targets,
        bodies=bodies,
        sight=sight,
        scenario=replace(truth.scenario, hidden_goals=settings.hidden_goals),
        sensor=sensor,
        source=source,
        actual=actual,
        local=differ and settings.information == "local",
        private_inboxes=bool(truth.messages) and settings.information == "local",
        pools=differ and settings.information == "shared",
        shared=truth if is_exact else None,
    )


def _check_fits(truth: Measurements, settings: SensorSettings) -> None:
    for name in "field_of_view", "heading_noise":
        if getattr(settings, name) and not hasattr(truth.herders, "heading"):
            raise ConfigError("needs herders with a heading, such as Unicycles", (name,))
    for name in (x for x in listed(settings.unseen or ()) if x not in truth.populations):
        raise ConfigError(unknown("population of herders", name, truth.populations), ("unseen",))
    if settings.hidden_goals and (truth.scenario.gathers or not truth.scenario.movable):
        problem = "needs a goal that is drawn or moves, and none that is Anywhere"
        raise ConfigError(problem, ("hidden_goals",))
