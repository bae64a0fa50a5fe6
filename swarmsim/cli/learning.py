"""Commands that train."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from swarmsim.cli.common import (
    Assignments,
    BackendOption,
    NewFolder,
    PolicyOption,
    TaskArgument,
    Trust,
    load_config,
    note,
    parse_policy,
    progress_bar,
)
from swarmsim.config import formats
from swarmsim.config.documents import Document, parse_assignments
from swarmsim.engine import using_backend
from swarmsim.evaluation import evaluate, record_video
from swarmsim.policies import load_policy
from swarmsim.support.folders import check_free, numbered_folder
from swarmsim.tasks.config import TaskSource

DEMO_TASK = "Gather-v0"
DEMO_STEPS = 3_000_000
DEMO_EPISODES = 200
DEMO_RIVAL = "assign"  # the best heuristic on that task
# These changes to the task's recipe suit a run of a second or two.
SPRINT = {"training.shaping": {"station": 0.15, "together": 0.1}, "training.PPO.gamma": 0.97}


def train(
    task: TaskArgument,
    out: Annotated[Path, typer.Option(help="A new folder for the run.")],
    seed: Annotated[int | None, typer.Option(min=0, help="0, or that of a resumed run.")] = None,
    steps: Annotated[float | None, typer.Option(metavar="N", help="Herder-steps.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint.")
    ] = False,
    threads: Annotated[
        int | None, typer.Option(min=1, help="By default the cores, up to 4.")
    ] = None,
    backend: BackendOption = "cpu",
    assignments: Assignments = None,
) -> None:
    """Train a policy by the task's recipe."""
    overrides = parse_assignments(assignments or [])
    with using_backend(backend):
        _train(task, overrides, out, resume, seed=seed, steps=steps, threads=threads)
    kept = (x for x in assignments or [] if not x.startswith("training"))
    scoring = [task, "--policy", str(out), *(word for x in kept for word in ("--set", x))]
    note(f"Wrote {out}. Score it with: swarmsim evaluate {shlex.join(scoring)}")


def _train(
    task: TaskSource, overrides: dict[str, object], out: Path, resume: bool, **options: Any
) -> None:
    if not resume:
        check_free(out, "choose another, or go on with --resume")
    from swarmsim.training import trainer

    with progress_bar("training") as progress:
        trainer.train(task, out, overrides=overrides, resume=resume, progress=progress, **options)


def collect(
    task: TaskArgument,
    out: Annotated[Path, typer.Option(help="A new folder for the data set.")],
    policy: PolicyOption = "heuristic",
    episodes: Annotated[int, typer.Option(min=1)] = 100,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    per_herder: Annotated[
        bool, typer.Option("--per-herder", help="Keep each herder's part as an episode.")
    ] = False,
    trust: Trust = False,
    assignments: Assignments = None,
) -> None:
    """Write a policy's episodes as a Minari data set."""
    from swarmsim.experiments import datasets

    config = load_config(task, assignments)
    actor = load_policy(parse_policy(policy), config, trust=trust)
    with progress_bar("collecting") as progress:
        data = datasets.collect(
            actor, config, episodes, out, seed=seed, per_herder=per_herder, progress=progress
        )
    note(f"Wrote {data.total_episodes:,} episodes, of {data.total_steps:,} steps, to {out}.")


def demo(
    out: NewFolder = None,
    steps: Annotated[float, typer.Option(metavar="N", help="Herder-steps.")] = DEMO_STEPS,
) -> None:
    """Train two herders for a few seconds, and score and film them beside the best heuristic."""
    from swarmsim.evaluation.figures import learning_curve
    from swarmsim.renderers.plots import save_figure

    resume = out is None  # a numbered folder is ours already
    out = out or numbered_folder("runs", "demo")
    note(f"Training on {DEMO_TASK}. The first run also compiles the kernels.")
    # Most is learned early, and the recipe's own validation would take longer than the training.
    halvings = [int(steps) >> times for times in range(1, 8)]
    brief: Document = {"also_at": [0, *halvings], "every": max(1, int(steps)), "episodes": 64}
    _train(DEMO_TASK, SPRINT | {"training.validation": brief}, out, resume, seed=0, steps=steps)
    history = formats.HISTORY.read(out / "history.json")["evaluations"]
    rival = evaluate(DEMO_RIVAL, DEMO_TASK, brief["episodes"], split="validation").summary
    curve = save_figure(learning_curve(history, **{DEMO_RIVAL: rival}), out / "learning-curve.png")
    learned = load_policy(out)
    learned.name = "learned"
    result = evaluate([DEMO_RIVAL, learned, "random"], DEMO_TASK, DEMO_EPISODES)
    result.save(out)
    typer.echo(str(result))
    pair, seed = [learned, DEMO_RIVAL], result.episodes[0]["seed"]
    video = record_video(pair, DEMO_TASK, out / "demo.mp4", seed=seed, every=2, fps=30)
    typer.echo(f"The video is {video}, and the learning curve {curve}.")
