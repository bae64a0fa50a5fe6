"""The manual's code samples and the examples run as they are printed."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from tests.helpers import ROOT, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A block whose first line is `# name.yaml` or `# name.py` is a file to save.
FILE_NAME = re.compile(r"# ([\w/]+\.(?:yaml|py))\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_samples(page, cli):
    """`python` and `console` blocks are run in order. `sh` blocks install things or take long."""
    shutil.copytree(ROOT / "configs", "configs")
    namespace = {"__name__": "manual"}
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name := FILE_NAME.match(code):
            write(name[1], code)
        elif language == "python":
            exec(code, namespace)
        elif language == "console":
            for command in re.findall(r"^\$ swarmsim (.*)", code, re.MULTILINE):
                status, _, errors = cli(*shlex.split(command, comments=True))
                assert status == 0, errors


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_the_references_name_every_component_and_parameter():
    import swarmsim as ss
    from swarmsim.config.component import parameters_of

    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for family in ss.Population.__base__.__subclasses__():
        for name, kind in family.builtin_types().items():
            assert all(f"`{word}`" in text for word in (name, *parameters_of(kind))), name


def test_taking_the_first_episodes_to_finish_is_biased():
    example = runpy.run_path(str(Path(ROOT, "examples", "first_to_finish.py")))
    assert example["first_to_finish"](1024) < 0.85 * example["first_to_finish"](4)
    assert example["fixed_set"](1024) == example["fixed_set"](4)
