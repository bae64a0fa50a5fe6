"""Turn the drives of Jadhav et al. (2024) into a table that `load_tracks` reads.

    python examples/sheep_drives.py drives_data.mat sheep-drives.csv.gz

docs/tracks.md says where to get the first file. It is its authors', under the GPL-3.0.
"""

import sys

import numpy as np
import pandas as pd
from scipy.io import loadmat

FRAME = 0.1  # seconds


def drives_of(content):
    """Each trial's drives are joined end to end, as `[agent, axis, frame]`."""
    for trial, event in enumerate(content["events"].ravel().astype(int), 1):
        starts, ends = (content[f"ev_{each}_{event}"].ravel().astype(int) for each in ("st", "et"))
        for drive in np.split(
            content[f"pos_ev_{trial}"], np.cumsum(ends - starts + 1)[:-1], axis=2
        ):
            yield trial, drive


def convert(source, destination):
    tables = []
    for number, (trial, drive) in enumerate(drives_of(loadmat(source)), 1):
        agent, frame = np.indices(drive[:, 0].shape).reshape(2, -1)
        columns = {"drive": number, "trial": trial, "id": agent + 1, "t": (frame * FRAME).round(3)}
        tables.append(pd.DataFrame(columns | {"x": drive[:, 0].ravel(), "y": drive[:, 1].ravel()}))
    pd.concat(tables).to_csv(destination, index=False, mode="x")


if __name__ == "__main__":
    convert(*sys.argv[1:]) if len(sys.argv) == 3 else print(__doc__)
