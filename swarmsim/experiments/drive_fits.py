"""A fit of a robot's drive to its log: the changes to the task, and what is told of them."""

from typing import TYPE_CHECKING

import numpy as np

from swarmsim.config.documents import Document
from swarmsim.errors import ConfigError
from swarmsim.evaluation.tables import Table
from swarmsim.experiments.fit_figures import estimates_table
from swarmsim.populations import Unicycles
from swarmsim.populations.parameters import typical
from swarmsim.tasks import TaskConfig
from swarmsim.tracks.drive_fitting import IDEAL, STANDING, Plant, Windows, estimate_plant
from swarmsim.tracks.robot_logs import read_runs
from swarmsim.tracks.section import DriveFit, Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The default window is so many steps of the task.
_WINDOW = 30
# So many windows are kept for the figure.
_SHOWN = 900
_MODELS = {"fitted": "the fitted drive", "ideal": "an ideal drive", "standing": "standing still"}


def fit_drive(config: TaskConfig, log: object, seed: int) -> tuple[TaskConfig, Document]:
    """The task with the estimates in it, and the content of drive.json."""
    section, step = Fit.of(config), config.integrator.step_duration
    drive = section.drive or DriveFit()
    with config.locating_errors():
        name = drive.population_in(config)
    robot = config.populations[name]
    assert isinstance(robot, Unicycles)
    runs = read_runs(log, section.columns, drive)
    if drive.ids is not None:
        for missing in set(map(str, drive.ids)) - {str(run.agent) for run in runs}:
            raise ConfigError(f"the log has no robot {missing!r}", ("fit", "drive", "ids"))
        runs = [run for run in runs if str(run.agent) in map(str, drive.ids)]
    windows = Windows(runs, robot, drive.window or _WINDOW * step, section.columns.max_gap)
    plant, resampled = estimate_plant(windows, section.resamples, seed)

    changes: Document = {f"populations.{name}.lag": plant.lag}
    changes[f"populations.{name}.slip"] = max(plant.slip, 0.0)
    if name in config.scenario.herders:
        sensing = typical(config.task.sensing_delay)
        changes["task.action_delay"] = max(round(plant.delay / step - sensing), 0)
    estimates = {
        key: {
            "value": getattr(plant, key),
            "bounds": [getattr(each, key) for each in windows.bounds],
            "resampled": [getattr(each, key) for each in resampled],
        }
        for key in Plant._fields
    }
    models = {"fitted": plant, "ideal": IDEAL, "standing": STANDING}
    turns = {key: windows.predicted(models[key]) for key in ("ideal", "fitted")}
    content = {
        "task": config.name,
        "population": name,
        "window": windows.length,
        "windows": len(windows.first),
        "seed": seed,
        "parameters": estimates,
        "changes": changes,
        "errors": {key: windows.errors(each) for key, each in models.items()},
        "shown": {"times": windows.times[windows.first][:_SHOWN].tolist()}
        | {key: x[:_SHOWN].tolist() for key, x in {"measured": windows.changes, **turns}.items()},
    }
    return config.overridden(changes), content


def drive_tables(content: Document) -> list[Table]:
    rows = [[_MODELS[key], *(f"{x:.3g}" for x in pair)] for key, pair in content["errors"].items()]
    title = f"Errors after {content['windows']:,} windows of {content['window']:.3g}"
    about = f"The drive of the {content['population']}, and its spread over resampled stretches"
    errors = Table(title, ["", "position", "heading"], rows)
    return [errors, estimates_table(about, content["parameters"])]


def drive_figure(content: Document) -> "Figure":
    """The distance and the turn in each of the first windows: measured, ideal and fitted."""
    from matplotlib.figure import Figure

    figure, shown = Figure(figsize=(10, 5), layout="constrained"), content["shown"]
    distances, turns = figure.subplots(2, sharex=True)
    styles = {"measured": "k.", "ideal": "C1--", "fitted": "C0-"}
    for key, style in styles.items():
        x, y, turn = np.transpose(shown[key])
        distances.plot(shown["times"], np.hypot(x, y), style, markersize=2, label=key)
        turns.plot(shown["times"], turn, style, markersize=2)
    distances.set(ylabel="distance in a window")
    turns.set(ylabel="turn in a window (rad)", xlabel="the window's start")
    figure.legend(loc="outside upper center", ncols=3)
    return figure
