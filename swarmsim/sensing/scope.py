"""The names by which a component's kernels ask for measurements."""

from functools import partial

from swarmsim.config.component import Component
from swarmsim.sensing.measurements import Measurements
from swarmsim.state.own_kernels import has_users_kernels


def kernel_scope(senses: Measurements, component: Component, **more: object) -> dict[str, object]:
    """What a component's kernels may name. A user's find NaN for a target that nobody sees."""
    component.fit(senses.scenario.units)
    if senses.hides and has_users_kernels(component):
        senses = senses.masked
    return {
        "herders": senses.herders,
        "targets": senses.targets,
        "goal": senses.goal,
        "space": senses.space,
        "obstacles": senses.obstacles,
        "herd": senses.herd,
        "sight": senses.sight,
        "forfeited": senses.forfeited,
        # These are made only if a kernel names them.
        "gaps": partial(getattr, senses, "gaps"),
        "owners": partial(getattr, senses, "owners"),
        "nearest_terrain": partial(getattr, senses, "nearest_terrain"),
        "messages": partial(senses.required_messages),
        "claims": partial(senses.claims, 1, getattr(component, "distance_weight", 0) or 0.0),
        "routes": partial(senses.routes, getattr(component, "clearance", senses.scenario.length)),
        **more,
    }
