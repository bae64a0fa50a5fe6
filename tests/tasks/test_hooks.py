"""A subclass of any built-in gets its hooks called, and `super()` gives the built-in's result."""

from dataclasses import replace

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.config.component import parameters_of
from swarmsim.config.documents import override
from swarmsim.evaluation.episodes import Episodes
from swarmsim.tasks.observations.terms import EgocentricTerm
from tests.helpers import family_types, placed
from tests.tasks.test_parameters import BASE, CASES, HERD, REWARD_TERMS, TARGETS

HOOKS = {
    ss.Population: ("get_drift", "input_limit", "reset"),
    ss.Interaction: ("get_interaction", "reset"),
    ss.Environment: ("update",),
    ss.Reward: ("compute",),
    ss.Observation: ("compute",),
    ss.SuccessRule: ("is_met",),
    ss.Controller: ("control", "reset"),
    ss.Start: ("sample",),
    ss.Distribution: ("sample",),
    ss.Logger: ("log",),
    ss.Renderer: ("draw",),
}
DISC = {"type": "Circle", "center": [0, 0], "radius": 5}
COSTLY = {
    "home": {"type": "Reach", "region": DISC},
    "crop": {"type": "Avoid", "region": DISC | {"center": [6, 0]}, "fails": False, "cost": 1},
}
# These need recorded tracks, or a side other than the herders.
ELSEWHERE = ss.Recorded, ss.FromTracks, ss.EvasionReward, ss.ZeroSumReward
PEN = DISC | {"radius": 2, "center": {"type": "Ring", "inner": 9, "outer": 10}}
PENNED = {
    "environment.goals": {"pens": {"type": "Pens", "count": 2, "seen_by": "drone", "region": PEN}},
    "populations.drone": {"type": "SimpleIntegrators", "max_speed": 8},
    "task.herders": ["herders", "drone"],
    "task.messages": {"size": 3},
}
PLACES = CASES | {
    "Scouting": ("policy", {}, {}, PENNED),
    "FixedPopulation": (TARGETS, HERD, {}, {}),
    **dict.fromkeys(("Idle", "Random"), ("policy", {}, {}, {})),
    **dict.fromkeys(REWARD_TERMS, ("reward", {}, {}, {})),
    "ZoneCost": ("reward", {}, {}, {"environment.goals": COSTLY}),
    "Stack": ("observation", {"terms": {"a": {"type": "TargetBearings"}}}, {}, {}),
    "Sum": ("reward", {"terms": {"a": {"type": "HerderReward", "weight": 2}}}, {}, {}),
    **{kind.__name__: ("logger", {}, {}, {}) for kind in family_types(ss.Logger)},
}
WALK = [
    pytest.param(kind, hook, id=f"{kind.__name__}.{hook}")
    for family, hooks in HOOKS.items()
    for kind in family_types(family)
    for hook in hooks
    if kind not in ELSEWHERE and not issubclass(kind, EgocentricTerm)
]


def outputs(kind, name):
    """What an evaluation, an env and a renderer give, with this type in its place in a task."""
    place, block, _, settings = PLACES[name]
    document = override(BASE, settings | {"task.sensing_radius": 6, "task.observation_noise": 0.1})
    if place in ("policy", "logger"):
        component = kind(**block)
    else:
        config = ss.TaskConfig.load(document, {place: {"type": name} | block})
        built = config
        for key in place.split("."):
            built = built[key] if isinstance(built, dict) else getattr(built, key)
        component = kind(**{key: getattr(built, key) for key in parameters_of(kind)})
    config = ss.TaskConfig.load(document, {} if place == "policy" else {place: component})
    policy = ss.load_policy(component if place == "policy" else "lama")
    episodes = Episodes(ss.Task(config, 8), policy)
    for first in 8, 0:  # the second episodes must not remember the first
        for _ in episodes.play(np.arange(first, first + 8, dtype=np.uint64)):
            pass
    envs = ss.SwarmVectorEnv(config, 8, render_mode="rgb_array")
    seen = [envs.reset(seed=0)[0], *envs.step(np.full(envs.action_space.shape, 0.5))[:2]]
    seen += [envs.simulator.render()] if place == "renderer" else []
    envs.close()
    return [*seen, [[row["return"], row["path_length"], row["length"]] for row in episodes.rows()]]


