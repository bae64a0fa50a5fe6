import base64
import re
from pathlib import Path

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import swarmsim as ss


class Constant:
    def __init__(self, action):
        self.action = action

    def __call__(self, observation):
        return self.action


def test_it_runs_when_due_and_keeps_the_best(tmp_path):
    evaluator = ss.Evaluator("Drive-v0", every=100, run_dir="run", episodes=5)
    assert (
        len(evaluator.run("lama")) == 5 and not evaluator.history and not list(tmp_path.iterdir())
    )
    assert evaluator.run_if_needed(99, "lama") is None
    results = [
        evaluator.run_if_needed(*each)
        for each in [(120, "idle"), (200, "lama"), (220, "lama"), (320, "idle")]
    ]
    assert [each and (each.step, each.is_best) for each in results] == [
        (120, True),
        None,
        (220, True),
        (320, False),
    ]
    assert evaluator.best_reward == results[2].mean == np.mean(evaluator.run(evaluator.best_actor))
    logged = EventAccumulator("run/tensorboard").Reload().Scalars("eval/success_rate")
    assert sorted((event.step, event.value) for event in logged) == [
        (each.step, pytest.approx(each.summary["success_rate"]["value"]))
        for each in evaluator.history
    ]
    video = evaluator.visualize_best()
    assert (
        video.parent == Path("run/videos") and imageio_ffmpeg.count_frames_and_secs(video)[0] > 200
    )
    with pytest.raises(ss.OutputError):
        ss.Evaluator("Drive-v0", run_dir="run")


def test_best_can_be_another_metric_and_is_an_independent_copy():
    evaluator = ss.Evaluator(
        "Drive-v0", 1, episodes=2, metric="control_effort", overrides={"task.horizon": 5}
    )
    policy = Constant([1, 0])
    for step, size in enumerate([1, 0.2, 0.5], 1):
        policy.action[0] = size
        evaluator.run_if_needed(step, policy)
    assert evaluator.best_actor.action == [0.2, 0]


def test_the_callback_scores_an_sb3_model_on_validation_episodes():
    from stable_baselines3 import PPO

    evaluator = ss.Evaluator("Drive-v0", every=256, episodes=3)
    model = PPO("MlpPolicy", gym.make("swarmsim/Drive-v0"), n_steps=128, seed=0)
    model.learn(512, ss.EvaluatorCallback(evaluator))
    assert [result.step for result in evaluator.history] == [256, 512]
    assert (
        evaluator.run(model)
        == evaluator.history[-1].rewards
        != ss.evaluate(model, "Drive-v0", 3).results[0].values("return").tolist()
    )
    model.learn(128)
    assert evaluator.run(evaluator.best_actor) == evaluator.best.rewards


def test_a_notebook_gets_a_player_of_bounded_size():
    import nbclient
    import nbformat

    code = """import swarmsim
evaluator = swarmsim.Evaluator("Gather-v0", 1, episodes=1, overrides={"renderer.size": 128})
evaluator.run_if_needed(1, "idle")
evaluator.visualize_best()"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    html = nbclient.execute(notebook).cells[0].outputs[-1].data["text/html"]
    assert 'type="range"' in html
    Path("shown.mp4").write_bytes(base64.b64decode(re.search(r'base64,(.*?)"', html)[1]))
    assert 300 < imageio_ffmpeg.count_frames_and_secs("shown.mp4")[0] <= 500
