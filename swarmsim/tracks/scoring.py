"""How far a model's targets end from the recorded ones, and how closely they keep together."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.tasks import FlockCohesion
from swarmsim.tracks.measuring import measured
from swarmsim.tracks.replays import Replays, Setting, Stretch
from swarmsim.tracks.tracks import Episode


class Sums(NamedTuple):
    """By episode, on the last axis. Errors are summed over windows, and cohesions over steps."""

    windows: Array
    error: Array
    standing_error: Array
    constant_velocity_error: Array
    steps: Array
    cohesion: Array
    real_cohesion: Array

    def means(self, weights: Any = 1) -> dict[str, Any]:
        """With each episode counted so many times."""
        totals = Sums(*((each * weights).sum(axis=-1) for each in self))
        with np.errstate(all="ignore"):
            errors = {name: getattr(totals, name) / totals.windows for name in self._fields[1:4]}
            cohesions = {name: getattr(totals, name) / totals.steps for name in self._fields[5:]}
        return {"windows": totals.windows, **errors, **cohesions}


def _mean_distance(predicted: Array, real: Array, scored: Array) -> Array:
    distances = np.nan_to_num(np.linalg.norm(predicted - real, axis=-1), nan=np.inf, posinf=np.inf)
    return np.where(scored, distances, 0).sum(axis=-1) / scored.sum(axis=-1)


class Scorer:
    """Scores candidates on some of the episodes. The others' sums are zero."""

    def __init__(
        self,
        setting: Setting,
        episodes: Sequence[int],
        keys: Sequence[str] = (),
        candidates: int = 1,
    ) -> None:
        self.setting, self._step = setting, setting.config.integrator.step_duration
        self._cut_windows(episodes)
        self._windows = Replays(setting, self.windows, keys, candidates)
        lengths = ((n, setting.episodes[n].duration - setting.fit.lead_in) for n in episodes)
        whole = (
            Stretch(n, setting.fit.lead_in, int(time / self._step + 1e-6)) for n, time in lengths
        )
        self.wholes = [each for each in whole if each.steps > 0]
        self.replays = Replays(setting, self.wholes, keys, candidates)
        self._real_cohesion = self._cohesions([self.real_paths(each) for each in self.wholes])

    def _cut_windows(self, episodes: Sequence[int]) -> None:
        """Only agents that are known at both ends of a window count in it."""
        setting, fit, found = self.setting, self.setting.fit, []
        for n in episodes:
            episode = setting.episodes[n]
            for k in range(math.floor((episode.duration - fit.lead_in) / fit.window + 1e-6)):
                window = Stretch(n, fit.lead_in + k * fit.window, round(fit.window / self._step))
                start, velocity = setting.beginning(window, setting.targets)
                end = episode.at(window.start + fit.window, setting.targets)
                if (scored := np.isfinite(start + end)[:, 0]).any():
                    found.append((window, start, start + velocity * fit.window, end, scored))
        if not found:
            problem = f"no episode lasts for a lead-in and a window, {fit.lead_in + fit.window:g}"
            raise ConfigError(problem, ("fit", "window"))
        self.windows = [each[0] for each in found]
        starts, extrapolated, self._ends, self._scored = (
            np.array(x) for x in list(zip(*found, strict=True))[1:]
        )
        self._baselines = [
            _mean_distance(x, self._ends, self._scored) for x in (starts, extrapolated)
        ]

    def real_paths(self, stretch: Stretch, ids: Sequence[Any] | None = None) -> Array:
        times = stretch.start + self._step * np.arange(stretch.steps + 1)
        return self.setting.episodes[stretch.episode].at(times, ids or self.setting.targets)

    def _cohesions(self, paths: list[Array]) -> Array:
        """`[stretch, step]`, of the agents that are there at the start; NaN after its end."""
        ids = tuple(range(paths[0].shape[1]))
        episodes = {
            n: Episode(np.arange(len(x)), ids, x + 0 * x[0], n) for n, x in enumerate(paths)
        }
        table = measured(episodes, list(ids), [], {"cohesion": FlockCohesion()})
        return table["cohesion"].unstack().to_numpy()

    def _by_episode(self, values: Array, stretches: Sequence[Stretch]) -> Array:
        sums = np.zeros((*values.shape[:-1], len(self.setting.episodes)))
        np.add.at(sums.T, [each.episode for each in stretches], values.T)
        return sums

    def __call__(self, values: Array | None = None, with_cohesion: bool = True) -> Sums:
        for _ in self._windows.play(values):
            pass
        errors = _mean_distance(self._windows.positions(), self._ends, self._scored)
        counted = np.isfinite(self._real_cohesion)
        cohesion = np.zeros((len(errors), len(self.wholes)))
        for step in self.replays.play(values) if with_cohesion else ():
            self.replays.measure.run()
            cohesion += np.where(
                counted[:, step], self.replays.cohesion.reshape(cohesion.T.shape).T, 0
            )
        by_window = np.ones(len(self.windows)), errors, *self._baselines
        by_whole = counted.sum(axis=1), cohesion, np.nansum(self._real_cohesion, axis=1)
        return Sums(
            *(self._by_episode(each, self.windows) for each in by_window),
            *(self._by_episode(each, self.wholes) for each in by_whole),
        )

    def close(self) -> None:
        for replays in self._windows, self.replays:
            replays.simulator.close()
