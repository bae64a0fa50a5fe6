import csv
import multiprocessing
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import swarmsim as ss
from swarmsim.support.folders import locked
from tests.helpers import SWARMSIM, python, wait_for, write

SWEEP = """
extends: Drive-v0
task: {horizon: 300, hold: 20}
sweep:
  grid: {populations.targets.sigma: [0.5, 2], populations.herders.max_speed: [2, 8]}
  policies: [lama, pretrained]
  episodes: 6
"""
TROUBLE = """
import os, signal, swarmsim
class Trouble(swarmsim.Idle):
    marker: str = ""
    def reset(self, seeds):
        if not self.marker:
            raise RuntimeError("no luck")
        if not os.path.exists(self.marker):
            open(self.marker, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
"""


def table(folder):
    with Path(folder, "results.csv").open() as file:
        return list(csv.DictReader(file))


def trial_times():
    return {path: path.stat().st_mtime_ns for path in Path("out/trials").iterdir()}


@pytest.fixture
def deadly(tmp_path):
    """A sweep with a policy that kills its worker, the first time that it runs."""
    write("lab/trouble.py", TROUBLE)
    policies = f'[lama, {{type: "trouble:Trouble", marker: {tmp_path}/died}}, pretrained]'
    return write("lab/sweep.yaml", SWEEP.replace("[lama, pretrained]", policies))


def test_a_sweep_gives_the_evaluators_rows_and_resumes(cli):
    assert cli("sweep", write("sweep.yaml", SWEEP), "--out", "out", "--workers", 2)[0] == 0
    rows, first = table("out"), trial_times()
    last = {"task": {"horizon": 300, "hold": 20}, "populations.targets.sigma": 2}
    assert len(rows) == 8
    assert (
        float(rows[-1]["return"])
        == ss.evaluate("pretrained", "Drive-v0", 6, overrides=last).summary["return"]["value"]
    )

    assert cli("sweep", "sweep.yaml", "--out", "out")[0] == 0
    assert table("out") == rows and trial_times() == first
    assert (
        cli(
            "sweep",
            write("sweep.yaml", SWEEP.replace("0.5, 2", "2, 3")),
            "--out",
            "out",
            "--workers",
            1,
        )[0]
        == 0
    )
    assert table("out")[:4] == rows[4:] and len(table("out")) == 8 and len(trial_times()) == 12
    assert (
        cli("sweep", "sweep.yaml", "--out", "out", "--workers", 1, "--set", "task.hold=1")[0] == 0
    )
    assert not {row["trial"] for row in rows} & {row["trial"] for row in table("out")}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("[2, 8]", "[2, -8]"), "must not be negative"),
        (("sigma", "sigmaa"), "did you mean 'sigma'"),
        (("pretrained", "lamma"), "did you mean 'lama'"),
        (("pretrained", "'swarmsim:Disc'"), "not a subclass"),
        (("episodes: 6", f"seeds: {list(range(2000))}"), "limit is 10,000"),
    ],
)
def test_every_trial_is_checked_before_the_first_starts(cli, change, message):
    status, _, err = cli("sweep", write("sweep.yaml", SWEEP.replace(*change)), "--out", "out")
    assert status == 2 and message in err and not Path("out").exists()


def test_a_failed_trial_or_dead_worker_spares_the_others(cli, deadly):
    write(deadly, deadly.read_text().replace("[lama,", "['trouble:Trouble',"))
    assert cli("sweep", deadly, "--out", "out", "--workers", 1)[0] == 1
    assert [row["status"] for row in table("out")] == ["failed", "done", "done"] * 4
    assert "no luck" in table("out")[0]["error"] and Path("died").exists()


def test_a_trial_can_train_first():
    sweep = {"policies": ["train"], "episodes": 2}
    tiny = {"steps": 256, "slots": 4, "validation": {"episodes": 1}}
    (row,) = ss.run_sweep(
        {"extends": "Drive-v0", "training": tiny, "sweep": sweep}, "out", workers=1
    )["rows"]
    assert row["summary"] == ss.evaluate(f"out/trials/{row['trial']}", "Drive-v0", 2).summary


