"""Watching a simulation, and saving what happened."""

from swarmsim.loggers.base import Logbook, Logger, ShepherdingLogger
from swarmsim.loggers.reading import Run, load_run
from swarmsim.loggers.writers import MetricLogger, TrajectoryLogger

__all__ = [
    "Logbook",
    "Logger",
    "MetricLogger",
    "Run",
    "ShepherdingLogger",
    "TrajectoryLogger",
    "load_run",
]
