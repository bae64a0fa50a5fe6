"""The policies that are trained for this table. Finished work is kept in runs/best."""

import json
import time

import swarmsim
from benchmarks.common import ROOT
from swarmsim.config.documents import load_document
from swarmsim.support.digests import digest_of, digest_of_data
from swarmsim.support.files import write_text

RUNS = ROOT / "runs" / "best"
TUNED, RESIDUALS = ROOT / "configs" / "tuned", ROOT / "configs" / "residual"
# The population and the generations of `swarmsim evolve`.
EVOLVED = {
    "Sort-v0": (256, 200),
    "Crowd-v0": (64, 170),
    "Gather-v0": (1024, 700),
    "Inertial-v0": (256, 150),
    "Myopic-v0": (256, 150),
    "Myopic-v1": (128, 150),
    "Robots-v0": (128, 120),
    "Tracking-v0": (256, 150),
}


def kept(label, inputs, work):
    """What `work` returns for a new folder, unless it has been done for the same `inputs`."""
    folder = RUNS / f"{label}-{digest_of_data(inputs)}"
    if not (record := folder / "result.json").exists():
        began = time.process_time()
        result = work(folder)
        write_text(record, json.dumps(result | {"seconds": time.process_time() - began}))
    return folder, json.loads(record.read_text())


def evolved(task):
    """The file, and what it cost."""
    start, (population, generations) = TUNED / task / "assign.json", EVOLVED[task]

    def work(folder):
        sizes = {"population": population, "generations": generations, "episodes": 64}
        swarmsim.evolve(start, task, folder / "evolved.json", **sizes)
        return {"effort": f"{generations} × {population:,} episodes"}

    inputs = [load_document(task), digest_of(start), population, generations]
    folder, cost = kept(f"{task}/evolved", inputs, work)
    return folder / "evolved.json", cost
