"""A kernel never runs with data that has since changed."""

import copy
import functools
from enum import IntEnum
from types import ModuleType
from typing import NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmsim as ss
from swarmsim.engine import Schedule, backend_named, bind, over
from swarmsim.engine.cpu import jobs
from swarmsim.engine.translation import fingerprint


class Maps(NamedTuple):
    costs: tuple


def grid(value):
    """Its `repr` hides the middle."""
    array = np.zeros((64, 64))
    array[30, 30] = value
    return array


def defined(source, **scope):
    exec(source, scope)
    return scope


def kernel_reading(expression, **scope):
    return defined(f"def kernel(out, w):\n out[w] = {expression}", **scope)


def runner(scope):
    """A function that runs the scope's kernel in one schedule, and gives its result."""
    out = np.zeros(1)
    schedule = Schedule([bind(over("worlds")(scope["kernel"]), out=out)], 1, backend_named("cpu"))
    return lambda: (schedule.run(), out.item())[1]


def module_with(**members):
    vars(module := ModuleType("settings")).update(members)
    return module


def closure_over(table):
    return lambda: table[0][30, 30]


# How a kernel reads `held`, and how to make one for a value.
HOLDERS = {
    "number": ("held", float),
    "tuple": ("held[0][30, 30]", lambda x: (grid(x),)),
    "nested": ("held.costs[1][0][30, 30]", lambda x: Maps((0, (grid(x),)))),
    "module": ("held.inner.map[30, 30]", lambda x: module_with(inner=module_with(map=grid(x)))),
    "closure": ("held()", lambda x: closure_over((grid(x),))),
    "default": ("held()", lambda x: defined("f = lambda t=T: t[0][30, 30]", T=(grid(x),))["f"]),
    "helper's global": ("held()", lambda x: defined("f = lambda: A[30, 30]", A=grid(x))["f"]),
    "enum": ("held.COST.value", lambda x: IntEnum("Prices", {"COST": x})),
    "wrapper": ("held()", lambda x: functools.wraps(ss.norm)(closure_over((grid(x),)))),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_global_that_is_replaced_is_followed_by_old_and_new_schedules(holder):
    expression, make = HOLDERS[holder]
    scope = kernel_reading(expression, held=make(1))
    old = runner(scope)
    assert old() == 1
    scope["held"] = make(7)
    assert (runner(scope)(), old()) == (7, 7)


def test_what_is_assigned_within_a_module_a_closure_or_a_function_is_followed():
    gain = 1.0

    def helper(more=100.0):
        return gain + more

    scope = kernel_reading("helper() + config.x", helper=helper, config=module_with(x=10.0))
    run = runner(scope)
    assert run() == 111
    gain = 2.0
    assert run() == 112
    scope["config"].x = 20.0
    assert run() == 122
    helper.__defaults__ = (200.0,)
    assert run() == 222


def test_an_edit_in_place_is_seen_and_nothing_is_compiled_for_it():
    tables = grid(1), grid(10)[::2, ::2]
    scope = kernel_reading("T[0][30, 30] + T[1][15, 15] + ss.Vec(0.0, 0.0).x", T=tables, ss=ss)
    run = runner(scope)
    assert run() == 11
    entries = len(jobs._compiled)
    tables[0][30, 30], tables[1][15, 15], scope["x"] = 2, 20, "no concern of the kernel's"
    assert run() == 22 and len(jobs._compiled) == entries


def test_an_equal_array_does_not_get_the_code_that_reads_an_earlier_one():
    scope = kernel_reading("A[30, 30]", A=(first := grid(1)))
    assert runner(scope)() == 1
    first[30, 30], scope["A"] = 5, grid(1)
    assert runner(scope)() == 1


@given(st.integers(0, 3), st.integers(0, 1999), st.sampled_from([np.float32, float, int]))
def test_the_fingerprint_changes_with_any_entry_at_any_depth(depth, entry, dtype):
    held = array = np.ones(2000, dtype)
    for _ in range(depth):
        held = (0.5, held)
    kernel = kernel_reading("held", held=held)["kernel"]
    before = fingerprint(kernel)
    assert fingerprint(kernel) == before
    array[entry] += 1 if dtype is int else 2 * np.finfo(dtype).eps
    assert fingerprint(kernel) != before


@pytest.fixture
def fee():
    class Fee(ss.Reward):
        flat, listed, table, strided = 1.0, [10.0], np.array([100.0]), np.zeros(4)[::2]

        @ss.over("worlds")
        def pay(self, reward, w):
            reward[w] = self.flat + self.listed[0] + self.table[0] + self.strided[0]

    return Fee


def paying(reward):
    env = ss.SwarmEnv("Drive-v0", {"reward": reward}, backend="python")
    env.reset(seed=0)
    return env


def pay(env):
    return env.step([0, 0])[1]


@pytest.mark.parametrize(
    ("name", "change", "then"),
    [
        ("flat", lambda kind: setattr(kind, "flat", 2.0), 112),
        ("table", lambda kind: setattr(kind, "table", np.array([200.0])), 211),
        ("listed", lambda kind: kind.listed.__setitem__(0, 20.0), 121),
        ("strided", lambda kind: kind.strided.fill(1000), 1111),
    ],
)
def test_a_change_to_a_class_that_kernels_cannot_follow_is_refused(fee, name, change, then):
    used, unused = paying(fee()), paying(fee())
    assert pay(used) == 111
    change(fee)
    for env in used, unused:
        with pytest.raises(ss.FixedError, match=rf"Fee\.{name} has changed"):
            pay(env)
    assert pay(paying(fee())) == then


def test_a_classs_array_may_be_edited_but_a_copy_of_the_env_would_miss_that(fee):
    twin = copy.deepcopy(env := paying(fee()))
    assert pay(env) == pay(twin) == 111
    fee.table[0] = 200
    assert pay(env) == 211
    with pytest.raises(ss.FixedError, match=r"Fee\.table has changed"):
        pay(twin)


@pytest.mark.parametrize("backend", ["python", "cpu"])
def test_a_function_that_the_user_has_compiled_follows_its_globals(backend):
    scope = kernel_reading("outer()", gain=1.0, table=np.ones(1))
    exec("def inner(): return gain * table[0]\ndef outer(): return inner()", scope)
    scope.update({name: numba.njit(scope[name]) for name in ("inner", "outer")})
    assert scope["outer"]() == 1
    scope["gain"], out = 2.0, np.zeros(1)
    schedule = Schedule([bind(over("worlds")(scope["kernel"]), out=out)], 1, backend_named(backend))
    schedule.run()
    assert out == 2
    scope["gain"] = 3.0
    schedule.run()
    assert out == 3
    scope["table"][0] = 2
    schedule.run()
    assert out == 6
