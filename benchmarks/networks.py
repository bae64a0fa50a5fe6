"""How fast our networks learn, each beside another library's at equal settings."""

import json
import os
import sys

from benchmarks.common import markdown, processor, publish
from benchmarks.speed import peers
from benchmarks.speed.__main__ import measure
from benchmarks.speed.cases import Case, Contender

# Those of the default recipe on Gather.
SETTINGS = {"worlds": 128, "layers": [64, 64], "n_steps": 32, "batch_size": 1024, "n_epochs": 1}
FLAT, SET = {"observation": {"type": "Egocentric"}}, {"observation": {"type": "AgentSet"}}
JOINT = {"observation": {"type": "Positions"}, "control": "joint", "normalize_rewards": False}
# RecurrentPPO has an LSTM for the actor and one for the critic, unless it is told to share one.
TWO_LSTMS = {"lstm_hidden_size": 32}
ONE_LSTM = TWO_LSTMS | {"shared_lstm": True, "enable_critic_lstm": False}


def learner(label, function="learners:recipe", python="own", updates=16, **more):
    arguments = json.dumps(SETTINGS | {"updates": updates} | more)
    return Contender(label, f"benchmarks.speed.{function}", arguments, python)


def memory(title, observation, network, lstm):
    peer = {"algorithm": "sb3_contrib:RecurrentPPO", "arguments": {"policy_kwargs": lstm}}
    return Case(
        title,
        "step",
        learner("swarmsim", training=observation | {"network": "recurrent"}),
        learner("sb3-contrib's RecurrentPPO", training=observation | peer | {"network": network}),
    )


def joint(title, **settings):
    settings = {"worlds": 256, "updates": 64} | settings
    peer = learner("PPO and the env in one JAX loop", "peer_jax_ppo:ppo", "pip", **settings)
    return Case(title, "step", learner("swarmsim", training=JOINT, **settings), peer)


CASES = [
    memory("Memory, on `Egocentric`", FLAT, "mlp", TWO_LSTMS),
    memory("The same, with the peer's LSTM shared", FLAT, "mlp", ONE_LSTM),
    memory("Memory, behind the same attention", SET, "attention", TWO_LSTMS),
    Case(
        "An MLP with a central critic",
        "step",
        learner("swarmsim", training=FLAT | {"critic": "central"}),
        learner("BenchMARL's MAPPO", "learners:mappo"),
    ),
    joint("A joint MLP"),
    joint("The same, with 4 epochs", n_epochs=4, batch_size=2048),
    joint("One epoch, in 2,048 worlds", worlds=2048, updates=8, batch_size=4096),
]


def main():
    pythons, rows = peers.install(), []
    for case in CASES:
        (ours, peer), _ = measure(case, pythons, None)
        rates = (f"{1 / each:,.0f} steps/s" for each in (ours, peer))
        rows.append([case.title, case.peer.label, *rates, f"{peer / ours:.1f}×"])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    table = markdown(["Case", "Peer", "Ours", "Peer's", "Ratio"], rows)
    machine = f"Measured on {os.cpu_count()} cores of an {processor()}."
    publish("docs/performance.md", "networks", f"{table}\n\n{machine}")


if __name__ == "__main__":
    main()
