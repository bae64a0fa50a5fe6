"""Scoring and keeping a run's checkpoints."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarmsim.errors import ConfigError, SwarmSimError
from swarmsim.evaluation import EvalResult, Evaluator
from swarmsim.evaluation.figures import learning_curve
from swarmsim.evaluation.metrics import marked
from swarmsim.policies import Network
from swarmsim.policies.loading import checkpoints
from swarmsim.renderers.plots import save_figure
from swarmsim.support.files import read_json, reading
from swarmsim.training.run_folder import RunFolder


class Checkpoints:
    """The policies in a run's folder, and the `evaluator` that holds their history."""

    def __init__(self, folder: RunFolder, evaluator: Evaluator) -> None:
        self.folder, self.evaluator = folder, evaluator

    def later_than(self, step: int) -> dict[int, Path]:
        if not any(self.folder.path.glob("checkpoints/step-*.npz")):
            return {}
        return {each: path for each, path in checkpoints(self.folder.path).items() if each > step}

    def load_history(self, entries: list[dict[str, Any]]) -> None:
        """Those of resume.npz, unless that is an old copy and history.json goes further."""
        path = self.folder.path / "history.json"
        with suppress(ConfigError), reading(path):  # if it is damaged, it is written again
            entries = max(entries, read_json(path)["evaluations"], key=len)
        self.evaluator.history = [EvalResult(**entry) for entry in entries]

    def shown(self, result: EvalResult) -> EvalResult:
        """A result may have been stored before cut-off medians were marked."""
        return replace(
            result, summary=marked(result.summary, self.evaluator.suite.config.task.horizon)
        )

    def keep(self, network: Network) -> None:
        """Write the files of the latest evaluation, which was of this network."""
        latest = self.evaluator.history[-1]
        network.save(self.folder.checkpoint(latest.step))
        if latest.is_best:
            network.save(self.folder.best)
        self.evaluator.save_history(self.folder.path)

    def best(self) -> Network:
        """From best.npz or from its checkpoint, since the user may have deleted either."""
        assert self.evaluator.best is not None
        checkpoint = self.folder.checkpoint(self.evaluator.best.step)
        if self.folder.best.exists():
            with suppress(SwarmSimError):
                if (network := Network.load(self.folder.best)).about[
                    "steps"
                ] == self.evaluator.best.step:
                    return network
        (network := Network.load(checkpoint)).save(self.folder.best)
        return network

    def finish(self, network: Network) -> None:
        history = [vars(self.shown(result)) for result in self.evaluator.history]
        save_figure(learning_curve(history), self.folder.path / "learning-curve.png")
        network.save(self.folder.final)
        self.folder.amend(finished=True)
