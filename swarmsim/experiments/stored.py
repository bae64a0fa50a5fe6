"""The results in a folder: what was run, and the main table."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from swarmsim.config import formats
from swarmsim.config.migrations import Content
from swarmsim.errors import ConfigError, unknown
from swarmsim.evaluation.markup import as_latex, as_markdown
from swarmsim.evaluation.tables import Table, as_text, main_table, readable, summary_table
from swarmsim.experiments.benchmark.entries import entry_file, leaderboard_tables, read_entries
from swarmsim.experiments.benchmark.protocol import Protocol
from swarmsim.experiments.fit_figures import fit_tables
from swarmsim.experiments.named_tests import results_table
from swarmsim.experiments.scores import Scores
from swarmsim.experiments.sweep_seeds import sweep_scores
from swarmsim.experiments.sweeps import sweep_table
from swarmsim.support.files import reading

STYLES = {"markdown": as_markdown, "latex": as_latex, "text": as_text}


def _evaluation(content: Content) -> tuple[str, Table]:
    names = ", ".join(each["policy"] for each in content["results"])
    episodes = f"{len(content['results'][0]['episodes']):,} {content['split']} episodes"
    return f"Scores of {names} on the same {episodes} of {content['task']}.", main_table(content)


def _training(content: Content) -> tuple[str, Table]:
    history = content["evaluations"]
    rows = (([f"{entry['step']:,}"], entry["summary"]) for entry in history)
    best = max(entry["step"] for entry in history if entry["is_best"])
    about = (
        f"Training for {history[-1]['step']:,} steps, with each checkpoint scored on "
        f"{len(history[0]['rewards']):,} validation episodes. The best is that of step {best:,}."
    )
    return about, summary_table("Validation episodes, with 95% intervals", ["step"], rows)


def _test(content: Content) -> tuple[str, Table]:
    settings = content["settings"]
    episodes = f"{settings['episodes']:,} {settings['split']} episodes"
    about = f"The test {content['test']} on {content['task']}, with {episodes} for each row."
    return about, results_table(content)


def _sweep(content: Content) -> tuple[str, Table]:
    done = [row for row in content["rows"] if "summary" in row]
    about = f"A sweep of {content['task']} over {', '.join(map(readable, content['columns']))}. "
    about += f"{len(done):,} of its {content['trials']:,} trials are done"
    about += f", with {done[0]['episodes']:,} episodes each." if done else "."
    if len({row["labels"]["seed"] for row in done}) > 1:
        shared = len({row["episode_seed"] for row in done}) == 1
        about += " All met the same episodes." if shared else " Each seed met other episodes."
    return about, sweep_table(content)


def _fit(content: Content) -> tuple[str, Table]:
    about = f"A fit of {len(content['parameters'])} parameters to recorded tracks."
    return about, fit_tables(content)[0]


# A folder that holds several of these is known by the first.
SUMMARIES: dict[str, tuple[formats.Format, Callable[[Content], tuple[str, Table]]]] = {
    "evaluation.json": (formats.EVALUATION, _evaluation),
    "sweep.json": (formats.SWEEP, _sweep),
    "test.json": (formats.NAMED_TEST, _test),
    "fit.json": (formats.FIT, _fit),
    "history.json": (formats.HISTORY, _training),
}


def summaries(folder: Path) -> Iterator[tuple[str, Table]]:
    for name, (format, summarise) in SUMMARIES.items():
        if (path := folder / name).exists():
            with reading(path):
                summary = summarise(format.read(path))
            yield summary


def table(folder: str | Path, format: str = "markdown") -> str:
    """The main table of some stored results.

    Args:
        folder: That of an evaluation, a sweep, a named test, a fit or a training run.
        format: `markdown`, `latex` or `text`.
    """
    style = _style(format)
    for _, main in summaries(Path(folder)):
        return style(main)
    raise ConfigError(f"{folder} holds no results: none of {', '.join(SUMMARIES)}")


def _style(format: str) -> Callable[[Table], str]:
    if format not in STYLES:
        raise ConfigError(unknown("format", format, STYLES))
    return STYLES[format]


def leaderboard(
    entries: Iterable[str | Path], format: str = "markdown", benchmark: str | Path | None = None
) -> str:
    """The tables of some entries: their scores, and their success on each task.

    Args:
        entries: Their folders.
        format: `markdown`, `latex` or `text`.
        benchmark: The file of their benchmark, unless that is the open one.
    """
    return "\n".join(map(_style(format), leaderboard_tables(entries, Protocol.read(benchmark))))


def load_scores(*folders: str | Path) -> Scores:
    """The scores in the `folders` of a sweep, or of a benchmark's entries, by method and task."""
    if len(folders) == 1 and not entry_file(folder := Path(folders[0])):
        with reading(path := folder / "sweep.json"):
            return sweep_scores(formats.SWEEP.read(path), folder)
    return Scores(run for entry in read_entries(folders) for run in entry.runs())
