import csv
import json
import random

import numpy as np
import pytest

import swarmsim as ss
from tests.helpers import without_timing, write

SHORT = {"task.horizon": 40, "task.hold": 5, "populations.targets.start.radius": 7}
# A herder on rails and a target that stays put, so that every metric can be worked by hand.
STAGED = {
    "interactions.fear": None,
    "populations.targets": {
        "sigma": 0,
        "drift": [-20, 0],
        "start": {"type": "Explicit", "positions": [[8.5, 0]]},
    },
    "task": {"hold": 3, "horizon": 20, "escape_radius": 7},
    "observation": {"type": "Positions"},
}


@pytest.mark.parametrize("policy", ["lama", "random", "pretrained", "mppi"])
def test_rows_do_not_depend_on_the_batch_size(policy):
    overrides = SHORT if policy == "mppi" else {"task.horizon": 700}
    rows = [
        ss.evaluate(policy, "Gather-v0", 37, batch_size=size, overrides=overrides).episodes
        for size in (1, 8, 64)
    ]
    assert rows[0] == rows[1] == rows[2]
    assert ss.evaluate(policy, "Gather-v0", 5, overrides=overrides).episodes == rows[0][:5]


def test_metrics_worked_by_hand():
    # The target moves 1 a step from 8.5: it is inside from step 4, so the hold ends on step 6.
    (row,) = ss.evaluate(lambda _: [1, 1], "Drive-v0", 1, overrides=STAGED).episodes
    expected = {"success": True, "length": 6, "gathering_steps": 4, "settling_steps": 4}
    expected |= {"fraction_captured": 1, "lost_target": True, "model_calls": 0}
    expected |= {
        "path_length": 6 * 0.4,
        "control_effort": 6 * 64 * 0.05,
        "path_efficiency": 3.5 / 2.4,
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected)


def test_the_return_is_that_of_stepping_the_env():
    policy, env = ss.load_policy("pretrained", "Gather-v0"), ss.SwarmEnv("Gather-v0")
    for row in ss.evaluate(policy, "Gather-v0", 3).episodes:
        observation, rewards, ended = env.reset(seed=row["seed"])[0], [], False
        while not ended:
            observation, reward, *flags, _ = env.step(policy(observation))
            rewards, ended = [*rewards, reward], any(flags)
        assert (len(rewards), sum(rewards)) == (row["length"], pytest.approx(row["return"]))


def test_what_never_happened_is_null_in_a_row_and_the_horizon_in_a_median():
    result = ss.evaluate("idle", "Gather-v0", 5, overrides={"task.horizon": 30})
    assert {row["settling_steps"] for row in result.episodes} == {None}
    assert result.summary["settling_steps"]["value"] == 30
    assert result.summary["solved_steps"] == {"value": None, "low": None, "high": None}


def test_all_policies_meet_the_same_starts_and_noise():
    unafraid = {"interactions.fear.strength": 0, "reward.approach": 0, "task.observation_noise": 1}
    result = ss.evaluate(["idle", "random", "mppi"], "Drive-v0", 8, overrides=SHORT | unafraid)
    assert all(
        each["summary"]["return"] == {"value": 0, "low": None, "high": None}
        for each in result.differences
    )


def test_stochastic_and_stateful_callables_are_seeded_and_reset():
    class Wanderer:
        def reset(self, seed):
            self.heading = np.random.default_rng(seed).uniform(-1, 1, 2)

        def __call__(self, observation):
            self.heading = 0.9 * self.heading + 0.1 * np.random.normal(size=2) * random.random()
            return self.heading

    first, second = (
        ss.evaluate(Wanderer(), "Drive-v0", 4, overrides=SHORT, batch_size=n) for n in (1, 4)
    )
    assert without_timing(first.to_dict()) == without_timing(second.to_dict())
    assert len({row["path_length"] for row in first.episodes}) == 4


