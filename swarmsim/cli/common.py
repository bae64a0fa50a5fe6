"""Options and output that the commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import progress as bars
from rich.console import Console

from swarmsim.config.documents import parse_assignments
from swarmsim.config.yaml_io import parse_yaml
from swarmsim.engine.progress import progress_shown_by
from swarmsim.evaluation.metrics import METRICS
from swarmsim.evaluation.suites import Suite
from swarmsim.tasks import TaskConfig

if TYPE_CHECKING:
    from swarmsim.evaluation.evaluator import EvalResult

TaskArgument = Annotated[str, typer.Argument(help="A built-in task, a YAML file or a suite.")]
FileArgument = Annotated[str, typer.Argument(help="A YAML file.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a config key.")
]
POLICY_HELP = (
    "A name from `swarmsim list`, such as lama or pretrained, a run folder, a saved policy, "
    "module:Class, or a block such as '{type: lama, alpha: 8}'."
)
PolicyOption = Annotated[str, typer.Option(help=POLICY_HELP)]
Trust = Annotated[bool, typer.Option("--trust", help="Allow an SB3 .zip, which is a pickle.")]
Threads = Annotated[int, typer.Option(min=1, help="Threads for the simulator.")]
BackendOption = Annotated[str, typer.Option("--backend", help="cpu, cuda, or python to debug.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes; one a core or GPU.")]
RayAddress = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a Ray cluster.")]
TableStyle = Annotated[str, typer.Option("--format", help="markdown, latex or text.")]
NewFolder = Annotated[Path | None, typer.Option(help="A new folder for the results.")]


def load_config(task: str, assignments: list[str] | None) -> TaskConfig:
    return Suite(task, parse_assignments(assignments or [])).config


def parse_policy(text: str) -> object:
    return parse_yaml(text, "--policy") if text.startswith("{") else text


def note(message: str) -> None:
    """Standard output is kept for results."""
    typer.echo(message, err=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Gives a function of the work done, the total and perhaps the latest evaluation."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=20),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, redirect_stdout=False, transient=True) as bar:
        line = bar.add_task(title, total=None)
        reported = None

        def show_compiling(text: str) -> None:
            bar.update(line, description=text or title, refresh=True)

        def update(done: int, total: int, latest: "EvalResult | None" = None) -> None:
            nonlocal reported
            bar.update(line, completed=done, total=total)
            if latest is not None and latest.step != reported:
                shown = (
                    f"{METRICS[name].label} {METRICS[name].show(latest.summary[name])}"
                    for name in ("success_rate", "settling_steps", "fraction_captured", "return")
                )
                console.out(f"{latest.step:>12,} steps: {', '.join(shown)}", highlight=False)
                reported = latest.step
            elif not console.is_terminal and latest is None and 10 * done // total != reported:
                console.out(f"{title}: {done:,} of {total:,}", highlight=False)
                reported = 10 * done // total

        with progress_shown_by(show_compiling):
            yield update
