"""What a sweep's training runs show together, over their seeds."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.evaluation.results import across_summaries
from swarmsim.evaluation.tables import Table, readable, summary_table
from swarmsim.experiments.scores import Run, Scores

Row = dict[str, Any]
# A swept key in one of these sections changes how a policy is made, and any other the task.
_OF_A_METHOD = "training", "observation", "action"


def _seed_groups(content: Document) -> Iterator[tuple[Document, list[Row]]]:
    """The labels and rows of each set of runs that differ in their training seed alone."""
    groups = defaultdict(list)
    for row in content["rows"]:
        if row["trained"] and "summary" in row:
            groups[json.dumps(row["labels"] | {"seed": None})].append(row)
    for rows in groups.values():
        if len(rows) > 1:
            yield {k: v for k, v in rows[0]["labels"].items() if k != "seed"}, rows


def _seeds_table(content: Document) -> Table | None:
    columns = [name for name in content["columns"] if name != "seed"]
    rows = []
    for labels, runs in _seed_groups(content):
        cells = [*(labels.get(name, "") for name in columns), len(runs)]
        rows.append((cells, across_summaries([run["summary"] for run in runs])))
    title = "Interquartile means over the training seeds, with 95% intervals"
    return summary_table(title, [*columns, "seeds"], rows) if rows else None


def seeds_tables(content: Document, folder: Path) -> list[Table]:
    """The tables that compare a sweep's methods, if it trained with several seeds."""
    if not (for_each_task := _seeds_table(content)):
        return []
    return [for_each_task, *sweep_scores(content, folder).tables()]


def spoken(column: str, value: object) -> str:
    return str(value) if column in ("policy", "task") else f"{readable(column)} {value}"


def trial_name(row: Row, columns: Sequence[str] | None = None) -> str:
    """Its labels in words, such as `Gather-v0, lama, seed 0`: those of some columns, or all."""
    labels = row["labels"]
    shown = labels if columns is None else columns
    return ", ".join(spoken(column, labels[column]) for column in shown if column in labels)


def sweep_scores(content: Document, folder: Path) -> Scores:
    """A method is a policy, with those keys of its training that vary within a task."""
    rows, swept = content["rows"], [x for x in content["columns"] if x not in ("policy", "seed")]
    of_task = [column for column in swept if column.partition(".")[0] not in _OF_A_METHOD]
    tasks = [trial_name(row, of_task) or content["task"] for row in rows]

    def varies_within_a_task(column: str) -> bool:
        pairs = zip(tasks, (trial_name(row, [column]) for row in rows), strict=True)
        return len(set(pairs)) > len(set(tasks))

    of_training = list(filter(varies_within_a_task, swept))
    runs, failed = {}, []
    for row, task in zip(rows, tasks, strict=True):
        method = trial_name(row, ["policy", *(of_training if row["trained"] else ())])
        if "summary" not in row:
            failed.append(method)
        else:
            # A policy that was not trained has the same row for each training seed.
            seed = row["labels"]["seed"] if row["trained"] else row["episode_seed"]
            history = history_of(row["trial"], folder)
            runs[method, task, seed] = Run(method, task, row["summary"], history)
    return Scores(runs.values(), failed)


def history_of(trial: str, folder: Path) -> list[Row]:
    path = folder / "trials" / trial / "history.json"
    return formats.HISTORY.read(path)["evaluations"] if path.exists() else []
