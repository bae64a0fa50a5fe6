import json
import os
import shutil
import subprocess
import sys

from tests.helpers import ROOT, python


def test_the_wheel_works_outside_the_checkout(tmp_path):
    shutil.copytree(
        ROOT / "swarmsim", "source/swarmsim", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, "source")
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "./source"], check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", "site", *tmp_path.glob("*.whl")], check=True
    )
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert python("import swarmsim; print(swarmsim.__file__)", env=installed).startswith(
        str(tmp_path)
    )

    def swarmsim(command):
        return subprocess.check_output(["site/bin/swarmsim", *command.split()], env=installed)

    scores = json.loads(swarmsim("evaluate Drive-v0 --policy pretrained --json --out scores"))
    assert scores["results"][0]["summary"]["success_rate"]["value"] > 0.95
    assert swarmsim("report scores").strip().endswith(b"report.html")
