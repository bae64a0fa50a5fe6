from collections import defaultdict

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.experiments.play import Game
from swarmsim.renderers.sdl import pygame


@pytest.fixture
def game():
    game = Game(ss.TaskConfig.load("Gather-v0"), ss.load_policy("lama"), ss.load_policy("lama"), 0)
    yield game
    game.simulator.close()


def press(game, key):
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
    game.tick()
    return game.simulator.steps[0]


def test_pause_step_reset_and_quit(game):
    assert [
        press(game, key) for key in (pygame.K_x, pygame.K_SPACE, pygame.K_x, pygame.K_n, pygame.K_r)
    ] == [1, 1, 1, 2, 0]
    assert game.simulator.state.seed[0] == 1
    press(game, pygame.K_ESCAPE)
    assert game.renderer.window.closed


def test_keys_and_mouse_steer_the_first_herder_and_the_policy_the_other(game, monkeypatch):
    herders = game.simulator.herders
    before = herders.x.copy()
    monkeypatch.setattr(pygame.key, "get_pressed", lambda: defaultdict(bool, {pygame.K_UP: True}))
    game.tick()
    np.testing.assert_allclose(herders.x[0] - before[0], [0, 0.4], atol=1e-12)
    np.testing.assert_array_equal(herders.x[1], game.sides[1].task.simulator.herders.x[1])
    monkeypatch.setattr(pygame.mouse, "get_pressed", lambda: (True,))
    monkeypatch.setattr(pygame.mouse, "get_pos", lambda: (256, 256))
    distance = np.linalg.norm(herders.x[0])
    game.tick()
    assert np.linalg.norm(herders.x[0]) == pytest.approx(distance - 0.4)