def test_run_replays_a_row_from_its_seed(cli):
    status, out, _ = cli(
        "evaluate", "Myopic-v0", "--policy", "lama", "--episodes", 4, "--seed", 7, "--json"
    )
    content = json.loads(out)
    assert (status, content["format_version"], content["task"], content["seed"]) == (
        0,
        1,
        "Myopic-v0",
        7,
    )
    row = content["results"][0]["episodes"][3]
    replayed = json.loads(cli("run", "Myopic-v0", "--policy", "lama", "--seed", row["seed"])[1])
    assert row == {key: replayed.get(key, 3) for key in row}


def test_a_suite_freezes_the_task_and_its_episodes(cli):
    task = write("mine.yaml", "extends: Drive-v0\ntask: {hold: 7}")
    assert (
        cli("suite", task, "--out", "suite.json", "--validation", 3, "--test", 5, "--seed", 2)[0]
        == 0
    )
    expected = ss.evaluate("lama", task, 5, seed=2).episodes
    task.unlink()
    assert ss.evaluate("lama", "suite.json").episodes == expected
    validation = ss.evaluate("lama", "suite.json", split="validation").episodes
    assert len(validation) == 3 and not {row["seed"] for row in validation} & {
        row["seed"] for row in expected
    }
    for change in {"episodes": 6}, {"seed": 1}, {"overrides": {"task.hold": 1}}:
        with pytest.raises(ss.ConfigError):
            ss.evaluate("lama", "suite.json", **change)
    assert cli("suite", "Drive-v0", "--out", "suite.json")[0] == 2


def test_results_are_written_as_a_table_json_csv_and_a_plot(cli, tmp_path):
    tuned = "{type: lama, delta: 1, name: '=1+1'}"
    status, out, _ = cli(
        "evaluate", "Drive-v0", "--policy", "idle", "--policy", tuned, "--episodes", 9, "--out", "e"
    )
    assert status == 0 and "Paired differences from idle" in out and "100.0% [70.1%, 100.0%]" in out
    with (tmp_path / "e" / "episodes.csv").open() as file:
        assert [row["policy"] for row in csv.DictReader(file)] == ["idle"] * 9 + ["'=1+1"] * 9
    assert {"evaluation.json", "summary.csv", "success.png"} <= {
        path.name for path in tmp_path.glob("e/*")
    }


def test_a_users_policy_is_found_in_the_working_folder(cli):
    write("my_policies.py", "class Still:\n    def __call__(self, observation): return [0, 0]")
    out = cli(
        "evaluate",
        "Drive-v0",
        "--policy",
        "my_policies:Still",
        "--policy",
        "idle",
        "--episodes",
        2,
        "--json",
    )[1]
    mine, idle = json.loads(out)["results"]
    assert mine["policy"] == "my_policies:Still" and mine["episodes"] == idle["episodes"]


@pytest.mark.parametrize(
    ("act", "cause"),
    [(lambda: [np.nan, 0], "NaN"), (lambda: [0], "shape"), (lambda: 1 / 0, "ZeroDivisionError")],
)
def test_a_failing_policy_is_named_with_its_episode(act, cause):
    class Faulty:
        episode = -1

        def reset(self):
            self.episode += 1

        def __call__(self, observation):
            return act() if self.episode == 2 else [0, 0]

    with pytest.raises(
        ss.PolicyError, match=rf"'Faulty' failed in episode 2 \(seed \d+\), step 0.*{cause}"
    ):
        ss.evaluate(Faulty(), "Drive-v0", 4, overrides=SHORT)


def test_nan_from_a_batched_controller_is_traced_to_its_episode():
    class Faulty(ss.Controller):
        def control(self, view):
            return np.where(np.arange(6)[:, None, None] == 4, np.nan, view.herders)

    with pytest.raises(ss.PolicyError, match=r"'Faulty' failed in episode 4 \(seed \d+\), step 0"):
        ss.evaluate(Faulty(), "Drive-v0", 6)