@pytest.fixture
def ray_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    local = os.environ | {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options = f"--head --block --node-ip-address=127.0.0.1 --port={port}"
        options += f" --num-cpus=1 --temp-dir={folder}"
        options += (
            " --include-dashboard=false --disable-usage-stats --object-store-memory=100000000"
        )
        command = [Path(sys.executable).with_name("ray"), "start", *options.split()]
        with subprocess.Popen(command, cwd=folder, env=local, stdout=subprocess.DEVNULL) as head:
            try:
                wait_for(
                    lambda: head.poll() is not None or Path(folder, "ray_current_cluster").exists()
                )
                assert head.poll() is None
                yield f"127.0.0.1:{port}", local
            finally:
                head.terminate()


@pytest.mark.slow
def test_ray_gives_the_same_rows_though_a_worker_is_killed(cli, deadly, ray_address):
    address, environment = ray_address
    subprocess.run(
        [*SWARMSIM, "sweep", deadly, "--out", "ray", "--ray", address],
        env=environment,
        check=True,
        timeout=200,
    )
    assert Path("died").exists()
    assert cli("sweep", deadly, "--out", "local", "--workers", 1)[0] == 0
    assert table("ray") == table("local") and len(table("ray")) == 12
    within_a_program = f"""import ray, swarmsim
ray.init(address="{address}")
brief = {{"extends": "Drive-v0", "sweep": {{"episodes": 1}}}}
(row,) = swarmsim.run_sweep(brief, "borrowed", ray="auto")["rows"]
print("summary" in row, ray.is_initialized())"""
    assert python(within_a_program, env=environment, timeout=200).endswith("True True")


LAW = """
import numpy, swarmsim
from constants import STRENGTH
class Law(swarmsim.Interaction):
    def get_interaction(self):
        return numpy.array([STRENGTH * float(numpy.load("weights.npy")), 0])
"""
OWN_LAW = """
extends: Drive-v0
task: {horizon: 9, hold: 1}
interactions: {fear: {type: "swept_law:Law", target: targets, source: herders}}
sweep: {episodes: 2}
"""


def test_a_row_is_run_again_once_code_or_weights_behind_it_change(cli):
    def score():
        assert cli("sweep", "sweep.yaml", "--out", "out", "--workers", 1)[0] == 0
        return table("out")[0]["return"]

    write("swept_law.py", LAW), write("constants.py", "STRENGTH = 1"), write("sweep.yaml", OWN_LAW)
    np.save("weights.npy", 1)
    first, times = score(), trial_times()
    assert (score(), trial_times()) == (first, times)
    write("constants.py", "STRENGTH = 2.0")
    assert score() != first
    np.save("weights.npy", 0.5)
    assert score() == first
    assert table("out/earlier-1")[0]["return"] == first != table("out/earlier-2")[0]["return"]


def test_a_damaged_trial_is_run_again_and_a_folder_is_not_shared(cli):
    brief = {"extends": "Drive-v0", "sweep": {"episodes": 2}}
    rows = ss.run_sweep(brief, "out", workers=1)["rows"]
    for path in *Path("out/trials").iterdir(), Path("out/sweep.json"):
        path.write_bytes(path.read_bytes()[:50])
    assert ss.run_sweep(brief, "out", workers=1)["rows"] == rows
    with pytest.raises(ss.OutputError, match="holds a sweep of Drive-v0"):
        ss.run_sweep(brief | {"extends": "Gather-v0"}, "out")
    with locked(Path("out")), pytest.raises(ss.OutputError, match="in use"):
        ss.run_sweep(brief, "out")


def test_an_attribute_that_would_not_reach_the_workers_is_refused():
    sheep = ss.BrownianMotion()
    sheep.mood = 3
    with pytest.raises(ss.ConfigError, match=r"BrownianMotion\.mood would not reach"):
        ss.run_sweep({"extends": "Drive-v0", "populations": {"targets": sheep}, "sweep": {}}, "out")


def test_workers_keep_to_the_allowed_cpus(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    seen, sweep = [], {"seeds": [0, 1], "episodes": 1}
    ss.run_sweep(
        {"extends": "Drive-v0", "sweep": sweep},
        "out",
        progress=lambda *_: seen.append(len(multiprocessing.active_children())),
    )
    assert max(seen) == 1
