"""The repelling Brownian gas in HOOMD-blue."""

import time

import hoomd
import numpy as np


def gas(agents):
    side = (agents / 0.5) ** 0.5
    simulation = hoomd.Simulation(hoomd.device.CPU(notice_level=0), seed=0)
    snapshot = hoomd.Snapshot()
    snapshot.configuration.box = [side, side, 0, 0, 0, 0]
    snapshot.particles.N, snapshot.particles.types = agents, ["A"]
    snapshot.particles.position[:, :2] = (
        np.random.default_rng(0).uniform(-0.5, 0.5, (agents, 2)) * side
    )
    simulation.create_state_from_snapshot(snapshot)

    neighbours = hoomd.md.nlist.Cell(buffer=0)
    # A (1 - r / r_cut) is the harmonic law, and kT / gamma = D = σ² / 2.
    repulsion = hoomd.md.pair.DPDConservative(neighbours, default_r_cut=1)
    repulsion.params["A", "A"] = {"A": 3}
    brownian = hoomd.md.methods.Brownian(hoomd.filter.All(), kT=0.5)
    simulation.operations.integrator = hoomd.md.Integrator(
        0.05, methods=[brownian], forces=[repulsion]
    )

    def seconds_with(buffer):
        neighbours.buffer = buffer
        simulation.run(2)
        began = time.perf_counter()
        simulation.run(12)
        return time.perf_counter() - began

    neighbours.buffer = min((0, 0.2, 0.5, 1, 2, 3, 4), key=seconds_with)

    def block():
        simulation.run(50)
        return 50 * agents

    return block
