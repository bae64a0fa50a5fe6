"""Quantities that evaluations and limits follow through each episode."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

from swarmsim.config.component import Component, under
from swarmsim.engine import Array, Single, Stage, zeros
from swarmsim.engine.primitives.arrays import fill
from swarmsim.errors import ConfigError
from swarmsim.sensing.hooks import ViewHook
from swarmsim.sensing.measurements import Measurements
from swarmsim.sensing.sandbox import run_kernels
from swarmsim.sensing.scope import kernel_scope
from swarmsim.sensing.view import View
from swarmsim.state.own_kernels import Bound, bind_kernels, kernels_of, runs_in_numpy
from swarmsim.support.checks import checked_result

Reduction = Literal["mean", "final", "sum", "max", "min", "any"]
Ranking = Literal["higher", "lower"]
MAX_METRICS = 100
# The columns that tables of episodes and of summaries have already.
_TAKEN = {
    *("episode", "seed", "success", "return", "length", "gathering_steps", "settling_steps"),
    *("fraction_captured", "path_length", "control_effort", "path_efficiency", "lost_target"),
    *("model_calls", "most_model_calls", "over_budget", "decision_ms", "success_rate"),
    *("solved_steps", "lost_target_rate", "over_budget_rate", "failed", "collisions", "lasted"),
    *("policy", "format_version", "trial", "status", "episodes", "error", "case", "task"),
}


class Metric(Component):
    """A number for each world after each step, from the true state.

    A subclass defines kernels that add to `value`, or `measure` in NumPy. As for a reward, the
    state before the step is there for kernels that run then, and as the view's `previous`.

    Args:
        reduce: How the steps where it is not NaN make an episode's value. With `any`, that is
            whether one was not zero.
        better: Which way to rank checkpoints by it.
    """

    is_base = True
    takes_kernels = True

    reduce: Reduction = "mean"
    better: Ranking = "higher"

    def measure(self, view: View) -> Array:
        """Measure a batch of worlds.

        Args:
            view: The true state after a step. Its `previous` has the state before it.

        Returns:
            A number for each world.
        """
        return run_kernels(self, view, self._bind)[0, 0]

    def _bind(self, truth: Measurements) -> tuple[Bound, Array]:
        value = zeros(1, 1, truth.worlds)
        return self.kernels(truth, value, "metric"), value

    def kernels(self, truth: Measurements, value: Array, role: str, **more: object) -> Bound:
        """`measure`, compiled. `more` is offered to the kernels too."""
        if not kernels_of(self):
            raise ConfigError(f"{type(self).__name__} must define measure, or a kernel")
        scope = kernel_scope(truth, self, value=Single(value), **more)
        bound = bind_kernels(self, truth.state, role, scope, looks_back=True)
        return replace(bound, step=[fill(value), *bound.step])

    def stages(self, truth: Measurements, value: Array, role: str) -> Bound:
        """They write `value[0, 0, world]`."""
        self.fit(truth.scenario.units)
        if runs_in_numpy(self, Metric.measure):
            convert = partial(checked_result, self.measure, shape=(truth.worlds,), finite=False)
            return ViewHook(self, self.measure, truth, role, value, convert).looking_back()
        return self.kernels(truth, value, role)


def measuring(
    metric: Metric, name: str, truth: Measurements, before: list[Stage], after: list[Stage]
) -> Array:
    """Add its stages to those that go round a step. Returns the array that they write."""
    value = zeros(1, 1, truth.worlds)
    with under("metrics", name):
        bound = metric.stages(truth, value, f"metrics/{name}")
    before += [*bound.measurements, *bound.before] if bound.before else []
    after += bound.stages
    return value


def check_names(metrics: Mapping[str, Metric]) -> None:
    if len(metrics) > MAX_METRICS:
        raise ConfigError(f"there may be {MAX_METRICS} at most", ("metrics",))
    for name in metrics:
        bound = name.endswith(("_low", "_high")) and name.rpartition("_")[0] in {*metrics, *_TAKEN}
        if name in _TAKEN or bound or "/" in name:
            raise ConfigError("results have a column of this name already", ("metrics", name))
