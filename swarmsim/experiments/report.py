"""One self-contained HTML page for whatever results a folder holds."""

import base64
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from swarmsim.config import formats
from swarmsim.config.yaml_io import to_yaml
from swarmsim.errors import ConfigError
from swarmsim.evaluation.episodes import Episodes
from swarmsim.evaluation.figures import learning_curve, success_against_time
from swarmsim.evaluation.tables import Table, evaluation_tables
from swarmsim.experiments.drive_fits import drive_figure, drive_tables
from swarmsim.experiments.fit_figures import fit_tables, paths_figure
from swarmsim.experiments.named_tests import results_figure
from swarmsim.experiments.stored import summaries
from swarmsim.experiments.sweep_figures import learning_figures, sweep_figures
from swarmsim.experiments.sweep_seeds import seeds_tables, sweep_scores, trial_name
from swarmsim.loggers import load_run
from swarmsim.policies import load_policy
from swarmsim.renderers import Renderer, write_video
from swarmsim.renderers.plots import new_axes, plot_paths, save_figure
from swarmsim.renderers.scene import Scene
from swarmsim.state.seeds import evaluation_seeds
from swarmsim.support.files import (
    check_writable,
    reading,
    set_aside,
    write_text,
    writing,
)
from swarmsim.tasks import Task, TaskConfig
from swarmsim.training.run_folder import RunFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_FRAMES = 500
# The head of each of our reports has this.
_OUR_TITLE = " · swarmsim</title>".encode()


@dataclass
class Page:
    """The parts of a report. Its figures and video also go to `figures/` as files."""

    folder: Path
    # When the folder's last report was written, in nanoseconds. Its figures are no newer.
    last_report: int = 0
    # What was run, each with its main table. The other `tables` follow the figures.
    summaries: list[tuple[str, Table | None]] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    video: str = ""
    config: str = ""

    def make_room(self, name: str) -> Path:
        """The last report's files are replaced. Any other, or one edited since, is kept."""
        path = self.folder / name
        if path.exists() and path.stat().st_mtime_ns > self.last_report:
            set_aside(path)
        with writing(path):
            path.unlink(missing_ok=True)
        return path

    def add_figure(self, name: str, heading: str, figure: "Figure") -> None:
        save_figure(figure, self.make_room(f"figures/{name}.pdf"))
        image = save_figure(figure, self.make_room(f"figures/{name}.png"))
        self.figures[heading] = _inlined(image)

    def add_episode(self, scenes: Iterable[Scene], length: int, renderer: Renderer) -> None:
        kept = list(islice(scenes, 0, None, math.ceil(length / _MOST_FRAMES)))
        self.add_figure("trajectories", "The paths of one episode", plot_paths(kept))
        path = write_video(map(renderer.draw, kept), self.make_room("figures/episode.mp4"))
        self.video = _inlined(path)


def _when_written(report: Path) -> int:
    """0 unless it is one of ours."""
    if not report.exists():
        return 0
    with reading(report), report.open("rb") as file:
        return report.stat().st_mtime_ns if _OUR_TITLE in file.read(4096) else 0


