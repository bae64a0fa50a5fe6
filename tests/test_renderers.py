import os
import time

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import swarmsim as ss
from swarmsim.renderers import palette
from tests.helpers import TASKS, python, random_actions, rollout


def scene(step=0, herder=(10, 0), **extras):
    agents = {"sheep": np.array([[0.0, 10]]), "dogs": np.array([herder], dtype=float)}
    return ss.Scene(
        0, step, 0.05 * step, agents, "dogs", "sheep", np.array([-10.0, 0]), 4, **extras
    )


def renderer(**parameters):
    return ss.ShepherdingRenderer(size=400, center=[0, 0], half_width=20, **parameters)


def test_things_are_drawn_where_they_are_with_smooth_edges():
    frame = renderer().draw(scene(obstacles=np.array([[0, -10, 1, 0, 3, 1, 0]])))
    assert frame.shape == (400, 400, 3) and frame.dtype == np.uint8
    assert tuple(frame[200, 300]) == palette.HERDER and tuple(frame[100, 200]) == palette.TARGET
    assert tuple(frame[305, 225]) == palette.OBSTACLE and tuple(frame[315, 225]) == palette.PAPER
    assert frame[210, 110, 0] < palette.PAPER[0] - 20
    assert len(np.unique(frame[92:108, 192:208].reshape(-1, 3), axis=0)) > 10


def test_trails_follow_agents_and_drawing_twice_changes_nothing():
    painter = renderer()
    for step in range(10):
        frame = painter.draw(scene(step, (step + 0.25, 5.05)))
    assert tuple(frame[149, 245]) != palette.PAPER
    np.testing.assert_array_equal(painter.draw(scene(9, (9.25, 5.05))), frame)
    assert tuple(painter.draw(scene(0, (9.25, 5.05)))[149, 245]) == palette.PAPER


@pytest.mark.parametrize("name", TASKS)
def test_rendering_keeps_the_camera_and_leaves_the_episode_alone(name, monkeypatch):
    monkeypatch.setattr(time, "sleep", None)
    filmed, plain = ss.SwarmEnv(name, render_mode="rgb_array"), ss.SwarmEnv(name)
    actions = random_actions(plain.action_space, 5)
    filmed.reset(seed=0), plain.reset(seed=0)
    first, camera = filmed.render(), filmed.simulator.renderer.painter.camera
    np.testing.assert_array_equal(rollout(filmed, actions), rollout(plain, actions))
    assert (filmed.render() != first).any() and filmed.simulator.renderer.painter.camera == camera


def test_rgb_array_needs_no_display_and_prints_nothing():
    code = "import swarmsim; e = swarmsim.SwarmEnv(render_mode='rgb_array'); e.reset(); e.render()"
    code += "; import pygame; assert not pygame.display.get_init()"
    assert python(code, env=os.environ | {"SDL_VIDEODRIVER": "none"}) == ""


def test_the_window_shows_the_frame():
    from swarmsim.renderers.sdl import pygame

    env = ss.SwarmEnv(render_mode="human")
    env.reset(seed=0)
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    env.render_mode = "rgb_array"
    np.testing.assert_array_equal(shown, env.render())
    env.close()


def test_gymnasiums_record_video_works(tmp_path):
    env = gym.make("swarmsim/Drive-v0", render_mode="rgb_array", overrides={"task.horizon": 10})
    with gym.wrappers.RecordVideo(env, "videos") as recorder:
        rollout(recorder, random_actions(env.action_space, 10), seed=0)
    (video,) = tmp_path.glob("videos/*.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] >= 10


def test_videos_have_a_frame_for_each_step():
    short = {"task.horizon": 12, "renderer.size": 101}
    assert (
        imageio_ffmpeg.count_frames_and_secs(
            ss.record_video("lama", "Drive-v0", "-a b.mp4", overrides=short).absolute()
        )[0]
        == 13
    )
    with Image.open(
        ss.record_video(["lama", "idle"], "Drive-v0", "b.GIF", every=4, overrides=short)
    ) as gif:
        assert (gif.n_frames, gif.size) == (4, (202, 101))
    with pytest.raises(ss.ConfigError, match=r"\.mp4 or \.gif"):
        ss.record_video("lama", "Drive-v0", "c.avi")
