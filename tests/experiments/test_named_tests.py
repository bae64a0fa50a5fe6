import json
from pathlib import Path

import pytest

import swarmsim as ss
from swarmsim.experiments import named_tests
from swarmsim.policies.loading import checkpoints
from tests.helpers import write


@pytest.fixture
def run_named(cli, trained):
    write(
        "own_test.py",
        """
import swarmsim
class Gains(swarmsim.NamedTest):
    def cases(self):
        return (swarmsim.Case(alpha, swarmsim.Lama(alpha=alpha)) for alpha in (1, 9))
""",
    )
    write(
        "tests.yaml",
        f"""
extends: Drive-v0
tests:
  ../floor: {{type: RandomPolicy, episodes: 4}}
  chosen: {{type: Checkpoint, run: {trained}, step: {min(checkpoints(trained))}, episodes: 4}}
  missing: {{type: Checkpoint, run: {trained}, step: 1}}
  latest: {{type: LatestCheckpoint, run: {trained}, episodes: 4}}
  curve: {{type: AllCheckpoints, run: {trained}, episodes: 4}}
  rough:
    type: Robustness
    episodes: 4
    conditions: {{noisy: {{populations.targets.sigma: 9}}}}
  own: {{type: "own_test:Gains", episodes: 4}}
""",
    )

    def run(name, status=0):
        assert cli("test", "tests.yaml", "--name", name, "--out", name)[0] == status
        return json.loads(Path(name, "test.json").read_text())["rows"] if status != 2 else None

    return run


def test_the_first_test_runs_by_default_and_its_name_stays_inside(run_named, cli):
    assert cli("test", "tests.yaml")[0] == 0
    (row,) = json.loads(Path("runs/floor-1/test.json").read_text())["rows"]
    assert row["episodes"] == ss.evaluate("random", "Drive-v0", 4).episodes


def test_checkpoints_meet_identical_conditions(run_named, trained):
    curve = run_named("curve")
    assert [row["case"] for row in curve] == list(checkpoints(trained))
    assert run_named("chosen")[0]["episodes"] == curve[0]["episodes"]
    assert run_named("latest")[0]["episodes"] == curve[-1]["episodes"]
    assert Path("curve/test.png").exists() and Path("curve/test.csv").exists()
    run_named("missing", status=2)


def test_robustness_and_a_users_own_test(run_named):
    assert [row["summary"]["success_rate"]["value"] for row in run_named("rough")] == [1, 0]
    slow, fast = (row["summary"]["settling_steps"]["value"] for row in run_named("own"))
    assert slow > fast


def test_ctrl_c_keeps_the_finished_rows(run_named, monkeypatch):
    evaluations = iter([ss.evaluate, ss.evaluate])

    def interrupted(*arguments, **options):
        if (evaluate := next(evaluations, None)) is None:
            raise KeyboardInterrupt
        return evaluate(*arguments, **options)

    monkeypatch.setattr(named_tests, "evaluate", interrupted)
    assert len(run_named("curve", status=130)) == 2
