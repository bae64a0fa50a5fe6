"""`fit` and `compare`: a model against recorded tracks, and the files that tell of it."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.config import formats
from swarmsim.config.documents import Document, Overrides, resolve_path
from swarmsim.config.yaml_io import to_yaml
from swarmsim.errors import ConfigError
from swarmsim.experiments.drive_fits import fit_drive
from swarmsim.experiments.report import write_report
from swarmsim.policies.archives import write_archive
from swarmsim.support.files import write_text
from swarmsim.support.folders import MARKER, check_free, claim_folder, locked
from swarmsim.support.limits import allowed_cpus
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource
from swarmsim.tracks import Tracks, load_tracks
from swarmsim.tracks.fitting import Estimates, estimate, scored
from swarmsim.tracks.logs import is_log
from swarmsim.tracks.replays import FitInputs
from swarmsim.tracks.scoring import Scorer, Sums
from swarmsim.tracks.section import Fit
from swarmsim.training.plan import Plan
from swarmsim.training.recipe import Recipe

_SHOWN_EPISODES = 6


def tracks_for(config: TaskConfig, tracks: Any) -> Tracks:
    """Whatever `load_tracks` takes, read as the `fit` section says. A log needs no keywords."""
    if isinstance(tracks, Tracks):
        return tracks
    from_log = isinstance(tracks, str | Path) and is_log(resolve_path(tracks))
    return load_tracks(tracks, **({} if from_log else Fit.of(config).columns.given))


def _inputs(task: TaskSource, tracks: Any, overrides: Overrides | None, seed: int) -> FitInputs:
    """The tracks are moved onto the task's ground."""
    config = TaskConfig.load(task, overrides)
    section, environment = Fit.of(config), config.environment
    if section.drive:
        with config.locating_errors("fit", "drive"):
            raise ConfigError("is for `fit`, whose report sets the drive beside its log")
    section.check_window(config)
    tracks = tracks_for(config, tracks).about(environment.origin)
    ids = section.cast(config, tracks)
    section.check_suits(config, tracks, [agent for own in ids.values() for agent in own])
    episodes = {x: replace(each, period=environment.period) for x, each in tracks.episodes.items()}
    tracks = tracks.with_episodes(episodes)
    return FitInputs(config, section, tracks, list(episodes.values()), ids, seed, allowed_cpus())


def _plain(means: dict[str, Any]) -> Document:
    numbers = {name: float(x) if np.isfinite(x) else None for name, x in means.items()}
    return numbers | {"windows": int(means["windows"])}


def _scores(sums: Sums, tracks: Tracks) -> Document:
    rows = (
        _plain(Sums(*(each[n : n + 1] for each in sums)).means())
        for n in range(len(tracks.episodes))
    )
    episodes = [{"episode": label, **row} for label, row in zip(tracks.episodes, rows, strict=True)]
    return _plain(sums.means()) | {"episodes": episodes}


def compare(
    task: TaskSource,
    tracks: Any,
    *,
    overrides: Overrides | None = None,
    seed: int = 0,
) -> Document:
    """Score a model's predictions of some tracks, beside standing still and constant velocity.

    Args:
        task: The model: a YAML file, a dict or a `TaskConfig`, with a `fit` section.
        tracks: `Tracks`, or whatever `load_tracks` takes, read as the `fit` section says.
        overrides: Changes to the config, by dotted keys.
        seed: Of the model's noise.

    Returns:
        The errors in the tracks' unit of length, in all and for each of the `episodes`.
    """
    inputs = _inputs(task, tracks, overrides, seed)
    with inputs.config.locating_errors():
        scores = _scores(scored(inputs, {}), inputs.tracks)
    return {"task": inputs.config.name, "window": inputs.fit.window, **scores}


