"""Running one trial, in a worker that may have none of the user's files."""

import io
import shutil
import tempfile
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from swarmsim.config.imports import searching
from swarmsim.engine import using_backend
from swarmsim.evaluation import evaluate
from swarmsim.experiments.dependencies import files_used, watch_files
from swarmsim.experiments.trials import Trial


def run_trial(trial: Trial) -> dict[str, Any]:
    """The trial's result, with the zipped run folder if it trained; or else its error."""
    if trial.modules:
        watch_files()
    try:
        with tempfile.TemporaryDirectory() as folder, searching([Path(folder), Path(trial.home)]):
            scratch = Path(folder)
            for name, source in trial.modules.items():
                if source is not None and "." not in name:
                    (scratch / f"{name}.py").write_text(source, encoding="utf-8")
            with using_backend(trial.backend):
                result = _run(trial, scratch)
            return result | {
                "files": files_used(trial.parameters, scratch) if trial.modules else {}
            }
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def _run(trial: Trial, scratch: Path) -> dict[str, Any]:
    policy, extras = trial.policy, {}
    if policy is None:
        from swarmsim.training.trainer import train

        overrides = {}
        if trial.start_from:
            (scratch / "resume.npz").write_bytes(trial.start_from)
            overrides["training.start_from"] = scratch
        with redirect_stderr(io.StringIO()):  # it would break up the sweep's progress bar
            policy = train(
                trial.config, scratch / "run", seed=trial.seed, overrides=overrides, threads=1
            )
        archive = shutil.make_archive(str(scratch / "run"), "zip", scratch / "run")
        extras["run"] = Path(archive).read_bytes()
    evaluation = evaluate(policy, trial.config, trial.episodes, trial.seed, split=trial.split)
    return {"summary": evaluation.summary, "episodes": evaluation.episodes, **extras}
