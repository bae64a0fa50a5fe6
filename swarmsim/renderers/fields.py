"""What pictures show of fields: slow ground as a shade, and flows and forces as arrows."""

from collections.abc import Iterator

import numpy as np

from swarmsim.engine import Array
from swarmsim.renderers import palette
from swarmsim.renderers.scene import Scene

# The opacity of ground that stops agents altogether.
_DARKEST = 0.55
_ARROWS_ACROSS = 12
# An arrow that is shorter than this fraction of the longest is left out.
_FAINTEST = 0.1
# An arrow's line, from its tail by its tip to each barb, as complex factors on its vector.
_ARROW = np.array([-0.5, 0.5, 0.2 + 0.17j, 0.5, 0.2 - 0.17j])


def shade(scene: Scene, x: Array, y: Array) -> Array:
    """The opacity of slow ground, as `[row, column]` for rows at `y` and columns at `x`."""
    points, factor = np.stack(np.meshgrid(x, y), axis=-1), np.ones((len(y), len(x)))
    for patch in (each for each in scene.fields if each.kind == "slow"):
        factor *= patch.at(points, scene.period)[..., 0]
    if scene.period and scene.bounds:  # its images lie beyond the box, where nothing is
        factor[(np.clip(points, *scene.bounds) != points).any(axis=-1)] = 1
    return _DARKEST * (1 - factor)


def arrows(scene: Scene, x: Array, y: Array) -> Iterator[tuple[Array, palette.Colour]]:
    """For each flow and potential, lines `[arrow, point, axis]`, scaled to its largest vector."""
    spacing = max(np.ptp(x), np.ptp(y)) / _ARROWS_ACROSS
    patches = [each for each in scene.fields if each.kind != "slow"]
    for n, patch in enumerate(patches):
        # Each field has a lattice of its own, so that their arrows do not hide each other.
        low, high = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
        if patch.region and not scene.period:
            low, high = np.clip(patch.region.extent, low, high)
        if scene.period and scene.bounds:
            low, high = np.clip(scene.bounds, low, high)
        counts = np.maximum(np.rint((high - low) / spacing), 1)
        shift = (n + 0.5) / len(patches)
        axes = (
            a + (np.arange(k) + shift) * (b - a) / k
            for a, b, k in zip(low, high, counts, strict=True)
        )
        points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        vectors = patch.at(points, scene.period) @ (1, 1j)
        if shown := np.flatnonzero(abs(vectors) > _FAINTEST * abs(vectors).max()).tolist():
            scaled = vectors[shown, None] * (0.5 * spacing / abs(vectors).max())
            lines = (points[shown] @ (1, 1j))[:, None] + scaled * _ARROW
            colour = palette.FLOW if patch.kind == "flow" else palette.SLOPE
            yield np.stack([lines.real, lines.imag], axis=-1), colour
