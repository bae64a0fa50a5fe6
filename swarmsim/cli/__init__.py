"""The `swarmsim` command."""

import sys
import warnings

import typer

from swarmsim.cli import benchmark, fitting, learning, maps, robots, scoring, tasks, tuning
from swarmsim.cli.common import note
from swarmsim.errors import SwarmSimError
from swarmsim.support.stack import on_a_large_stack

app = typer.Typer(
    help="Simulate, train and score herders that steer targets into a goal.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(learning.demo)
app.command("list")(tasks.list_builtins)
for _command in (
    tasks.check,
    tasks.run,
    learning.train,
    learning.collect,
    scoring.evaluate,
    tuning.tune,
    tuning.evolve,
    scoring.suite,
    scoring.test,
    scoring.sweep,
    benchmark.benchmark,
    benchmark.verify,
    benchmark.leaderboard,
    scoring.report,
    scoring.table,
    fitting.fit,
    fitting.compare,
    robots.export,
    tasks.play,
    tasks.schema,
):
    app.command()(_command)
app.command("map")(maps.draw_map)


def _show_warning(message: object, *_: object, **__: object) -> None:
    note(f"warning: {message}")


@on_a_large_stack
def main(arguments: list[str] | None = None) -> None:
    """A user's mistake, or the system's refusal, exits with status 2 and no traceback."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(arguments, prog_name="swarmsim")
    except (SwarmSimError, MemoryError, OSError) as error:
        note(f"error: {str(error) or 'out of memory'}")
        sys.exit(2)