def _inlined(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


def _add_training(page: Page) -> None:
    history = formats.HISTORY.read(page.folder / "history.json")["evaluations"]
    page.add_figure("learning-curve", "Validation scores during training", learning_curve(history))
    if shortfall := RunFolder(page.folder).shortfall():
        page.summaries.append((shortfall, None))
    if (page.folder / "config.yaml").exists():
        page.config = (page.folder / "config.yaml").read_text(encoding="utf-8")
        config = TaskConfig.load(page.folder / "config.yaml")
        episodes = Episodes(Task(config), load_policy(page.folder))
        seeds = evaluation_seeds(0, 1, "validation")
        length = sum(1 for _ in episodes.play(seeds))
        scenes = (episodes.task.simulator.scene() for _ in episodes.play(seeds))
        page.add_episode(scenes, length, config.renderer)


def _add_evaluation(page: Page) -> None:
    content = formats.EVALUATION.read(page.folder / "evaluation.json")
    page.tables += evaluation_tables(content)
    heading = "Episodes solved by each step"
    page.add_figure("success-against-time", heading, success_against_time(content))
    page.config = to_yaml(content["config"])


def _add_test(page: Page) -> None:
    content = formats.NAMED_TEST.read(page.folder / "test.json")
    page.add_figure("test", f"Scores by {content['axis']}", results_figure(content))
    page.config = to_yaml(content["config"])


def _add_sweep(page: Page) -> None:
    content = formats.SWEEP.read(page.folder / "sweep.json")
    if failed := [[trial_name(row), row["error"]] for row in content["rows"] if "error" in row]:
        page.tables.append(Table("Failed trials", ["trial", "error"], failed))
    for name, heading, figure in sweep_figures(content):
        page.add_figure(name, heading, figure)
    if tables := seeds_tables(content, page.folder):
        page.summaries.append(("The training runs that differ in their seed alone.", tables[0]))
        page.summaries += (("", table) for table in tables[1:])
        for name, heading, figure in learning_figures(sweep_scores(content, page.folder)):
            page.add_figure(name, heading, figure)
    if short := [[trial_name(x), x["shortfall"]] for x in content["rows"] if "shortfall" in x]:
        page.tables.append(Table("Runs that fell short", ["trial", "verdict"], short))


def _add_log(page: Page) -> None:
    run = load_run(page.folder)
    page.config = to_yaml(run.config)
    episode = None
    if (page.folder / "episode.json").exists():
        row = formats.EPISODES.read(page.folder / "episode.json")
        cells = [[k, f"{v:.4g}" if isinstance(v, float) else str(v)] for k, v in row.items()]
        episode = Table("Episode", ["", "value"], cells[1:])
    page.summaries.append((f"A logged run of {run.config.get('name', 'a simulator')}.", episode))
    if run.metrics is not None:
        axes = new_axes("time", "fraction captured")
        for _, rows in islice(run.metrics.groupby("episode"), 20):
            axes.plot(rows["time"], rows["fraction_captured"])
        page.add_figure("fraction-captured", "Targets in the goal over time", axes.figure)
    if length := sum(1 for _ in run.scenes()):
        page.add_episode(run.scenes(), length, run.renderer())


def _add_fit(page: Page) -> None:
    page.tables += fit_tables(formats.FIT.read(page.folder / "fit.json"))[1:]
    heading = "Real and simulated paths"
    page.add_figure("real-and-simulated", heading, paths_figure(page.folder / "paths.npz"))
    page.config = (page.folder / "fitted.yaml").read_text(encoding="utf-8")


def _add_drive_fit(page: Page) -> None:
    content = formats.DRIVE_FIT.read(page.folder / "drive.json")
    page.tables += drive_tables(content)
    page.add_figure("measured-and-fitted", "Measured and predicted moves", drive_figure(content))
    page.config = (page.folder / "fitted.yaml").read_text(encoding="utf-8")


_SECTIONS = {
    "drive.json": _add_drive_fit,
    "fit.json": _add_fit,
    "history.json": _add_training,
    "evaluation.json": _add_evaluation,
    "test.json": _add_test,
    "sweep.json": _add_sweep,
    "log.json": _add_log,
}


def write_report(folder: str | Path) -> Path:
    """Write report.html in the `folder` of a run, a log, scores, a test, a sweep or a fit."""
    report = Path(folder, "report.html")
    page = Page(Path(folder), _when_written(report))
    found = [name for name in _SECTIONS if (page.folder / name).exists()]
    if not found:
        raise ConfigError(f"{folder} holds no results: none of {', '.join(_SECTIONS)}")
    check_writable(report)
    page.summaries += summaries(page.folder)
    for name in found:
        with reading(page.folder / name):
            _SECTIONS[name](page)
    source = (Path(__file__).parent / "report.html").read_text(encoding="utf-8")
    html = jinja2.Template(source, autoescape=True).render(
        title=page.folder.resolve().name, page=page
    )
    write_text(page.make_room(report.name), html)
    return report
