"""The order of a step, and of a reset. Simulators, tasks, envs and the evaluator all run these."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from swarmsim.engine import Phase, Stage, once, without_repeats
from swarmsim.populations.delays import delayed
from swarmsim.populations.groups import Group
from swarmsim.populations.presence import holding, idling
from swarmsim.populations.stages import after_move
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.sensors import for_episode
from swarmsim.sensing.settings import highest
from swarmsim.simulators.incidents import Incidents
from swarmsim.simulators.parts import Parts
from swarmsim.simulators.settings import Conditions
from swarmsim.state import State


class StepStages(NamedTuple):
    """What the parts of a simulator, a task and a policy do in a step. Each gives its share."""

    sensors: Sequence[Stage] = ()  # blur positions, and find lines of sight
    policy: Sequence[Stage] = ()  # choose the controls; an env's agent does so outside the step
    decode: Sequence[Stage] = ()  # turn an env's action into controls
    remember: Sequence[Stage] = ()  # note the state from which rewards and metrics count progress
    steer: Sequence[Stage] = ()  # before each substep: drive towards what the action chose
    physics: Sequence[Stage] = ()  # one substep: forces, integration, walls and obstacles
    track: Sequence[Stage] = ()  # after each substep: add up path lengths and efforts
    events: Sequence[Stage] = ()  # agents leave, join or freeze, and goals move
    score: Sequence[Stage] = ()  # measure the herd, test success, count the step and reward it
    messages: Sequence[Stage] = ()  # carry what the herders have said to their fellows
    log: Sequence[Stage] = ()
    waypoints: Sequence[Stage] = ()  # move on to the next leg, after the last one's reward
    observe: Sequence[Stage] = ()  # an env's observation, or the evaluator's totals

    def plus(self, other: "StepStages") -> "StepStages":
        return StepStages(*([*ours, *theirs] for ours, theirs in zip(self, other, strict=True)))


class ResetStages(NamedTuple):
    """What the parts do as episodes begin, in the worlds that are `restarting`."""

    place: Sequence[Stage]  # take the next seed; draw obstacles, starts and parameters
    initialise: Sequence[Stage]  # the rest of the world: populations' memory, legs, users' `reset`
    start: Sequence[Stage]  # counters, and the memory of rewards, observations and controllers
    measure: Sequence[Stage]  # the herd, and all else from which the first reward counts
    observe: Sequence[Stage] = ()


def step_phases(step: StepStages, substeps: int, reset: ResetStages | None = None) -> list[Phase]:
    """One step. Given a `reset`, it is only that in the worlds that are `restarting`.

    Those are placed anew once they have moved, and share the step's measuring and observing.
    """
    placing = [Phase("restart", [*reset.place, *reset.initialise])] if reset else []
    starting = [Phase("start", reset.start)] if reset else []
    return [
        Phase("sense", step.sensors),
        Phase("decide", step.policy),
        Phase("act", [*step.decode, *step.remember]),
        Phase("move", [*step.steer, *step.physics, *step.track], times=substeps),
        Phase("events", step.events),
        *placing,
        *without_repeats(
            Phase("judge", [*step.score, *step.messages, *step.log, *step.waypoints]),
            *starting,
            Phase("observe", step.observe),
        ),
    ]


def substep(
    parts: Parts, state: State, incidents: Incidents, settings: Conditions, sensed: Group
) -> list[Stage]:
    """The `physics`, which advance each world by dt under the forces from before anyone moves."""
    environment, integrator = parts.environment, parts.integrator
    forces = [stage for interaction in parts.interactions for stage in interaction.stages()]
    limits: list[Stage] = []
    for population in parts.populations:
        population.agents.dt = integrator.dt
        limits += after_move(population)
    action_delay = for_episode(settings, state, "action_delay")
    longest = math.ceil(highest(settings.action_delay))
    period, sending = integrator.step_duration, list[Stage]()
    timing = period, integrator.substeps, settings.latency * period
    for population, span in parts.herder_team.spans():
        sending += population.sending_stages(sensed, span.start, *timing)
    moving = [each for each in parts.populations if not each.prescribed]
    collisions = [environment.collisions(each) for each in moving]
    forces += [stage for each in collisions for stage in each.forces]
    move = [
        *(stage for each in collisions for stage in each.before),
        *integrator.stages(moving, forces),
        *limits,
        *(stage for each in collisions for stage in each.after),
    ]
    for population in moving:
        move = holding(population.agents, move)
    for agents in (each.agents for each in parts.herder_team.populations):
        if action_delay:
            move = delayed(agents, action_delay, longest, integrator.substeps, move)
    for agents in (each.agents for each in moving):
        if agents.frozen is not None or (agents.varies and action_delay):
            move = [idling(agents), *move]
    return [
        *parts.herder_team.dispatching(),
        *once(sending),
        state.clock.advancing(),
        *incidents.before,
        *move,
        *incidents.after,
        *environment.update_stages(),
    ]


def reset_phases(reset: ResetStages) -> list[Phase]:
    """The start of an episode. Where `place` finds no room, it runs again with another layout."""
    return [
        Phase("place", reset.place),
        Phase("initialise", reset.initialise),
        Phase("start", reset.start),
        Phase("measure", reset.measure),
        Phase("observe", reset.observe),
    ]


def deciding(senses: Measurements, stages: Sequence[Stage]) -> StepStages:
    """A policy's stages, with the sensors that it needs of its `senses` set apart."""
    sensors = [stage for stage in once(senses.looking) if stage in stages]
    return StepStages(sensors=sensors, policy=[stage for stage in stages if stage not in sensors])
