"""One self-contained HTML page for whatever results a folder holds."""

import base64
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import jinja2

from swarmsim.config.yaml_io import read_yaml, to_yaml
from swarmsim.errors import ConfigError
from swarmsim.evaluation.episodes import Episodes
from swarmsim.evaluation.figures import learning_curve, success_against_time
from swarmsim.evaluation.metrics import marked
from swarmsim.evaluation.statistics import unknown
from swarmsim.evaluation.tables import Table, evaluation_tables, summary_table
from swarmsim.experiments.fit_figures import fit_tables, paths_figure
from swarmsim.experiments.named_tests import results_figure, results_table
from swarmsim.experiments.sweep_figures import sweep_figures
from swarmsim.experiments.sweeps import sweep_table
from swarmsim.loggers import load_run
from swarmsim.policies import load_policy
from swarmsim.renderers import Renderer, write_video
from swarmsim.renderers.plots import new_axes, plot_paths, save_figure
from swarmsim.state.scene import Scene
from swarmsim.state.seeds import evaluation_seeds
from swarmsim.support.files import read_json, reading, write_text
from swarmsim.tasks import Task, TaskConfig

_MOST_FRAMES = 500


@dataclass
class Page:
    """The parts of a report. Its figures and video also go to `figures/` as files."""

    folder: Path
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    video: str = ""
    config: str = ""

    def add_figure(self, name: str, figure: Any) -> None:
        save_figure(figure, self.folder / "figures" / f"{name}.pdf")
        self.figures[name] = _inlined(save_figure(figure, self.folder / "figures" / f"{name}.png"))

    def add_episode(self, scenes: Iterable[Scene], length: int, renderer: Renderer) -> None:
        kept = list(islice(scenes, 0, None, math.ceil(length / _MOST_FRAMES)))
        self.add_figure("trajectories", plot_paths(kept))
        path = write_video(map(renderer.draw, kept), self.folder / "figures" / "episode.mp4")
        self.video = _inlined(path)


def _inlined(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


def _mark_medians(entries: list[dict[str, Any]], horizon: int | None = None) -> None:
    for entry in entries:
        if "summary" in entry:
            entry["summary"] = marked(entry["summary"], horizon)


def _add_training(page: Page) -> None:
    history = read_json(page.folder / "history.json")["evaluations"]
    _mark_medians(history)
    rows = (([entry["step"]], entry["summary"]) for entry in history)
    page.tables.append(summary_table("Validation episodes, with 95% intervals", ["step"], rows))
    page.add_figure("learning-curve", learning_curve(history))
    if (page.folder / "config.yaml").exists():
        document = read_yaml(page.folder / "config.yaml")
        page.config = (page.folder / "config.yaml").read_text(encoding="utf-8")
        config = TaskConfig.load(document)
        episodes = Episodes(Task(config), load_policy(page.folder))
        seeds = evaluation_seeds(0, 1, "validation")
        length = sum(1 for _ in episodes.play(seeds))
        scenes = (episodes.task.simulator.scene() for _ in episodes.play(seeds))
        page.add_episode(scenes, length, config.renderer)


def _add_evaluation(page: Page) -> None:
    content = read_json(page.folder / "evaluation.json")
    _mark_medians(content["results"], content["config"]["task"]["horizon"])
    for difference, result in zip(content["differences"], content["results"][1:], strict=True):
        for name in difference["summary"]:
            pair = result["summary"][name], content["results"][0]["summary"][name]
            if any("value" in estimate.get("censored", ()) for estimate in pair):
                difference["summary"][name] = unknown()
    page.tables += evaluation_tables(content)
    page.add_figure("success-against-time", success_against_time(content))
    page.config = to_yaml(content["config"])


def _add_test(page: Page) -> None:
    content = read_json(page.folder / "test.json")
    _mark_medians(content["rows"])
    page.tables.append(results_table(content))
    page.add_figure("test", results_figure(content))
    page.config = to_yaml(content["config"])


def _add_sweep(page: Page) -> None:
    content = read_json(page.folder / "sweep.json")
    _mark_medians(content["rows"])
    page.tables.append(sweep_table(content))
    if failed := [[str(row["labels"]), row["error"]] for row in content["rows"] if "error" in row]:
        page.tables.append(Table("Failed trials", ["trial", "error"], failed))
    for name, figure in sweep_figures(content):
        page.add_figure(name, figure)


def _add_log(page: Page) -> None:
    run = load_run(page.folder)
    page.config = to_yaml(run.config)
    if (page.folder / "episode.json").exists():
        row = read_json(page.folder / "episode.json")
        cells = [[k, f"{v:.4g}" if isinstance(v, float) else str(v)] for k, v in row.items()]
        page.tables.append(Table("Episode", ["", "value"], cells[1:]))
    if run.metrics is not None:
        axes = new_axes("time", "fraction captured")
        for _, episode in islice(run.metrics.groupby("episode"), 20):
            axes.plot(episode["time"], episode["fraction_captured"])
        page.add_figure("fraction-captured", axes.figure)
    if length := sum(1 for _ in run.scenes()):
        page.add_episode(run.scenes(), length, run.renderer())


def _add_fit(page: Page) -> None:
    page.tables += fit_tables(read_json(page.folder / "fit.json"))
    page.add_figure("real-and-simulated", paths_figure(page.folder / "paths.npz"))
    page.config = (page.folder / "fitted.yaml").read_text(encoding="utf-8")


_SECTIONS = {
    "fit.json": _add_fit,
    "history.json": _add_training,
    "evaluation.json": _add_evaluation,
    "test.json": _add_test,
    "sweep.json": _add_sweep,
    "log.json": _add_log,
}


def write_report(folder: str | Path) -> Path:
    """Write report.html for a training run, a logged run, scores, a sweep or a fit."""
    page = Page(Path(folder))
    found = [name for name in _SECTIONS if (page.folder / name).exists()]
    if not found:
        raise ConfigError(f"{folder} holds no results: none of {', '.join(_SECTIONS)}")
    for name in found:
        with reading(page.folder / name):
            _SECTIONS[name](page)
    source = (Path(__file__).parent / "report.html").read_text(encoding="utf-8")
    html = jinja2.Template(source, autoescape=True).render(
        title=page.folder.resolve().name, page=page
    )
    write_text(page.folder / "report.html", html)
    return page.folder / "report.html"
