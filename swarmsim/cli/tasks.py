"""Commands that describe a task, or play one episode of it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from swarmsim.cli.common import (
    Assignments,
    BackendOption,
    NewFolder,
    PolicyOption,
    TaskArgument,
    Threads,
    Trust,
    load_config,
    note,
    parse_policy,
)
from swarmsim.config import formats
from swarmsim.config.component import Component
from swarmsim.config.documents import builtin_tasks, named_tasks, open_tasks
from swarmsim.config.yaml_io import to_yaml
from swarmsim.engine import using_backend
from swarmsim.envs.batch import Batch
from swarmsim.errors import PolicyError
from swarmsim.evaluation.tables import Table, as_text
from swarmsim.experiments.single_run import run_episode
from swarmsim.policies.loading import load_policy, policy_names
from swarmsim.simulators.phases import StepStages
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.feasibility import why_never_solved
from swarmsim.tasks.triviality import check_needs_herders
from swarmsim.tracks.section import Fit

Seed = Annotated[int, typer.Option(min=0, help="The episode's seed, as in an evaluation's row.")]
Split = Annotated[str, typer.Option(help="test, which has what is held out, or validation.")]
Steps = Annotated[
    bool,
    typer.Option("--steps", help="Print the phases and kernels of a step and a reset instead."),
]


def list_builtins() -> None:
    """List the built-in tasks, policies and components."""
    for title, names in ("Tasks", builtin_tasks()), ("Open tasks", open_tasks()):
        rows = [[name, TaskConfig.load(name).description or ""] for name in names]
        typer.echo(as_text(Table(title, ["name", "description"], rows)))
    typer.echo(f"Policies: {', '.join(policy_names())}\n")
    kinds = [
        [kind.__name__, ", ".join(kind.builtin_types())] for kind in Component.__subclasses__()
    ]
    typer.echo(as_text(Table("Components", ["kind", "types"], sorted(kinds))))


def check(task: TaskArgument, steps: Steps = False, assignments: Assignments = None) -> None:
    """Validate a config, and print it with every default filled in."""
    from swarmsim.experiments.named_tests import tests_of
    from swarmsim.experiments.trials import plan_trials, sweep_of
    from swarmsim.training.plan import Plan

    config = load_config(task, assignments)
    if steps:
        typer.echo(_schedules(config))
        return
    _check_episodes(config)
    if config.held_out:
        _check_episodes(config.for_split("test"))
    plan = Plan.of(config)
    resolved = config.resolved("logger") | {"training": plan.recipe.to_config()}
    if config.training != _inherited_training(config):
        from swarmsim.training.trainer import dry_run

        dry_run(plan)
    if config.tests is not None:
        resolved["tests"] = {}
        for name, test in tests_of(config).items():
            resolved["tests"][name] = test.to_config()
            with (
                config.locating_errors("tests", name),
                suppress(PolicyError),
            ):  # a run may be yet to come
                for case in test.cases():
                    config.overridden(case.overrides)
    if config.fit is not None:
        resolved["fit"] = Fit.of(config).to_config()
    if config.sweep is not None:
        note(f"The sweep has {len(plan_trials(config)):,} trials.")
        resolved["sweep"] = sweep_of(config).to_config()
    typer.echo(to_yaml(resolved), nl=False)


def _check_episodes(config: TaskConfig) -> None:
    built = Task(config)
    built.reset(built.state.everywhere, [0])
    if never := why_never_solved(config):
        with config.locating_errors():
            raise never
    check_needs_herders(built)
    load_policy("heuristic", config)
    if len(config.lineups) > 1 or config.cast():
        Batch(config, every_side=True)
    elif {"observation", "action"} & config.document.keys():
        built.encoding()


def _schedules(config: TaskConfig) -> str:
    with using_backend("python"):  # nothing is run, so nothing need be compiled
        env = Batch(config, every_side=True)
        task = Task(config)
        task = task.seen_by(task.sides[0])
        heuristic = load_policy("heuristic", config).stages(task)
        steered = task.stepper(heuristic.decide, StepStages(steer=heuristic.drive))
    schedules = {
        "A step of an env": env.stepping,
        f"A step under the heuristic, {config.task.heuristic_name}": steered,
        "A reset of an env": env.restarting(),
    }
    return "\n\n".join(f"# {title}\n{schedule}" for title, schedule in schedules.items())


def _inherited_training(config: TaskConfig) -> object:
    """A built-in recipe needs no dry run, which would load torch."""
    return (
        TaskConfig.load(config.pretrained).training if config.pretrained in named_tasks() else None
    )


def schema() -> None:
    """Print a JSON Schema of config files, for your editor."""
    from swarmsim.experiments.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=1))


def run(
    task: TaskArgument,
    policy: PolicyOption = "heuristic",
    seed: Seed = 0,
    split: Split = "test",
    out: NewFolder = None,
    video: Annotated[Path | None, typer.Option(help="An MP4 or GIF to write.")] = None,
    window: Annotated[bool, typer.Option("--window", help="Watch it in a window.")] = False,
    threads: Threads = 1,
    backend: BackendOption = "cpu",
    trust: Trust = False,
    assignments: Assignments = None,
) -> None:
    """Play one episode, and print its metrics as JSON."""
    config = load_config(task, assignments).for_split(split)
    loaded = load_policy(parse_policy(policy), config, trust=trust)
    with using_backend(backend):
        row = run_episode(
            config, loaded, seed, out=out, video=video, window=window, threads=threads
        )
    typer.echo(json.dumps(formats.EPISODES.stamped(row), indent=1))


def play(
    task: TaskArgument,
    policy: PolicyOption = "heuristic",
    seed: Seed = 0,
    split: Split = "test",
    trust: Trust = False,
    assignments: Assignments = None,
) -> None:
    """Steer a herder yourself, beside a policy that plays the same episode."""
    from swarmsim.experiments.play import HELP, Game

    config = load_config(task, assignments).for_split(split)
    helper, rival = (load_policy(parse_policy(policy), config, trust=trust) for _ in range(2))
    game = Game(config, helper, rival, seed)
    note(HELP)
    game.run()
