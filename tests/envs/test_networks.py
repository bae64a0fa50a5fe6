"""What users' own networks need: slots by herder, the true state, sets, images, and batches."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import swarmsim as ss


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_slots_by_herder_are_the_teams_rows(mode):
    brief = {"task.horizon": 4, "task.hold": 1, "reward": ss.HerderReward()}
    team, each = (
        gym.make_vec("swarmsim/Gather-v0", 3, per_herder=x, overrides=brief, autoreset_mode=mode)
        for x in (False, True)
    )
    assert each.num_envs == 6 and each.reset(seed=1)[0] in each.observation_space
    team.reset(seed=1)
    for actions in np.random.default_rng(0).uniform(-1, 1, (9, 6, 2)):
        joint, split = team.step(actions.reshape(3, 4)), each.step(actions)
        np.testing.assert_array_equal(split[0].reshape(3, -1), joint[0])
        np.testing.assert_allclose(split[1].reshape(3, 2).mean(axis=1), joint[1])
        np.testing.assert_array_equal(split[3], joint[3].repeat(2))
        if "final_obs" in joint[4]:
            np.testing.assert_array_equal(
                np.hstack(split[4]["final_obs"][2:4]), joint[4]["final_obs"][1]
            )
    with pytest.raises(ss.ConfigError, match="reset together"):
        each.reset(options={"reset_mask": np.arange(6) == 0})


def test_the_state_is_true_whatever_is_sensed():
    blind = {"task.sensing_radius": 1, "task.observation_noise": 3}
    envs = ss.make_vec_env("Gather-v0", 3, per_herder=True, overrides=blind)
    envs.reset()
    positions = np.hstack([envs.simulator.herders.x, envs.simulator.targets.x]).reshape(3, -1)
    np.testing.assert_allclose(envs.state(), positions / 25, rtol=1e-6)
    assert envs.state()[0] in envs.state_space


def observed(observation, **more):
    """By a herder at (0, 10), whose first axis points up and whose second points left."""
    places = {"herders": [[0, 10], [-5, 10]], "targets": [[0, 15], [0, -30], [3, 10]]}
    settings = {
        f"populations.{name}": {"count": len(x), "start": {"type": "Explicit", "positions": x}}
        for name, x in places.items()
    }
    env = ss.SwarmEnv("Gather-v0", settings | {"observation": observation} | more, backend="python")
    observation = env.reset(seed=0)[0]
    assert observation in env.observation_space
    return observation.reshape(2, -1)[0]


def test_a_set_lists_what_is_seen_and_masks_the_rest():
    rows = observed(ss.AgentSet(targets=4, near=5, far=15), **{"task.sensing_radius": 20})
    home = np.array([[-10, 0], [-10, -5], [-10, 3], [-15, 0]])
    home = home / (np.hypot(*home.T)[:, None] + 15)
    flags = [[1, 1, 0, 0], [1, 0, 0, 0], [1, 0, 1, 0], [1, 0, 1, 0]]
    seen = np.hstack([flags, [[0, 0], [0, 0.5], [0, -3 / 8], [0.5, 0]], home, np.zeros((4, 2))])
    np.testing.assert_allclose(rows.reshape(6, 10), np.vstack([seen, np.zeros((2, 10))]), atol=1e-6)


def test_an_image_shows_terrain_agents_and_goal_in_the_herders_frame():
    rock = {"environment.obstacles": [{"type": "Circle", "center": [8, 18], "radius": 3}]}
    image = observed(ss.TopDown(size=32, half_width=16), **rock).reshape(4, 32, 32)
    left, ahead = np.mgrid[-15.5:16, -15.5:16]
    np.testing.assert_array_equal(image[0], np.hypot(ahead - 8, left + 8) < 3.5)
    np.testing.assert_array_equal(image[3], np.hypot(ahead + 10, left) <= 5)
    for channel, total in (image[1], [2, 0, 5]), (image[2], [2, 5, -3]):
        np.testing.assert_allclose(
            [(channel * x).sum() for x in (1, ahead, left)], total, atol=1e-5
        )


BRIEF = {"task.horizon": 30, "task.hold": 1}


def returns(policy, **options):
    return (
        ss.evaluate(policy, "Gather-v0", 5, overrides=BRIEF, **options).results[0].values("return")
    )


class Recurrent(torch.nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.cell = torch.nn.GRUCell(inputs, 2)

    def forward(self, observations, state):
        return (state := self.cell(observations, state)), state


def test_a_batch_scores_as_one_episode_at_a_time_does():
    torch.manual_seed(0)
    size = ss.SwarmEnv("Gather-v0").observation_space.shape[0]
    joint, shared = torch.nn.Linear(size, 4), Recurrent(size // 2)

    class OneByOne:
        state = None

        def __call__(self, observation):
            self.state = shared.cell(torch.as_tensor(observation).view(2, -1), self.state).detach()
            return self.state.numpy().ravel()

    expected = returns(lambda x: joint(torch.as_tensor(x)).detach().numpy())
    weight, bias = (each.detach().numpy() for each in joint.parameters())
    for batched in joint, ss.Batched(lambda x: x @ weight.T + bias):
        np.testing.assert_allclose(returns(batched), expected, rtol=1e-4)
    np.testing.assert_allclose(returns(shared), returns(OneByOne()), rtol=1e-4)
    np.testing.assert_array_equal(returns(shared), returns(shared, batch_size=2))


def test_a_module_that_fits_no_observation_is_refused():
    with pytest.raises(ss.PolicyError, match=r"the team's.*each herder's"):
        returns(torch.nn.Linear(3, 2))
