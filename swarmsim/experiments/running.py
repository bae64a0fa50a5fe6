"""Running one trial, in a worker that may have none of the user's files."""

import io
import shutil
import tempfile
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from swarmsim.config.documents import Document
from swarmsim.config.imports import searching
from swarmsim.engine import using_backend
from swarmsim.evaluation import evaluate
from swarmsim.experiments.dependencies import files_used, watch_files
from swarmsim.experiments.trials import Trial
from swarmsim.support.digests import check_unchanged
from swarmsim.training.run_folder import RunFolder


def run_trial(trial: Trial) -> Document:
    """The trial's result, with the zipped run folder if it trained; or else its error."""
    if trial.modules:
        watch_files()
    try:
        with tempfile.TemporaryDirectory() as folder, searching([Path(folder), Path(trial.home)]):
            scratch = Path(folder)
            for name, source in trial.modules.items():
                if source is not None and "." not in name:
                    (scratch / f"{name}.py").write_text(source, encoding="utf-8")
            since = "the sweep began, or is not the same on the worker's machine"
            check_unchanged(trial.parameters, trial.digests, since)
            with using_backend(trial.backend):
                result = _run(trial, scratch)
            files = files_used(trial.parameters, scratch) if trial.modules else {}
            return result | {"files": files}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def _run(trial: Trial, scratch: Path) -> Document:
    policy, extras = trial.policy, dict[str, Any]()
    if policy is None:
        from swarmsim.training.trainer import train

        run, seed, overrides = scratch / "run", trial.training_seed, {}
        if trial.start_from:
            (scratch / "resume.npz").write_bytes(trial.start_from)
            overrides["training.start_from"] = scratch
        with redirect_stderr(io.StringIO()):  # it would break up the sweep's progress bar
            policy = train(trial.config, run, seed=seed, overrides=overrides, threads=1)
        extras["run"] = Path(shutil.make_archive(str(run), "zip", run)).read_bytes()
        if shortfall := RunFolder(run).shortfall():
            extras["shortfall"] = shortfall
    evaluation = evaluate(
        policy,
        trial.config,
        trial.episodes,
        trial.episode_seed,
        split=trial.split,
        local=trial.local,
    )
    (result,) = evaluation.results
    extras |= evaluation.config.cast()
    return {"summary": result.summary, "episodes": result.episodes, **result.knowledge, **extras}
