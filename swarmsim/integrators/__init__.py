"""Schemes that advance populations by one time step."""

from swarmsim.integrators.schemes import EulerMaruyamaIntegrator, HeunIntegrator, Integrator

__all__ = ["EulerMaruyamaIntegrator", "HeunIntegrator", "Integrator"]
