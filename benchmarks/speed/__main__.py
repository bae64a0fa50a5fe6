"""Time swarmsim beside its peers. With words to match in titles, only print those cases."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from statistics import median

from benchmarks.common import IMAGES, ROOT, markdown, processor, publish
from benchmarks.speed import peers
from benchmarks.speed.cases import CASES, Case
from swarmsim.renderers.plots import new_axes, save_figure


def measure(case: Case, pythons: dict[str, str]) -> tuple[float, float, float]:
    """Our median time, the peer's, and our peak memory. The two take turns, after a warm-up."""
    with ExitStack() as stack:
        workers = []
        for each in case.ours, case.peer:
            command = [
                pythons[each.python],
                "-m",
                "benchmarks.speed.worker",
                each.function,
                each.arguments,
            ]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            workers.append(
                stack.enter_context(subprocess.Popen(command, cwd=ROOT, text=True, **pipes))
            )

        def ask(worker):
            print(file=worker.stdin, flush=True)
            return json.loads(worker.stdout.readline())

        _, *rounds = [[ask(worker) for worker in workers] for _ in range(1 + case.rounds)]
    ours, peer = (median(each[side]["seconds"] for each in rounds) for side in (0, 1))
    return ours, peer, rounds[-1][0]["megabytes"]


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


def plot(speed_ups: dict[str, float]) -> None:
    axes = new_axes("the peer's time over ours", "", (9.5, 6))
    bars = axes.barh(list(speed_ups), [value - 1 for value in speed_ups.values()], left=1)
    axes.bar_label(bars, list(map(times, speed_ups.values())), padding=3)
    axes.set_xscale("log")
    axes.margins(x=0.18)
    axes.invert_yaxis()
    save_figure(axes.figure, IMAGES / "speed.png")


def main(words: list[str]) -> None:
    pythons, rows, speed_ups = peers.install(), [], {}
    for case in CASES:
        if case.peer.python in pythons and (not words or any(word in case.title for word in words)):
            ours, peer, megabytes = measure(case, pythons)
            rows.append(describe(case, ours, peer, megabytes))
            speed_ups[f"{case.title} ({case.peer.label})"] = peer / ours
            print(*rows[-1], sep=" | ", flush=True)
    if not words:
        table = markdown(["Case", "swarmsim", "Peer", "Ratio", "Target"], rows)
        machine = f"{os.cpu_count()} cores of an {processor()}; {peers.versions(pythons)}."
        publish("docs/performance.md", "speed", f"{table}\n\nMeasured on {machine}")
        plot(speed_ups)


if __name__ == "__main__":
    main(sys.argv[1:])
