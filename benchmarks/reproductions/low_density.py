"""With limited sensing, below a critical density, fewer targets need more herders."""

from functools import partial

import numpy as np

from benchmarks.common import IMAGES, markdown, publish
from benchmarks.reproductions.herdability import fewest_herders, success_rate
from swarmsim.renderers.plots import add_legend, new_axes, save_figure

ROOTS = [20, 16, 13, 11, 9, 7, 5]
MOST = 48


def main():
    fewest, guess = {}, 18
    for root in ROOTS:
        rate_with = partial(success_rate, targets=root**2, duration=5000, runs=8, sensing_radius=10)
        fewest[root] = fewest_herders(rate_with, guess, MOST)
        guess = fewest[root] or MOST

    axes = new_axes("√M", "fewest herders N*")
    axes.plot(ROOTS, [fewest[root] or np.nan for root in ROOTS], "o-", label="sensing radius 10")
    if beyond := [root for root in ROOTS if fewest[root] is None]:
        axes.plot(beyond, [MOST] * len(beyond), "^", color="C0", label=f"more than {MOST}")
    axes.axvline(11, color="grey", linestyle=":", label="reported threshold")
    axes.set_ylim(bottom=0)
    add_legend(axes)
    save_figure(axes.figure, IMAGES / "low-density.png")
    cells = [str(fewest[root] or f"> {MOST}") for root in sorted(ROOTS)]
    publish(
        "docs/reproductions.md",
        "low-density",
        markdown(["√M", *map(str, sorted(ROOTS))], [["N*", *cells]]),
    )


if __name__ == "__main__":
    main()
