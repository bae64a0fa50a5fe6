"""With unlimited sensing, the fewest herders grow as the square root of the targets."""

from functools import partial

import numpy as np
from matplotlib.ticker import LogLocator, NullLocator
from scipy.stats import linregress

from benchmarks.common import IMAGES, markdown, publish
from benchmarks.reproductions.herdability import fewest_herders, success_rate
from swarmsim.renderers.plots import add_legend, new_axes, save_figure

TARGETS = [25, 50, 100, 200, 400, 625, 900]
REFERENCE = {100: 8, 400: 17}


def thresholds():
    fewest, previous = [], None
    for targets in TARGETS:
        # The guess only sets where the search starts.
        guess = round(fewest[-1] * (targets / previous) ** 0.5) if fewest else 3
        rate_with = partial(success_rate, targets=targets, duration=2500, runs=8)
        fewest.append(fewest_herders(rate_with, guess))
        previous = targets
    return fewest


def main():
    axes, fewest = new_axes("targets M", "fewest herders N*"), thresholds()
    fit = linregress(np.log(TARGETS), np.log(fewest))
    label = f"swarmsim: slope {fit.slope:.2f}"
    (dots,) = axes.loglog(TARGETS, fewest, "o", fillstyle="none", label=label)
    line = np.exp(fit.intercept) * np.array(TARGETS) ** fit.slope
    axes.loglog(TARGETS, line, color=dots.get_color(), linewidth=0.8)
    axes.loglog(list(REFERENCE), list(REFERENCE.values()), "kx", label="reference")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_minor_locator(NullLocator())
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:,.0f}")
    add_legend(axes)
    save_figure(axes.figure, IMAGES / "sqrt-law.png")
    header = ["M", *map(str, TARGETS), "Exponent ± standard error"]
    row = ["N*", *map(str, fewest), f"{fit.slope:.3f} ± {fit.stderr:.3f}"]
    publish("docs/reproductions.md", "sqrt-law", markdown(header, [row]))


if __name__ == "__main__":
    main()
