"""Scoring and keeping a run's checkpoints."""

from contextlib import suppress
from pathlib import Path

from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.errors import ConfigError, SwarmSimError
from swarmsim.evaluation import EvalResult, Evaluator
from swarmsim.evaluation.figures import learning_curve
from swarmsim.policies.loading import checkpoints
from swarmsim.policies.network import Saved
from swarmsim.policies.saved import load_saved
from swarmsim.renderers.plots import save_figure
from swarmsim.training.run_folder import RunFolder


class Checkpoints:
    """The policies in a run's folder, and the `evaluator` that holds their history."""

    def __init__(self, folder: RunFolder, evaluator: Evaluator) -> None:
        self.folder, self.evaluator = folder, evaluator
        # The last evaluation, as history.json gives it.
        self.latest: EvalResult | None = None

    def later_than(self, step: int) -> dict[int, Path]:
        if not any(self.folder.path.glob("checkpoints/step-*.npz")):
            return {}
        return {each: path for each, path in checkpoints(self.folder.path).items() if each > step}

    def load_history(self, entries: list[Document]) -> None:
        """Those of resume.npz, unless that is an old copy and history.json goes further."""
        with suppress(ConfigError):  # if it is damaged, it is written again
            entries = max(entries, self._stored_history(), key=len)
        self.evaluator.history = [EvalResult(**entry) for entry in entries]

    def save_history(self) -> None:
        self.evaluator.save_history(self.folder.path)
        self.latest = EvalResult(**self._stored_history()[-1])

    def _stored_history(self) -> list[Document]:
        return formats.HISTORY.read(self.folder.path / "history.json")["evaluations"]

    def keep(self, network: Saved) -> None:
        """Write the files of the latest evaluation, which was of this network."""
        latest = self.evaluator.history[-1]
        network.save(self.folder.checkpoint(latest.step))
        if latest.is_best:
            network.save(self.folder.best)
        self.save_history()

    def best(self) -> Saved:
        """From best.npz or from its checkpoint, since the user may have deleted either."""
        assert self.evaluator.best is not None
        checkpoint = self.folder.checkpoint(self.evaluator.best.step)
        if self.folder.best.exists():
            with suppress(SwarmSimError):
                if (network := load_saved(self.folder.best)).about[
                    "steps"
                ] == self.evaluator.best.step:
                    return network
        (network := load_saved(checkpoint)).save(self.folder.best)
        return network

    def finish(self, network: Saved) -> None:
        save_figure(learning_curve(self._stored_history()), self.folder.path / "learning-curve.png")
        network.save(self.folder.final)
        self.folder.amend(finished=True)
