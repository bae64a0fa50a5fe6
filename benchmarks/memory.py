"""Peak memory while one env takes ten million logged steps and films ten thousand frames."""

import resource
import tempfile
from pathlib import Path

import numpy as np

import swarmsim
from benchmarks.common import markdown, publish


def peak():
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB"  # Linux counts kB


def steps(env, count):
    for _ in range(count):
        if any(env.step(np.zeros(4))[2:4]):
            env.reset()
        yield


def main():
    with tempfile.TemporaryDirectory() as folder:
        loggers = [
            kind(directory=folder, every=100)
            for kind in (swarmsim.MetricLogger, swarmsim.TrajectoryLogger)
        ]
        env = swarmsim.SwarmEnv("Gather-v0", {"logger": loggers}, render_mode="rgb_array")
        env.reset(seed=0)
        stepping = [peak() for n, _ in enumerate(steps(env, 10**7), 1) if n in (2 * 10**6, 10**7)]
        filming = []

        def frames():
            for n, _ in enumerate(steps(env, 10_000), 1):
                filming.extend([peak()] if n in (2000, 10_000) else [])
                yield env.render()

        swarmsim.write_video(frames(), Path(folder) / "long.mp4")
        env.close()
    rows = [["10,000,000 steps, logged every 100", *stepping], ["10,000 frames to MP4", *filming]]
    publish(
        "docs/performance.md",
        "memory",
        markdown(["Peak memory", "After a fifth", "At the end"], rows),
    )


if __name__ == "__main__":
    main()
