"""VMAS's `simple_tag` with seven agents: another task, so only a guide to scale."""

import vmas


def batch(worlds):
    env = vmas.make_env("simple_tag", worlds, device="cpu", num_adversaries=5, num_good_agents=2)
    env.reset()
    actions = env.get_random_actions()

    def block():
        for _ in range(30):
            env.step(actions)
        return 30 * worlds

    return block