@pytest.mark.parametrize(("kind", "hook"), WALK)
@pytest.mark.slow
def test_an_override_is_called_and_super_gives_the_builtins_result(kind, hook, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,2\n" * 5)
    calls = []

    def spy(self, *arguments):
        calls.append(hook)
        return getattr(super(subclass, self), hook)(*arguments)

    subclass = type("Own", (kind,), {hook: spy})
    for ours, theirs in zip(
        outputs(subclass, kind.__name__), outputs(kind, kind.__name__), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)
    assert calls


def test_what_an_override_returns_is_what_runs():
    class Windy(ss.BrownianMotion):
        def get_drift(self):
            return super().get_drift() + np.array([10.0, 0.0])

    class Lazy(ss.Lama):
        def control(self, view):
            return 0 * super().control(view)

    class Constant(ss.ShepherdingReward):
        def compute(self, view):
            return np.ones(len(view.herders))

    class Never(ss.TargetsInside):
        def is_met(self, view):
            return super().is_met(view) & False

    class Loud(ss.Egocentric):
        def compute(self, view):
            return 100 * super().compute(view)

    blown = placed([0, 0], kind=Windy, sigma=0, drift=[0, 1])
    ss.Simulator([blown], horizon=20).simulate()
    np.testing.assert_allclose(blown.x, [[10, 1]])
    assert ss.evaluate(Lazy(), "Drive-v0", 5).summary["path_length"]["value"] == 0
    own = {"reward": Constant(), "task.success": Never(), "task.horizon": 500}
    rows = ss.evaluate("lama", "Drive-v0", 5, overrides=own).episodes
    assert {(row["success"], row["return"]) for row in rows} == {(False, 500)}
    env = ss.SwarmEnv("Drive-v0", {"observation": Loud()})
    np.testing.assert_allclose(
        seen := env.reset(seed=0)[0], 100 * ss.SwarmEnv("Drive-v0").reset(seed=0)[0]
    )
    assert seen in env.observation_space


def test_a_builtin_acts_on_the_view_that_it_is_given():
    class Mirrored(ss.Controller):
        def control(self, view):
            flipped = replace(view, herders=-view.herders, targets=-view.targets)
            return -ss.Lama().control(flipped)

    mirrored, lama = ss.evaluate([Mirrored(), "lama"], "Drive-v0", 3).results
    assert mirrored.episodes == lama.episodes


def test_a_users_herders_are_held_to_their_input_limit_as_it_changes():
    class Robots(ss.Population):
        max_speed: ss.Parameter = 8

        def input_limit(self):
            return self.values("max_speed")

        def get_drift(self):
            return self.u

    class Wading(ss.SimpleIntegrators):
        def input_limit(self):
            return np.where(self.x[..., :1] > 0.5, 2, 8)

    ours = ss.evaluate("lama", "Drive-v0", 3, overrides={"populations.herders": Robots()}).episodes
    for row, expected in zip(ours, ss.evaluate("lama", "Drive-v0", 3).episodes, strict=True):
        assert row == pytest.approx(expected)
    dog = placed([0, 0], kind=Wading)
    simulator = ss.GymSimulator([dog])
    for _ in range(4):
        simulator.step([[99, 0]])
    assert dog.x[0, 0] == pytest.approx(0.05 * (8 + 8 + 2 + 2))


def test_parameters_of_any_free_name_are_kept_apart_from_ours():
    class Named(ss.Population):
        noise: ss.Parameter = 0
        rate: ss.Parameter = 0

        def get_drift(self):
            return self.values("rate")

    named = Named(count=2, noise=[1, 2], rate=[20, 40], sigma=[0, 0], start=ss.Disc(radius=0))
    ss.Simulator([named]).step()
    assert named.values("noise").ravel().tolist() == [1, 2] and named.x.tolist() == [[1, 1], [2, 2]]
    with pytest.raises(ss.ConfigError, match=r"x: .*cannot have a parameter of this name"):
        type("Clash", (ss.Population,), {"__annotations__": {"x": float}})(x=1)


class Scalar(ss.SuccessRule):
    def is_met(self, view):
        return (view.targets > 0).all()


class Forgetful(ss.Population):
    def get_drift(self):
        pass


class Negative(ss.Distribution):
    def sample(self, count, draws):
        return -draws.uniform(count)


class Stepping(ss.EulerMaruyamaIntegrator):
    def step(self, populations):
        pass


class OneInput(ss.SimpleIntegrators):
    input_dim = 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"task.success": Scalar()}, r"Scalar.is_met must return numbers of shape \(3,\)"),
        ({TARGETS: Forgetful()}, "Forgetful.get_drift must return finite numbers, found None"),
        ({TARGETS + ".sigma": Negative()}, "sigma: must not be negative"),
        ({"integrator": Stepping()}, "does not call step"),
        ({TARGETS: OneInput()}, "need two inputs"),
        ({"reward": type("Empty", (ss.Reward,), {})()}, "Empty must define compute"),
        ({"populations.herders": {"type": "BrownianMotion"}}, "herders need two inputs and a max"),
    ],
)
def test_what_cannot_be_honoured_is_refused(overrides, message):
    with pytest.raises(ss.SwarmSimError, match=message):
        envs = ss.SwarmVectorEnv("Drive-v0", 3, overrides)
        envs.reset()
        envs.step(np.zeros((3, 2)))
