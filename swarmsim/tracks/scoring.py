"""How far a model's targets end from the recorded ones, and how closely they keep together."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from swarmsim.engine import Array, Period
from swarmsim.engine.space import nearest_image
from swarmsim.errors import ConfigError
from swarmsim.tasks import FlockCohesion
from swarmsim.tracks.measuring import measured
from swarmsim.tracks.replays import FitInputs, Replays, Stretch


class Sums(NamedTuple):
    """By episode, on the last axis. Errors are summed over windows, and cohesions over steps."""

    windows: Array
    error: Array
    standing_error: Array
    constant_velocity_error: Array
    steps: Array
    cohesion: Array
    real_cohesion: Array

    def means(self, weights: ArrayLike = 1) -> dict[str, Any]:
        """With each episode counted so many times."""
        totals = Sums(*((each * weights).sum(axis=-1) for each in self))
        with np.errstate(all="ignore"):
            errors = {name: getattr(totals, name) / totals.windows for name in self._fields[1:4]}
            cohesions = {name: getattr(totals, name) / totals.steps for name in self._fields[5:]}
        return {"windows": totals.windows, **errors, **cohesions}


def _mean_distance(predicted: Array, real: Array, scored: Array, period: Period) -> Array:
    with np.errstate(invalid="ignore"):  # a world that has diverged
        distances = np.linalg.norm(nearest_image(predicted - real, period), axis=-1)
    distances = np.nan_to_num(distances, nan=np.inf, posinf=np.inf)
    return np.where(scored, distances, 0).sum(axis=-1) / scored.sum(axis=-1)


class Scorer:
    """Scores candidates on some of the episodes. The others' sums are zero."""

    def __init__(
        self,
        inputs: FitInputs,
        episodes: Sequence[int],
        keys: Sequence[str] = (),
        candidates: int = 1,
    ) -> None:
        self.inputs, self._step = inputs, inputs.config.integrator.step_duration
        self._period, lead_in = inputs.config.environment.period, inputs.fit.lead_in
        # Nothing is simulated through a pause in which no target is seen.
        seen = [
            (n, first + lead_in, last - first - lead_in)
            for n in episodes
            for first, last in inputs.episodes[n].stretches(inputs.targets)
        ]
        self._cut_windows(seen)
        self._windows = Replays(inputs, self.windows, keys, candidates)
        whole = (Stretch(n, start, int(time / self._step + 1e-6)) for n, start, time in seen)
        self.wholes = [each for each in whole if each.steps > 0]
        self.replays = Replays(inputs, self.wholes, keys, candidates)
        self._real_cohesion = self._cohesions()

    def _cut_windows(self, seen: Sequence[tuple[int, float, float]]) -> None:
        """Each of `seen` is an episode, a start and a duration.

        Only agents that are known at both ends of a window count in it.
        """
        inputs, fit, targets, found = self.inputs, self.inputs.fit, self.inputs.targets, []
        for n, first, duration in seen:
            for k in range(math.floor(duration / fit.window + 1e-6)):
                window = Stretch(n, first + k * fit.window, round(fit.window / self._step))
                start, velocity = inputs.beginning(window, targets)
                end = inputs.episodes[n].at(window.start + fit.window, targets)
                if (scored := np.isfinite(start + end)[:, 0]).any():
                    found.append((window, start, start + velocity * fit.window, end, scored))
        if not found:
            needed = f"a lead-in and a window, {fit.lead_in + fit.window:g}"
            problem = f"no episode lasts for {needed}, without a gap"
            raise ConfigError(problem, ("fit", "window"))
        self.windows = [each[0] for each in found]
        starts, extrapolated, self._ends, self._scored = (
            np.array(x) for x in list(zip(*found, strict=True))[1:]
        )
        self._baselines = [
            _mean_distance(x, self._ends, self._scored, self._period)
            for x in (starts, extrapolated)
        ]

    def real_paths(self, stretch: Stretch, ids: Sequence[Hashable] | None = None) -> Array:
        times = stretch.start + self._step * np.arange(stretch.steps + 1)
        return self.inputs.episodes[stretch.episode].at(times, ids or self.inputs.targets)

    def _cohesions(self) -> Array:
        """`[stretch, step]`, of the targets that are simulated; NaN unless all those are seen."""
        ids, episodes = self.inputs.targets, {}
        for n, stretch in enumerate(self.wholes):
            paths = self.real_paths(stretch) + 0 * self.inputs.beginning(stretch, ids)[0]
            paths[(np.isnan(paths) != np.isnan(paths[0])).any(axis=(1, 2))] = np.nan
            changes: Any = {"times": np.arange(len(paths)), "agents": ids, "positions": paths}
            episodes[n] = replace(self.inputs.episodes[stretch.episode], **changes)
        table = measured(episodes, list(ids), [], {"cohesion": FlockCohesion()})
        return table["cohesion"].unstack().to_numpy()

    def _by_episode(self, values: Array, stretches: Sequence[Stretch]) -> Array:
        sums = np.zeros((*values.shape[:-1], len(self.inputs.episodes)))
        np.add.at(sums.T, [each.episode for each in stretches], values.T)
        return sums

    def __call__(self, values: Array | None = None, with_cohesion: bool = True) -> Sums:
        for _ in self._windows.play(values):
            pass
        errors = _mean_distance(self._windows.positions(), self._ends, self._scored, self._period)
        counted = np.isfinite(self._real_cohesion)
        cohesion = np.zeros((len(errors), len(self.wholes)))
        for step in self.replays.play(values) if with_cohesion else ():
            self.replays.measure.run()
            now = self.replays.cohesion.reshape(cohesion.T.shape).T
            cohesion += np.where(counted[:, step], now, 0)
        by_window = np.ones(len(self.windows)), errors, *self._baselines
        by_whole = counted.sum(axis=1), cohesion, np.nansum(self._real_cohesion, axis=1)
        return Sums(
            *(self._by_episode(each, self.windows) for each in by_window),
            *(self._by_episode(each, self.wholes) for each in by_whole),
        )

    def close(self) -> None:
        for replays in self._windows, self.replays:
            replays.simulator.close()
