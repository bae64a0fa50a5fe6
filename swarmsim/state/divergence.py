"""Reporting the worlds whose state has stopped being finite."""

from swarmsim.errors import DivergenceError
from swarmsim.state.batch import State


def divergence(state: State, substeps: int = 1, result: object = None) -> DivergenceError:
    """The error for the worlds that are marked. It clears the marks, so that the rest may go on."""
    worlds, hook = state.diverged.nonzero()[0].tolist(), state.suspect
    state.diverged[:], state.suspect = False, None
    step = -(-state.tick[worlds[0]] // substeps)
    others = f" (and in {len(worlds) - 1} more)" if len(worlds) > 1 else ""
    cause = (
        f"{hook} must return finite numbers"
        if hook
        else "try a smaller dt or weaker forces, and check your own kernels"
    )
    problem = f"the state of world {worlds[0]}{others} is no longer finite on step {step}; {cause}"
    return DivergenceError(problem, worlds, result)
