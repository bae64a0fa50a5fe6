"""The calls that lie between a robot's measurements and its commands."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from swarmsim.config.documents import Overrides
from swarmsim.deployment.ports import Ports, team_port
from swarmsim.deployment.runtime import Boxes, Deployed, Program, Rule
from swarmsim.deployment.sensors import alone, without_errors
from swarmsim.engine import Call, Stage, Vectors, are_calls, default_backend, zeros
from swarmsim.engine.phases import name_of
from swarmsim.errors import ConfigError, PolicyError, SwarmSimError
from swarmsim.evaluation.suites import Suite
from swarmsim.policies import Policy, load_policy
from swarmsim.policies.given import with_given
from swarmsim.populations.presence import idling
from swarmsim.simulators.phases import StepStages
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource

# The parts of a task's state that a controller keeps itself, and need not be told.
_OWN = {"seed", "tick", "key", "seeded", "branch", "team", "messages", "sensing"}


class Pipeline:
    """A policy in one world of a task, with the stages that a robot runs set apart."""

    def __init__(self, policy: Policy, config: TaskConfig, backend: str | None = None) -> None:
        if (backend or default_backend()) == "cuda":
            raise ConfigError("a controller runs on the cpu; use cpu or python", ("backend",))
        for name in _OWN & config.populations.keys():
            problem = "a controller keeps its own state under this name, so choose another"
            raise ConfigError(problem, ("populations", name))
        self.policy, self.task = policy, Task(config, backend=backend)
        task, state, simulator = self.task, self.task.state, self.task.simulator
        task.require_one_side()
        with config.locating_errors():
            task.require_herders("a deployed policy")
        world = [name for name in state.arrays if name.partition("/")[0] not in _OWN]
        earlier = {*state.initialisers, *state.starters} - _OWN
        try:
            self.acting = policy.stages(task)
        except SwarmSimError as error:
            raise PolicyError(
                f"policy {policy.name!r} does not fit {config.name}: {error}"
            ) from None
        starters = [*state.initialisers.items(), *state.starters.items()]
        starting = [stage for role, stages in starters if role not in earlier for stage in stages]
        # The policies of other populations, which run only in the simulator.
        _, self.opponents = with_given(task, self.acting)

        team, moving = simulator.herder_team, simulator.environment.update_stages()
        self.period = simulator.integrator.step_duration
        outputs = [zeros(*each.agents.u.shape) for each in team.populations]
        self.commands = team_port(team, [[out[..., 0]] for out in outputs])
        self.commanding = team.dispatching()
        for population, out in zip(team.populations, outputs, strict=True):
            if population.agents.frozen is not None:
                self.commanding.append(idling(population.agents))
            self.commanding += population.command_stages(Vectors(out), self.period)
        tick = [state.clock.advancing(), *(moving if are_calls(moving) else ())]
        self.between = {
            "advance": self.adapted(tick * simulator.integrator.substeps),
            # With no task's rules added, this phase only delivers messages and passes waypoints.
            "follow": self.adapted(simulator.stepper(StepStages()).split("judge")[1].stages),
        }
        self.start = self.adapted([state.clock.starting(), *starting, *self.acting.reset])
        self.decide = self.adapted([*self.acting.decide, *self.acting.drive, *self.commanding])
        self.calls = [*self.start, *self.decide, *chain(*self.between.values())]
        self.ports = Ports(task, [*self.start, *self.decide], world)
        state.clock.given[:] = state.restarting[:] = True

    def adapted(self, stages: Iterable[Stage]) -> list[Call]:
        """As they run on real measurements."""
        calls = []
        for stage in stages:
            if not isinstance(stage, Call):
                problem = f"{name_of(stage)} runs in Python, and only kernels can be deployed"
                advice = "use a heuristic, a plain network or a controller that is made of kernels"
                raise PolicyError(f"policy {self.policy.name!r}: {problem}; {advice}")
            calls.append(stage)
        assert self.task.senses.sensor
        return without_errors(calls, self.task.senses.sensor)

    def program(self, runner: Callable[[Sequence[Call]], Any]) -> Program:
        """With what the `runner` makes of each list of calls."""
        state, ports, messages = self.task.state, self.ports, self.task.senses.messages
        named = {id(leaf) for call in self.calls for leaf in call.leaves}
        arrays = [*state.arrays.values(), state.clock.given]
        herders = sorted({call.owner for call in self.decide if call.owner is not None})
        is_local = len(herders) == self.commands.shape[0]
        return Program(
            period=self.period,
            poses=ports.poses,
            velocities=ports.velocities,
            facts=ports.facts,
            commands=self.commands,
            seed=state.seed,
            state=tuple(array for array in arrays if id(array) in named),
            boxes=Boxes(*(vars(messages)[x][..., 0] for x in Boxes._fields)) if messages else None,
            team=Rule(runner(self.start), runner(self.decide)),
            alone=tuple(
                Rule(runner(alone(self.start, herder)), runner(alone(self.decide, herder)))
                for herder in (herders if is_local else ())
            ),
            **{name: runner(calls) for name, calls in self.between.items()},
        )


def deploy(
    policy: object,
    task: TaskSource,
    *,
    herder: int | None = None,
    overrides: Overrides | None = None,
    backend: str | None = None,
    trust: bool = False,
) -> Deployed:
    """The controller that `export` would write, compiled and in this process.

    Args:
        policy: Whatever `load_policy` takes, if it is made of kernels.
        task: A built-in task, a YAML file or a config.
        herder: The number of one robot, for a copy that runs on its own sightings.
        overrides: Changes to it, by dotted key.
        backend: "cpu", or "python" to debug.
        trust: Whether to load an SB3 `.zip`, which can run code.

    Returns:
        An object with `reset()`, `act(herders, targets)` and the `period` between two actions.
    """
    config = Suite(task, overrides).config
    pipeline = Pipeline(load_policy(policy, config, trust=trust), config, backend)
    return Deployed(pipeline.program(lambda x: pipeline.task.simulator.schedule(x).run), herder)
