"""Times one contender, in whichever Python has it: a block of work for each line of input.

A contender is a function that sets itself up and returns the block, which returns how many
units of work it did.
"""

import json
import os
import pkgutil
import resource
import sys
import time


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    sys.path[:0] = filter(None, [os.environ.get("PYTHONPATH")])  # ahead of the working folder
    block = pkgutil.resolve_name(sys.argv[1])(**json.loads(sys.argv[2]))
    for _ in sys.stdin:
        began = time.perf_counter()
        done = block()
        # A block that times only a part of itself returns that time and its units.
        seconds, units = done if isinstance(done, tuple) else (time.perf_counter() - began, done)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
            1e6 if sys.platform == "darwin" else 1e3
        )
        print(json.dumps({"seconds": seconds / units, "megabytes": peak}), file=replies, flush=True)


if __name__ == "__main__":
    main()
