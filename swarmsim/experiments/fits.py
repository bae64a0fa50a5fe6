"""`fit` and `compare`: a model against recorded tracks, and the files that tell of it."""

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.config.yaml_io import to_yaml
from swarmsim.errors import ConfigError
from swarmsim.experiments.report import write_report
from swarmsim.policies.archives import write_archive
from swarmsim.support.checks import allowed_cpus
from swarmsim.support.files import write_json, write_text
from swarmsim.support.folders import check_free, claim_folder, locked
from swarmsim.tasks import TaskConfig
from swarmsim.tasks.config import TaskSource
from swarmsim.tracks import Tracks, load_tracks
from swarmsim.tracks.fitting import estimate, scored
from swarmsim.tracks.replays import Setting
from swarmsim.tracks.scoring import Scorer, Sums
from swarmsim.tracks.section import Fit
from swarmsim.training.recipe import Recipe

_SHOWN_EPISODES = 6


def _setting(
    task: TaskSource, tracks: Tracks | str | Path, overrides: Mapping[str, Any] | None, seed: int
) -> Setting:
    config = TaskConfig.load(task, overrides)
    section = Fit.of(config)
    if not isinstance(tracks, Tracks):
        tracks = load_tracks(
            tracks, **({} if Path(tracks).is_dir() else section.columns.to_config())
        )
    return Setting(config, section, tracks, section.cast(config, tracks), seed, allowed_cpus())


def _plain(means: dict[str, Any]) -> dict[str, Any]:
    numbers = {name: float(x) if np.isfinite(x) else None for name, x in means.items()}
    return numbers | {"windows": int(means["windows"])}


def _scores(sums: Sums, tracks: Tracks) -> dict[str, Any]:
    rows = (
        _plain(Sums(*(each[n : n + 1] for each in sums)).means())
        for n in range(len(tracks.episodes))
    )
    episodes = [{"episode": label, **row} for label, row in zip(tracks.episodes, rows, strict=True)]
    return _plain(sums.means()) | {"episodes": episodes}


def compare(
    task: TaskSource,
    tracks: Tracks | str | Path,
    *,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Score a model's predictions of some tracks, beside standing still and constant velocity."""
    setting = _setting(task, tracks, overrides, seed)
    with setting.config.locating_errors():
        scores = _scores(scored(setting, {}), setting.tracks)
    return {"task": setting.config.name, "window": setting.fit.window, **scores}


def fit(
    task: TaskSource,
    tracks: Tracks | str | Path,
    out: str | Path,
    *,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Estimate the parameters that the config's `fit` section names, and return fit.json's content.

    The new folder `out` also gets fitted.yaml and report.html.
    """
    setting, out = _setting(task, tracks, overrides, seed), Path(out)
    check_free(out)
    with setting.config.locating_errors():
        if not setting.fit.parameters:
            raise ConfigError("name at least one, with its bounds", ("fit", "parameters"))
        found = estimate(setting, progress)
    config = setting.config.overridden(found.values)
    estimates = {
        key: {
            "value": value,
            "bounds": setting.fit.parameters[key],
            "resampled": found.resampled[key],
        }
        for key, value in found.values.items()
    }
    content = {
        "task": config.name,
        "window": setting.fit.window,
        "seed": seed,
        "parameters": estimates,
    }
    content["fitted"] = _scores(found.fitted, setting.tracks)
    content["left_out"] = found.left_out and _scores(found.left_out, setting.tracks)
    sections = {"training": Recipe.of(config).to_config(), "fit": setting.fit.to_config()}
    with locked(claim_folder(out)):
        document = config.resolved() | sections
        write_text(out / "fitted.yaml", to_yaml(document))
        write_json(out / "fit.json", content)
        _save_paths(setting._replace(config=config), out / "paths.npz")
        write_report(out)
    return content


def _save_paths(setting: Setting, path: Path) -> None:
    """Real and simulated tracks of a few episodes, spread evenly, for the report."""
    with closing(Scorer(setting, range(len(setting.episodes)))) as scorer:
        wholes, labels = scorer.wholes, list(setting.tracks.episodes)
        shown = np.unique(np.linspace(0, len(wholes) - 1, _SHOWN_EPISODES).round().astype(int))
        simulated = np.array([scorer.replays.positions()[0, shown] for _ in scorer.replays.play()])
    herders = [agent for name in setting.config.site.herders for agent in setting.ids[name]]
    arrays = {}
    for n, stretch in enumerate(wholes[place] for place in shown):
        arrays[f"simulated_{n}"], arrays[f"real_{n}"] = (
            simulated[: stretch.steps + 1, n],
            scorer.real_paths(stretch),
        )
        arrays[f"herders_{n}"] = scorer.real_paths(stretch, herders)
    write_archive(path, {"episodes": [labels[wholes[place].episode] for place in shown]}, arrays)
