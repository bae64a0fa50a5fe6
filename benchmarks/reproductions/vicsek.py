"""The polarisation of Vicsek's particles against their noise."""

import numpy as np

import swarmsim
from benchmarks.common import IMAGES, markdown, publish
from swarmsim.renderers.plots import add_legend, new_axes, save_figure

NOISES = [0, 1, 2, 2.5, 3, 3.5, 4, 5, 2 * np.pi]
SIZES, DENSITY, RUNS = (100, 400), 4, 8


def polarisation(count, noise):
    box = {"low": [0, 0], "high": [(count / DENSITY) ** 0.5] * 2}
    particles = swarmsim.Vicsek(count=count, heading_noise=noise, start=swarmsim.Box(**box))
    simulator = swarmsim.Simulator(
        [particles],
        environment=swarmsim.EmptyEnvironment(boundary=swarmsim.Periodic(**box)),
        integrator=swarmsim.EulerMaruyamaIntegrator(dt=1),
        worlds=RUNS,
    )
    simulator.reset(0)
    orders = []
    for _ in range(3000):
        simulator.step()
        orders.append(abs(np.exp(1j * particles.x[..., 2]).mean(axis=1)))
    return np.mean(orders[2000:])


def main():
    axes, rows = new_axes("noise η", "polarisation"), []
    for count in SIZES:
        orders = [polarisation(count, noise) for noise in NOISES]
        axes.plot(NOISES, orders, "o-", label=f"N = {count}")
        rows.append([str(count), *(f"{each:.2f}" for each in orders), f"{count**-0.5:.2f}"])
    add_legend(axes)
    save_figure(axes.figure, IMAGES / "vicsek.png")
    header = ["N", *(f"η = {noise:.2g}" for noise in NOISES), "1/√N"]
    publish("docs/reproductions.md", "vicsek", markdown(header, rows))


if __name__ == "__main__":
    main()
