"""Results as tables of text, for the terminal and for reports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from swarmsim.config.documents import Document
from swarmsim.evaluation.metrics import METRICS, extras_of, score_named

HEADLINE = "success_rate", "settling_steps", "return"
# What a policy knew. A result from before these were recorded has neither.
KNOWLEDGE = "information", "map"
_POLICIES_PER_TABLE = 3


@dataclass
class Table:
    """The first so many `labels` of its columns name a row, and the others hold numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1


def as_text(table: Table) -> str:
    """Aligned columns. Nothing is cut or wrapped, whatever the terminal's width."""
    lines = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    body = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return "\n".join([table.title, *body, ""])


def _by_metric(title: str, columns: Sequence[tuple[str, Document]], names: Iterable[str]) -> Table:
    rows = [
        [
            score_named(name).label,
            *(score_named(name).show(summary[name]) for _, summary in columns),
        ]
        for name in names
    ]
    return Table(title, ["", *(label for label, _ in columns)], rows)


def _title(evaluation: Document) -> str:
    count = f"{len(evaluation['results'][0]['episodes'])} {evaluation['split']} episodes"
    levels = evaluation["config"]["environment"].get("levels") or {}
    count += " on the levels of training" * (levels.get("split") == "training")
    if held_out := evaluation.get("held_out"):
        count += f" (held out: {', '.join(held_out)})"
    task, given = evaluation["task"], evaluation.get("given")
    if given:
        others = ", ".join(f"{name} by {policy}" for name, policy in given.items())
        task += f", steering {' and '.join(evaluation['learners'])} ({others})"
    return f"{task}: {count}, seed {evaluation['seed']}, with 95% intervals"


def main_table(evaluation: Document) -> Table:
    """A row for each policy."""
    results = evaluation["results"]
    return table_of_results(_title(evaluation), ["policy"], [([x["policy"]], x) for x in results])


def table_of_results(
    title: str, labels: Sequence[str], rows: Sequence[tuple[Sequence[Any], Document]]
) -> Table:
    """A `summary_table`, which says what the policies knew unless all were local, with the map."""
    usual = {"information": "local", "map": "known"}
    told = [k for k in KNOWLEDGE if any(x.get(k, usual[k]) != usual[k] for _, x in rows)]
    labelled = (([*cells, *(x.get(k, "–") for k in told)], x.get("summary")) for cells, x in rows)
    return summary_table(title, [*labels, *told], labelled)


def evaluation_tables(evaluation: Document) -> list[Table]:
    results = evaluation["results"]
    plans = any(result["summary"]["model_calls"]["value"] for result in results)
    names = [name for name in METRICS if plans or name not in ("model_calls", "over_budget_rate")]
    names += extras_of(results[0]["summary"])
    title = _title(evaluation)
    hold, horizon = (evaluation["config"]["task"][name] for name in ("hold", "horizon"))
    if (hold is None or hold > horizon) and "lasted" not in names:
        cause = "is null" if hold is None else f"({hold}) exceeds the horizon"
        title += f"; none can succeed, since the hold {cause}"
    tables = []
    for first in range(0, len(results), _POLICIES_PER_TABLE):
        shown = results[first : first + _POLICIES_PER_TABLE]
        table = _by_metric(title, [(each["policy"], each["summary"]) for each in shown], names)
        times = (f"{each['timing']['decision_ms']:.2g}" for each in shown)
        table.rows.append(["decision time (ms)", *times])
        table.rows += [[name, *(each.get(name, "–") for each in shown)] for name in KNOWLEDGE]
        tables.append(table)
    if differences := evaluation["differences"]:
        columns = [(each["policy"], each["summary"]) for each in differences]
        title = f"Paired differences from {differences[0]['baseline']}"
        tables.append(_by_metric(title, columns, columns[0][1]))
    for group in evaluation["across_seeds"]:
        title = f"Across the training seeds of {', '.join(group['policies'])}"
        tables.append(
            _by_metric(title, [("interquartile mean", group["summary"])], group["summary"])
        )
    return tables


def headline(*summaries: Document | None) -> list[str]:
    """The main metrics of some summaries, and then their task's own."""
    extras = extras_of(*summaries)
    return [
        *(name for name in HEADLINE if name != "settling_steps" or "lasted" not in extras),
        *extras,
    ]


def readable(key: str) -> str:
    """A config's dotted key, as a label for people."""
    section, *parts = key.split(".")
    if section == "populations" and len(parts) == 2 and parts[1] == "count":
        return f"number of {parts[0]}"
    unspoken = parts and section in ("populations", "interactions", "environment", "task")
    return " ".join(parts if unspoken else [section, *parts]).replace("_", " ")


def summary_table(
    title: str, labels: Sequence[str], rows: Iterable[tuple[Sequence[Any], Any]]
) -> Table:
    """The headline metrics of many summaries, each after its labels. A summary may be None."""
    rows = list(rows)
    names = headline(*(summary for _, summary in rows))
    body = [
        [
            *map(str, cells),
            *(score_named(n).show(summary[n]) if n in (summary or ()) else "–" for n in names),
        ]
        for cells, summary in rows
    ]
    header = [*map(readable, labels), *(score_named(name).label for name in names)]
    return Table(title, header, body, len(labels))