def fit(
    task: TaskSource,
    tracks: Any,
    out: str | Path,
    *,
    overrides: Overrides | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Document:
    """Estimate the parameters that a config's `fit` section names, and return fit.json's content.

    The estimates are written as soon as they are known, so a fit that is stopped later keeps them.
    Given a robot's log, it fits that robot's drive instead, and returns drive.json's content.

    Args:
        task: The model: a YAML file, a dict or a `TaskConfig`, with a `fit` section.
        tracks: `Tracks`, or whatever `load_tracks` takes, read as the `fit` section says.
        out: A new folder, for fit.json, fitted.yaml and report.html.
        overrides: Changes to the config, by dotted keys.
        seed: Of the model's noise and the search.
        progress: Is called with the generations done and the total.
    """
    check_free(out := Path(out))
    config = TaskConfig.load(task, overrides)
    if Fit.of(config).is_of_drive(config):
        return _fit_drive(config, tracks, out, seed)
    inputs = _inputs(config, tracks, None, seed)
    with inputs.config.locating_errors():
        if not inputs.fit.parameters:
            raise ConfigError("name at least one, with its bounds", ("fit", "parameters"))
        Task(inputs.config)  # fitted.yaml must be a task that can be run
        recipe = Plan.of(inputs.config).recipe
        to_yaml(_document(config, inputs.fit, recipe))  # this must fail before the search
    with _held(out), inputs.config.locating_errors():
        for found in estimate(inputs, progress):
            formats.FIT.write(out / "fit.json", content := _content(inputs, found))
            fitted = inputs._replace(config=inputs.config.overridden(found.values))
            # A recipe follows the task's scales. If none suits the new ones, the first will do.
            with suppress(ConfigError):
                recipe = Plan.of(fitted.config).recipe
            write_text(out / "fitted.yaml", to_yaml(_document(fitted.config, inputs.fit, recipe)))
            _save_paths(fitted, out / "paths.npz")
        write_report(out)
    return content


def _fit_drive(config: TaskConfig, log: object, out: Path, seed: int) -> Document:
    fitted, content = fit_drive(config, log, seed)
    with _held(out):
        formats.DRIVE_FIT.write(out / "drive.json", content)
        document = _document(fitted, Fit.of(config), Plan.of(fitted).recipe)
        write_text(out / "fitted.yaml", to_yaml(document))
        write_report(out)
    return content


@contextmanager
def _held(out: Path) -> Iterator[None]:
    """A fit that ends with no estimate gives its folder back, so that it can be run again."""
    is_new = not out.exists()
    claim_folder(out)
    try:
        with locked(out):
            yield
    finally:
        with suppress(OSError):
            if all(path.name.startswith(".") for path in out.iterdir()):
                for name in MARKER, ".lock":
                    (out / name).unlink(missing_ok=True)
                if is_new:
                    out.rmdir()


def _document(config: TaskConfig, section: Fit, recipe: Recipe) -> Document:
    return config.resolved() | {"training": recipe.to_config(), "fit": section.to_config()}


def _content(inputs: FitInputs, found: Estimates) -> Document:
    estimates = {
        key: {
            "value": value,
            "bounds": inputs.fit.parameters[key],
            "resampled": found.resampled[key],
        }
        for key, value in found.values.items()
    }
    return {
        "task": inputs.config.name,
        "window": inputs.fit.window,
        "seed": inputs.seed,
        "complete": found.complete,
        "parameters": estimates,
        "fitted": _scores(found.fitted, inputs.tracks),
        "left_out": found.left_out and _scores(found.left_out, inputs.tracks),
    }


def _save_paths(inputs: FitInputs, path: Path) -> None:
    """Real and simulated tracks of a few episodes, spread evenly, for the report."""
    with closing(Scorer(inputs, range(len(inputs.episodes)))) as scorer:
        wholes, labels = scorer.wholes, list(inputs.tracks.episodes)
        shown = np.unique(np.linspace(0, len(wholes) - 1, _SHOWN_EPISODES).round().astype(int))
        simulated = np.array([scorer.replays.positions()[0, shown] for _ in scorer.replays.play()])
    herders = [agent for name in inputs.config.scenario.herders for agent in inputs.ids[name]]
    arrays = {}
    for n, stretch in enumerate(wholes[place] for place in shown):
        arrays[f"simulated_{n}"] = simulated[: stretch.steps + 1, n]
        arrays[f"real_{n}"] = scorer.real_paths(stretch)
        arrays[f"herders_{n}"] = scorer.real_paths(stretch, herders)
    about = {"episodes": [labels[wholes[place].episode] for place in shown]}
    write_archive(path, formats.FIT_PATHS, about, arrays)
