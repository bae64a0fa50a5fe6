"""The success of Kubo's dogs on 1,000 sheep, with and without their mutual repulsion."""

import swarmsim
from benchmarks.common import markdown, publish

RUNS = 8


def cell(dogs, mutual):
    settings = {
        "populations.targets.count": 1000,
        "populations.herders.count": dogs,
        "task.horizon": 10_000,
    }
    result = swarmsim.evaluate(
        {"type": "kubo", "mutual": mutual}, "Pack-v0", RUNS, overrides=settings, batch_size=RUNS
    )
    times = [row["length"] * 0.05 for row in result.episodes if row["success"]]
    return f"{len(times)} of {RUNS}" + (f", in {sum(times) / len(times):.0f} s" if times else "")


def main():
    rows = [[str(dogs), cell(dogs, 0), cell(dogs, 1000)] for dogs in (3, 6)]
    publish("docs/reproductions.md", "kubo", markdown(["Dogs", "K = 0", "K = 1,000"], rows))


if __name__ == "__main__":
    main()
