"""With unlimited sensing, the fewest herders grow as the square root of the targets."""

from functools import partial

import numpy as np
from scipy.stats import linregress

from benchmarks.common import IMAGES, markdown, publish
from benchmarks.reproductions.herdability import fewest_herders, herdable
from swarmsim.renderers.plots import new_axes, save_figure

TARGETS = [25, 50, 100, 200, 400, 625, 900]
REFERENCE = {100: 8, 400: 17}


def main():
    fewest = []
    for targets in TARGETS:
        # The guess only sets where the search starts.
        guess = round(fewest[-1] * (targets / TARGETS[len(fewest) - 1]) ** 0.5) if fewest else 3
        fewest.append(
            fewest_herders(partial(herdable, targets=targets, duration=2500, runs=8), guess)
        )
    fit = linregress(np.log(TARGETS), np.log(fewest))

    axes = new_axes("targets M", "fewest herders N*")
    axes.loglog(
        TARGETS,
        np.exp(fit.intercept) * np.array(TARGETS) ** fit.slope,
        color="grey",
        label=f"slope {fit.slope:.2f}",
    )
    axes.loglog(TARGETS, fewest, "o", label="swarmsim")
    axes.loglog(
        list(REFERENCE),
        list(REFERENCE.values()),
        "x",
        markersize=10,
        label="independent implementation",
    )
    axes.legend(frameon=False)
    save_figure(axes.figure, IMAGES / "sqrt-law.png")
    table = markdown(["M", *map(str, TARGETS)], [["N*", *map(str, fewest)]])
    publish(
        "docs/reproductions.md",
        "sqrt-law",
        f"{table}\n\nThe exponent is {fit.slope:.3f}, with a standard error of {fit.stderr:.3f}.",
    )


if __name__ == "__main__":
    main()
