"""Attention over a set of agents, in SB3. The network takes any number of them."""

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import swarmsim

WIDTH, SIZE, HEADS = swarmsim.AgentSet.width, 32, 4


class Attention(BaseFeaturesExtractor):
    """Each head pools the rows that are there, with weights that it learns."""

    def __init__(self, observation_space):
        super().__init__(observation_space, SIZE)
        self.rows = nn.Sequential(nn.Linear(WIDTH, SIZE), nn.ReLU(), nn.Linear(SIZE, SIZE + HEADS))

    def forward(self, observations):
        rows = observations.unflatten(1, (-1, WIDTH))
        values, scores = self.rows(rows).split([SIZE, HEADS], dim=2)
        weights = scores.masked_fill(rows[..., :1] == 0, -1e9).softmax(dim=1)
        return torch.einsum("brh,brhv->bhv", weights, values.unflatten(2, (HEADS, -1))).flatten(1)


agents = swarmsim.AgentSet(targets=2, fellows=0)
envs = swarmsim.make_vec_env("Drive-v0", 128, per_herder=True, overrides={"observation": agents})
envs = VecNormalize(envs, norm_obs=False, gamma=0.97)
network = {"features_extractor_class": Attention, "net_arch": [32], "log_std_init": -0.2}
settings = {"n_steps": 32, "batch_size": 512, "n_epochs": 2, "learning_rate": 3e-3, "gamma": 0.97}
model = swarmsim.PPO("MlpPolicy", envs, policy_kwargs=network, seed=0, **settings).learn(200_000)

print(swarmsim.evaluate(model, "Drive-v0", 50, overrides={"populations.targets.count": 2}))
print(swarmsim.evaluate(["lama", model], "Drive-v0", 50))
