"""swarmsim: a fast simulator, benchmark suite and evaluator for multi-agent shepherding."""

import pkgutil
from typing import Any

# First, as it takes twice as long from the depth of our own imports; see `support.stack`.
import numba

from swarmsim import (
    controllers,
    environments,
    envs,
    evaluation,
    events,
    integrators,
    interactions,
    loggers,
    policies,
    populations,
    renderers,
    simulators,
    tasks,
    tracks,
)
from swarmsim.config.fields import Count, Fraction, NonNegative, Number, Point, Positive
from swarmsim.config.units import follows
from swarmsim.controllers import *
from swarmsim.engine import (
    Vec,
    between,
    capped,
    cross,
    direction,
    dot,
    norm,
    normal,
    over,
    rotated,
    squared,
    uniform,
    unit,
    unrotated,
    using_backend,
)
from swarmsim.environments import *
from swarmsim.envs import *
from swarmsim.errors import (
    ActionError,
    ConfigError,
    DivergenceError,
    FixedError,
    KernelError,
    OutputError,
    PolicyError,
    SwarmSimError,
    TrialError,
)
from swarmsim.evaluation import *
from swarmsim.events import *
from swarmsim.integrators import *
from swarmsim.interactions import *
from swarmsim.loggers import *
from swarmsim.navigation.routes import way_home, way_to
from swarmsim.policies import *
from swarmsim.populations import *
from swarmsim.populations.mixtures import Gaussian, Mixture
from swarmsim.populations.presence import freeze, is_present, remove
from swarmsim.populations.starts import BehindObstacle, Box, Disc, Explicit, FromFile, Ring, Start
from swarmsim.renderers import *
from swarmsim.renderers.scene import Scene
from swarmsim.sensing.view import View
from swarmsim.simulators import *
from swarmsim.state.own_kernels import memory, total
from swarmsim.support import aliases as _aliases
from swarmsim.tasks import *
from swarmsim.tracks import *

__version__ = "0.2.0"

# The manual lets these modules be spelt with a capital too.
_aliases.install(
    "swarmsim.Controllers",
    "swarmsim.Environments",
    "swarmsim.Integrators",
    "swarmsim.Interactions",
    "swarmsim.Loggers",
    "swarmsim.Populations",
    "swarmsim.Renderers",
    "swarmsim.Simulators",
)

# These load torch, matplotlib or PettingZoo, so they are imported when first used.
_LAZY = {
    "AllCheckpoints": "experiments.named_tests",
    "Case": "experiments.named_tests",
    "Checkpoint": "experiments.named_tests",
    "LatestCheckpoint": "experiments.named_tests",
    "RandomPolicy": "experiments.named_tests",
    "Robustness": "experiments.named_tests",
    "EvaluatorCallback": "training.callback",
    "NamedTest": "experiments.named_tests",
    "SwarmParallelEnv": "envs.parallel",
    "SwarmVecEnv": "envs.sb3",
    "make_vec_env": "envs.sb3",
    "PPO": "training.ppo",
    "collect": "experiments.datasets",
    "deploy": "deployment.pipeline",
    "export": "deployment.checking",
    "imitate": "training.imitation",
    "compare": "experiments.fits",
    "fit": "experiments.fits",
    "Scores": "experiments.scores",
    "load_scores": "experiments.stored",
    "Entry": "experiments.benchmark.entries",
    "freeze_benchmark": "experiments.benchmark.protocol",
    "leaderboard": "experiments.stored",
    "run_benchmark": "experiments.benchmark.running",
    "verify_entry": "experiments.benchmark.verifying",
    "run_sweep": "experiments.sweeps",
    "table": "experiments.stored",
    "train": "training.trainer",
    "tune": "experiments.tuning",
    "evolve": "experiments.evolution",
    "write_report": "experiments.report",
    "write_suite": "experiments.freezing",
}

__all__ = [
    *("Count", "Fraction", "NonNegative", "Number", "Point", "Positive", "follows"),
    *("over", "memory", "total", "using_backend", "normal", "uniform", "way_home", "way_to"),
    *("freeze", "is_present", "remove"),
    *("Vec", "between", "capped", "cross", "direction", "dot", "norm"),
    *("rotated", "squared", "unit", "unrotated", "Scene", "View"),
    *("BehindObstacle", "Box", "Disc", "Explicit", "FromFile", "Gaussian", "Mixture", "Ring"),
    "Start",
    *("ActionError", "ConfigError", "DivergenceError", "FixedError", "KernelError"),
    *("OutputError", "PolicyError", "SwarmSimError", "TrialError"),
    *controllers.__all__,
    *environments.__all__,
    *envs.__all__,
    *evaluation.__all__,
    *events.__all__,
    *integrators.__all__,
    *interactions.__all__,
    *loggers.__all__,
    *policies.__all__,
    *populations.__all__,
    *renderers.__all__,
    *simulators.__all__,
    *tasks.__all__,
    *tracks.__all__,
    *_LAZY,
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'swarmsim' has no attribute {name!r}")
    return pkgutil.resolve_name(f"swarmsim.{_LAZY[name]}:{name}")
