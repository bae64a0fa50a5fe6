"""A simulator as plain data, for loggers and renderers."""

from typing import TYPE_CHECKING, Any

from swarmsim.environments import ShepherdingEnvironment
from swarmsim.scene import Scene

if TYPE_CHECKING:
    from swarmsim.simulators.simulator import Simulator


def config_of(simulator: "Simulator") -> dict[str, Any]:
    """The components' parameters, laid out as in a config file."""
    interactions = {
        f"interaction{place}": each.replace(
            target=each.target_population.agents.name, source=each.source_population.agents.name
        ).to_config()
        for place, each in enumerate(simulator.interactions)
    }
    rules = {"herders": simulator.herders.agents.name, "targets": simulator.targets.agents.name}
    settings = simulator.settings.to_config()
    del settings["render_mode"]
    return {
        "integrator": simulator.integrator.to_config(),
        "environment": simulator.environment.to_config(),
        "populations": {name: each.to_config() for name, each in simulator.named.items()},
        "interactions": interactions,
        "task": rules | settings,
    }


def scene_of(simulator: "Simulator", world: int) -> Scene:
    environment, tick = simulator.environment, int(simulator.state.tick[world])
    extras: dict[str, Any] = {}
    if isinstance(environment, ShepherdingEnvironment):
        extras["goal"] = environment.goal_array[:2, 0, world].copy()
        extras["goal_radius"] = environment.goal_radius
    if environment.obstacle_array is not None:
        extras["obstacles"] = environment.obstacle_array[..., world].T.copy()
    if environment.boundary:
        extras["boundary"] = "periodic" if environment.period else "walls"
        extras["bounds"] = environment.boundary.low, environment.boundary.high
    return Scene(
        seed=int(simulator.state.seed[world]),
        step=tick // simulator.integrator.substeps,
        time=tick * simulator.integrator.dt,
        agents={name: each.agents.x[..., world].T.copy() for name, each in simulator.named.items()},
        herders=None if simulator.herders is simulator.targets else simulator.herders.agents.name,
        targets=simulator.targets.agents.name,
        reach=simulator.settings.sensing_radius,
        extent=simulator.extent,
        **extras,
    )
