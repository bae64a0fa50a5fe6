"""Time swarmsim beside its peers. With words to match in titles, only print those cases."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.common import IMAGES, ROOT, markdown, processor, publish
from benchmarks.speed import peers
from benchmarks.speed.cases import CASES, Case
from swarmsim.renderers.plots import new_axes, save_figure

# No case may take longer than this, relative to the first release.
ALLOWANCE = 1.15


def measure(case: Case, pythons: dict[str, str], release: Path | None) -> tuple[list[float], float]:
    """Median times (ours, the peer's, and perhaps the release's) and our peak memory.

    They take turns, after a warm-up.
    """
    contenders = [(case.ours, ""), (case.peer, "")]
    contenders += [(case.ours, str(release))] if release and case.in_release else []
    with ExitStack() as stack:
        workers = []
        for each, path in contenders:
            command = [pythons[each.python], "-m", "benchmarks.speed.worker"]
            command += [each.function, each.arguments]
            options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            options |= {"cwd": ROOT, "env": os.environ | {"PYTHONPATH": path}}
            workers.append(stack.enter_context(subprocess.Popen(command, **options)))

        def ask(worker):
            print(file=worker.stdin, flush=True)
            return json.loads(worker.stdout.readline())

        _, *rounds = [[ask(worker) for worker in workers] for _ in range(1 + case.rounds)]
    medians = [median(each["seconds"] for each in side) for side in zip(*rounds, strict=True)]
    return medians, rounds[-1][0]["megabytes"]


def duration(seconds: float) -> str:
    scale, unit = next(
        u for u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")) if seconds >= u[0]
    )
    return f"{seconds / scale:.3g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:.3g}×" if ratio < 100 else f"{ratio:,.0f}×"


def describe(case: Case, ours: float, peer: float, megabytes: float) -> list[str]:
    ratio, target, met = f"{times(peer / ours)} as fast", "", True
    if case.faster:
        target, met = f"≥ {case.faster}×", peer / ours >= case.faster
    elif case.slower or ours > peer:
        ratio = f"{times(ours / peer)} the time"
    if case.slower:
        target, met = f"≤ {case.slower}×", ours / peer <= case.slower
    if case.megabytes:
        ratio, target = f"{ratio}, {megabytes:.0f} MB", f"{target}, {case.megabytes} MB"
        met &= megabytes < case.megabytes
    timings = f"{duration(ours)} per {case.unit}", f"{case.peer.label}: {duration(peer)}"
    return [case.title, *timings, ratio, target + ("" if met else " **(missed)**")]


def against_release(case: Case, ours: float, release: float | None = None) -> str:
    if release is None:
        return ""
    return times(ours / release) + (
        " **(missed)**" if ours / release > (case.allowance or ALLOWANCE) else ""
    )


def plot(speed_ups: dict[str, float]) -> None:
    axes = new_axes("the peer's time over ours", "", (9.5, 8))
    bars = axes.barh(list(speed_ups), [value - 1 for value in speed_ups.values()], left=1)
    axes.bar_label(bars, list(map(times, speed_ups.values())), padding=3)
    axes.set_xscale("log")
    axes.margins(x=0.18)
    axes.invert_yaxis()
    save_figure(axes.figure, IMAGES / "speed.png")


def main(words: list[str]) -> None:
    pythons, rows, speed_ups = peers.install(), [], {}
    release = peers.release_folder()
    for case in CASES:
        if case.peer.python in pythons and (not words or any(word in case.title for word in words)):
            (ours, peer, *earlier), megabytes = measure(case, pythons, release)
            rows.append(
                [*describe(case, ours, peer, megabytes), against_release(case, ours, *earlier)]
            )
            speed_ups[f"{case.title} ({case.peer.label})"] = peer / ours
            print(*rows[-1], sep=" | ", flush=True)
    if not words:
        table = markdown(["Case", "swarmsim", "Peer", "Ratio", "Target", "Time over 0.1.0's"], rows)
        machine = f"{os.cpu_count()} cores of an {processor()}; {peers.versions(pythons)}."
        publish("docs/performance.md", "speed", f"{table}\n\nMeasured on {machine}")
        plot(speed_ups)


if __name__ == "__main__":
    main(sys.argv[1:])
