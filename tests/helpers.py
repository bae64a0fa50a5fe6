"""Small things that several test files use."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.config.documents import builtin_tasks
from swarmsim.engine import Schedule, backend_named

ROOT = Path(__file__).parents[1]
TASKS = builtin_tasks()
SHIPPED = [name for name in TASKS if ss.TaskConfig.load(name).pretrained]
SWARMSIM = [sys.executable, "-m", "swarmsim"]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def placed(*positions, kind=ss.SimpleIntegrators, **parameters):
    return kind(count=len(positions), start=ss.Explicit(positions=positions), **parameters)


def batch_last(x):
    """`[world, agent, axis]` as the kernels hold it."""
    return np.array(x.T, dtype=float, order="C")


def run_calls(calls, worlds, threads=1, backend="cpu"):
    Schedule(calls, worlds, backend_named(backend, threads)).run()


def random_actions(space, steps, seed=0):
    space.seed(seed)
    return [space.sample() for _ in range(steps)]


def rollout(env, actions, seed=None):
    """Observations and rewards as one array, after a reset if there is a seed."""
    start = [] if seed is None else [env.reset(seed=seed)[0]]
    return np.concatenate(start + [np.append(*env.step(action)[:2]) for action in actions])


def family_types(*families):
    return [kind for family in families for kind in family.builtin_types().values()]


def without_timing(content):
    return content | {"results": [each | {"timing": None} for each in content["results"]]}


def slow_for(tasks, *slow):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name[:-3] in slow)) for name in tasks]


def assert_holds(now, then):
    """All that was in `then` is in `now`, to rounding. That may have more keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then, rel=1e-5) if isinstance(then, float) else then)
