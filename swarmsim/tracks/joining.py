"""The samples of several files as one."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.tracks.samples import Labels, Samples

_BY_FILE = "give agent='file' or episode='file', if each file is one"


def joined(parts: list[Samples], files: list[str]) -> Samples:
    first = parts[0]
    if len(parts) == 1:
        return first
    for part, file in zip(parts, files, strict=True):
        if part.kind != first.kind:
            kinds = f"the times of {files[0]} are {first.kind}, and those of {file} {part.kind}"
            has_local = {part.kind, first.kind} == {"local", "UTC"}
            raise ConfigError(kinds + "; give the `timezone` of the local ones" * has_local)
        if part.unit != first.unit:
            one, other = (each.unit or "no stated unit" for each in (first, part))
            raise ConfigError(f"{files[0]} is in {one}, and {file} in {other}")
    starts = np.cumsum([0, *(len(part.time) for part in parts)])
    wheres, advices = [part.where for part in parts], [part.advice for part in parts]

    def file_of(n: int) -> int:
        return int(starts.searchsorted(n, "right")) - 1

    def where(n: int) -> str:
        return f"{wheres[file_of(n)](n - starts[file_of(n)])} of {files[file_of(n)]}"

    def advice(first: int, second: int) -> str:
        file = file_of(first)
        own = first - starts[file], second - starts[file]
        return advices[file](*own) if file == file_of(second) else _BY_FILE

    described = {
        role: "; ".join(list(dict.fromkeys(part.described[role] for part in parts))[:3])
        for role in first.described
    }
    samples = replace(
        first,
        episode=_merged([part.episode for part in parts]),
        group=_merged([part.group for part in parts]),
        agent=_merged([part.agent for part in parts]),
        time=np.concatenate([part.time for part in parts]),
        xy=np.concatenate([part.xy for part in parts]),
        described=described,
        dropped=sum((part.dropped for part in parts), Counter[str]()),
        where=where,
        advice=advice,
    )
    if len(samples.agent.names) < sum(len(part.agent.names) for part in parts):
        _check_no_overlap(samples, np.arange(len(parts)).repeat(np.diff(starts)), files)
    return samples


def _check_no_overlap(samples: Samples, file: Array, files: list[str]) -> None:
    """An agent may go on in another file, which may repeat some rows, but not be in two at once."""
    keys = {"episode": samples.episode.codes, "agent": samples.agent.codes, "file": file}
    times = pd.DataFrame(keys | {"time": samples.time}).groupby(list(keys))["time"]
    spans = times.agg(["min", "max"]).reset_index().sort_values(["episode", "agent", "min"])
    before = spans.groupby(["episode", "agent"]).shift()
    for n in spans.index[spans["min"] < before["max"]]:
        episode, agent, later, earlier = (
            int(x) for x in (*spans.loc[n, list(keys)], before.loc[n, "file"])
        )
        if not times.get_group((episode, agent, earlier)).eq(spans.loc[n, "min"]).any():
            problem = f"{files[earlier]} and {files[later]} both follow an agent"
            raise ConfigError(f"{problem} {samples.agent.names[agent]!r} at once; {_BY_FILE}")


def _merged(parts: list[Labels]) -> Labels:
    """Whole numbers become text, if the labels of another file are."""
    has_text = any(isinstance(name, str) for part in parts for name in part.names)
    found: dict[object, int] = {}
    codes = []
    for part in parts:
        places = [found.setdefault(str(x) if has_text else x, len(found)) for x in part.names]
        codes.append(np.array(places, np.int32)[part.codes])
    return Labels(np.concatenate(codes), list(found))
