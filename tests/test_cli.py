import json
from pathlib import Path

import pytest

import swarmsim as ss
from swarmsim.config.yaml_io import parse_yaml
from tests.helpers import ROOT, TASKS, write


def test_list_names_tasks_policies_and_components(cli):
    status, out, _ = cli("list")
    assert status == 0 and all(name in out for name in (*TASKS, "mppi", "LennardJones"))


def test_check_prints_a_config_that_loads(cli):
    status, out, _ = cli("check", "Gather-v0", "--set", "integrator.dt=1e-3")
    assert status == 0 and parse_yaml(out, "")["integrator"]["dt"] == 0.001
    assert cli("check", write("again.yaml", out))[1] == out


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.name)
def test_the_sample_configs_are_valid(cli, path):
    assert cli("check", path)[0] == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check Gater-v0", "did you mean 'Gather-v0'"),
        ("check missing.yaml", "missing.yaml: cannot read"),
        ("check Drive-v0 --set task.hold", "KEY=VALUE"),
        ("check Drive-v0 --set training.stepz=1", "did you mean 'steps'"),
        ("run Drive-v0 --policy lamma", "did you mean 'lama'"),
        ("run Drive-v0 --seed 99999999999999999999", "a seed must be"),
        ("run Drive-v0 --out file/below", "cannot write"),
        ("run Drive-v0 --video file/below.mp4", "cannot write"),
        ("evaluate Drive-v0 --policy lama --episodes 0", "--episodes"),
        ("evaluate Drive-v0 --policy lama --split train", "unknown split"),
        ("test Drive-v0", "no `tests:` section"),
        ("sweep Drive-v0 --out out", "no such section"),
        ("train Drive-v0 --out out --resume", "no run to resume"),
    ],
)
def test_a_mistake_exits_2_with_a_message(cli, command, message):
    write("file", "")
    status, out, err = cli(*command.split())
    assert (status, out) == (2, "") and message in err


def test_the_demo_trains_scores_and_films(cli):
    status, out, _ = cli("demo", "--out", "demo", "--steps", 20_000)
    assert status == 0 and all(name in out for name in ("assign", "learned", "random"))
    history = json.loads(Path("demo/history.json").read_text())["evaluations"]
    assert [entry["step"] for entry in history] == [0, 8192, 16384]
    assert history[0]["summary"]["success_rate"]["value"] == 0
    assert Path("demo/demo.mp4").stat().st_size > 10_000


def test_every_builtin_component_is_exported():
    families = {*ss.Population.__base__.__subclasses__(), ss.Start, ss.Distribution}
    for family in families - {ss.Start.__base__}:
        for name in family.__name__, *family.builtin_types():
            assert getattr(ss, name).__name__ == name
