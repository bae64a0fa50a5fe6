"""Build a simulator from components, steer it yourself, and film it."""

import numpy as np

import swarmsim as ss

sheep = ss.BrownianMotion(count=20, sigma=0.3, start=ss.Disc(radius=9))
dogs = ss.SimpleIntegrators(count=6, max_speed=8, start=ss.Ring(inner=13, outer=14))
simulator = ss.GymSimulator(
    populations=[sheep, dogs],
    interactions=[ss.HarmonicRepulsion(sheep, dogs, strength=3, range=2.5)],
    environment=ss.ShepherdingEnvironment(goal_radius=5),
    logger=ss.ShepherdingLogger(),
    render_mode="rgb_array",
)


def spiral_inward():
    for step in range(500):
        angles = 0.025 * step + np.linspace(0, 2 * np.pi, dogs.N, endpoint=False)
        ring = max(5, 12 - 0.02 * step) * np.column_stack([np.cos(angles), np.sin(angles)])
        simulator.step(10 * (ring - dogs.x))
        yield simulator.render()
        if simulator.logger.check_termination():
            return


simulator.reset(seed=0)
print("Wrote", ss.write_video(spiral_inward(), "spiral.mp4"))
print(f"{simulator.logger.fraction_captured:.0%} of the sheep are in the goal.")
