"""The files of a sweep. Results that it replaces are moved to `earlier-N`, never deleted."""

import io
import zipfile
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.errors import ConfigError, OutputError, SwarmSimError
from swarmsim.evaluation.metrics import METRICS
from swarmsim.evaluation.results import flatten
from swarmsim.evaluation.tables import KNOWLEDGE
from swarmsim.experiments.sweep_seeds import history_of, sweep_scores
from swarmsim.experiments.trials import Trial
from swarmsim.policies.saved import load_saved
from swarmsim.support.digests import REPORT_FILES, digest_of
from swarmsim.support.files import reading, writing
from swarmsim.support.folders import numbered_folder

Result = dict[str, Any]
# What a row of the table takes from a result.
_LISTED = "summary", "shortfall", "error", "held_out", *KNOWLEDGE


class SweepFolder:
    def __init__(self, path: Path, task: str, trials: list[Trial]) -> None:
        self.path, self.task, self.trials = path, task, trials
        self._digest = cache(digest_of)
        # Empty for a trial that is still to do, or that failed and gets another try.
        self.results = {trial.key: self._saved(trial) for trial in trials}

    def _file(self, trial: Trial) -> Path:
        return self.path / "trials" / f"{trial.key}.json"

    def _saved(self, trial: Trial) -> Result:
        """Its result, if that is whole and all the files behind it are as they were."""
        with suppress(SwarmSimError), reading(self._file(trial)):
            saved = formats.TRIAL.read(self._file(trial))
            if trial.policy is None:
                load_saved(self._file(trial).with_suffix("") / "best.npz")
                history_of(trial.key, self.path)
            whole = len(saved["episodes"]) == trial.episodes and flatten(saved["summary"])
            current = all(self._digest(path) == old for path, old in saved["files"].items())
            if whole and current:
                summary = {name: saved["summary"][name] for name in METRICS | saved["summary"]}
                return {k: saved[k] for k in _LISTED if k in saved} | {"summary": summary}
        return {}

    def make_room(self) -> Path | None:
        """Set aside a table that has rows which the new one will not. Returns where it went."""
        table = self.path / "sweep.json"
        if not table.exists():
            return None
        done, task = {"unreadable"}, self.task
        with suppress(ConfigError), reading(table):
            old = formats.SWEEP.read(table)
            done, task = {row["trial"] for row in old["rows"] if "summary" in row}, old["task"]
        if task != self.task:
            raise OutputError(
                f"{self.path} holds a sweep of {task}, not {self.task}; choose another"
            )
        if all(self.results.get(key) for key in done):
            return None
        derived = "results.csv", "methods.json", "entry", *REPORT_FILES
        self._set_aside(table, *(self.path / name for name in derived))
        return self._earlier

    @cached_property
    def _earlier(self) -> Path:
        return numbered_folder(self.path, "earlier")

    def _set_aside(self, *paths: Path) -> None:
        for path in filter(Path.exists, paths):
            with writing(moved := self._earlier / path.relative_to(self.path)):
                moved.parent.mkdir(exist_ok=True)
                path.rename(moved)

    def save(self, trial: Trial, result: Result) -> None:
        file, run = self._file(trial), self._file(trial).with_suffix("")
        failed_before = False
        with suppress(ConfigError):
            failed_before = "error" in formats.TRIAL.read(file)
        self._set_aside(*(() if failed_before else (file, run)))
        if "run" in result:
            with writing(run), zipfile.ZipFile(io.BytesIO(result.pop("run"))) as archive:
                archive.extractall(run)
        about = {"labels": trial.labels, "episode_seed": trial.episode_seed, "config": trial.config}
        formats.TRIAL.write(file, about | result)
        self.results[trial.key] = {k: result[k] for k in _LISTED if k in result}

    def write_table(self) -> Document:
        """Only the present config's trials are listed, so no row is ever stale."""
        rows = [
            _row(trial) | result for trial in self.trials if (result := self.results[trial.key])
        ]
        columns = list({name: None for trial in self.trials for name in trial.labels})
        content = {"task": self.task, "trials": len(self.trials), "columns": columns, "rows": rows}
        formats.SWEEP.write(self.path / "sweep.json", content)
        table = (_tidy(row, columns) for row in rows)
        formats.SUMMARY_TABLE.write_csv(self.path / "results.csv", table)
        if any(row["trained"] and "summary" in row for row in rows):
            scores = sweep_scores(content, self.path)
            formats.METHODS.write(self.path / "methods.json", scores.to_dict())
        return content


def _row(trial: Trial) -> Document:
    return {
        "trial": trial.key,
        "labels": trial.labels,
        "trained": trial.policy is None,
        "episodes": trial.episodes,
        "episode_seed": trial.episode_seed,
    }


def _tidy(row: Document, columns: list[str]) -> Document:
    return {
        **{name: row["labels"].get(name) for name in columns},
        "trial": row["trial"],
        "status": "failed" if "error" in row else "done",
        "episodes": row["episodes"],
        **flatten(row.get("summary", {})),
        "error": row.get("error"),
        "episode_seed": row["episode_seed"],
        **{name: row.get(name) for name in KNOWLEDGE},
    }
