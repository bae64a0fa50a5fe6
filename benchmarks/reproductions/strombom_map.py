"""The success of Strömbom's dog, over the flock's size N and each sheep's neighbours n."""

import numpy as np

import swarmsim
from benchmarks.common import IMAGES, markdown, publish
from swarmsim.renderers.plots import add_legend, new_axes, save_figure, shades

SIZES = [20, 35, 50, 75, 100]
SHARES = [0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0]
RUNS = 10


def success(size, neighbours):
    flock = {"populations.targets": {"count": size, "neighbours": neighbours}}
    return (
        swarmsim.evaluate("strombom", "Flock-v0", RUNS, overrides=flock)
        .results[0]
        .values("success_rate")
        .mean()
    )


def main():
    cells = [(size, min(size - 1, round(share * size))) for size in SIZES for share in SHARES]
    rates = [success(*cell) for cell in cells]

    axes = new_axes("sheep N", "neighbours n")
    dots = axes.scatter(
        *zip(*cells, strict=True), c=rates, s=90, cmap=shades(1), edgecolors="grey", vmin=0, vmax=1
    )
    sizes = np.linspace(SIZES[0] - 5, SIZES[-1] + 5)
    axes.plot(sizes, 0.53 * sizes, "k-", linewidth=1, label="n = 0.53 N")
    axes.plot(sizes, 3 * np.log(sizes), "k--", linewidth=1, label="n = 3 log N")
    axes.figure.colorbar(dots, label="success rate")
    add_legend(axes)
    save_figure(axes.figure, IMAGES / "strombom-map.png")

    regions = {"n ≥ 0.53 N": [], "between": [], "n < 3 log N": []}
    for (size, n), rate in zip(cells, rates, strict=True):
        region = (
            "n ≥ 0.53 N"
            if n >= 0.53 * size
            else "n < 3 log N"
            if n < 3 * np.log(size)
            else "between"
        )
        regions[region].append(rate)
    rows = [[name, str(len(found)), f"{np.mean(found):.0%}"] for name, found in regions.items()]
    publish("docs/reproductions.md", "strombom-map", markdown(["Region", "Cells", "Success"], rows))


if __name__ == "__main__":
    main()
