import re
import shutil
from pathlib import Path

import pytest

import swarmsim as ss
from tests.helpers import write

HOSTILE = r"<script>alert(1)</script> $\oops$"


def report(cli, folder):
    assert cli("report", folder)[0] == 0
    html = Path(folder, "report.html").read_text(encoding="utf-8")
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="(.{5})', html))
    pictures = {path.stem for path in Path(folder).glob("figures/*.png")}
    assert pictures == {path.stem for path in Path(folder).glob("figures/*.pdf")}
    assert html.count("<img") == len(pictures) and "<script" not in html
    return html, pictures


def test_a_training_run(cli, trained):
    html, pictures = report(cli, shutil.copytree(trained, "run"))
    assert pictures == {"learning-curve", "trajectories"} and "<video" in html


def test_a_logged_run(cli):
    cli("run", "Obstacle-v0", "--out", "out", "--set", "task.horizon=20")
    html, pictures = report(cli, "out")
    assert pictures == {"fraction-captured", "trajectories"} and "<video" in html


def test_an_evaluation_whose_names_stay_text(cli):
    ss.evaluate(
        ["idle", {"type": "lama", "name": HOSTILE}], "Drive-v0", 9, overrides={"name": HOSTILE}
    ).save("out")
    html, _ = report(cli, "out")
    assert "&lt;script&gt;" in html and "100.0% [70.1%, 100.0%]" in html


def test_a_sweep(cli):
    grid = {"task.hold": [1, 2], "task.horizon": [3, 4]}
    ss.run_sweep({"extends": "Drive-v0", "sweep": {"grid": grid, "episodes": 2}}, "out", workers=1)
    assert report(cli, "out")[1] == {"curves", "heat-map-1"}


@pytest.mark.parametrize("content", [None, "{", '{"format_version": 9}'])
def test_a_folder_without_usable_results_is_refused(cli, content):
    if content:
        write("sweep.json", content)
    assert cli("report", ".")[0] == 2
