"""Generated levels, their routes and hidden goals on the GPU as on the host."""

import swarmsim as ss
from tests.cuda.test_cuda import HOST, assert_alike
from tests.helpers import random_actions


def test_each_world_restarts_in_the_level_that_it_would_on_the_host():
    overrides = {"environment.levels.count": 100, "task.horizon": 2}
    ours, theirs = (
        ss.SwarmVectorEnv("Explore-Easy-v0", 2, overrides, backend=x) for x in ("cuda", HOST)
    )
    assert_alike(ours.reset(seed=0), theirs.reset(seed=0))
    for actions in random_actions(theirs.action_space, 4):
        assert_alike(ours.step(actions), theirs.step(actions))
