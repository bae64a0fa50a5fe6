"""Names, tables and figures that are fit for a paper."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import swarmsim as ss
from swarmsim.evaluation.figures import curves, success_against_time

BRIEF = {"task.horizon": 20, "task.hold": 1}
AWKWARD = ["[a](b) 50% & $x_1^2$", r"*#~{}\input|<b>`", "α × ő à---b"]


def labels(policies):
    return [each.policy for each in ss.evaluate(policies, "Drive-v0", 2, overrides=BRIEF).results]


def test_a_mapping_names_policies_and_a_block_is_still_one():
    mine = ss.load_policy("idle")
    assert labels({"ours": mine, "base": {"type": "lama", "alpha": 8}}) == ["ours", "base"]
    assert mine.name == "idle"
    assert labels({"alpha": 8}) == ["lama(alpha=8)"]
    with pytest.raises(ss.ConfigError, match="did you mean 'alpha'"):
        labels({"alpah": 8})


def test_no_two_policies_share_a_label():
    assert labels([ss.Lama(), ss.Lama(alpha=8), ss.Idle()]) == ["Lama", "Lama(alpha=8)", "Idle"]
    assert labels(["idle", "idle", {"idle (2)": "lama"}]) == ["idle", "idle (3)", "idle (2)"]
    assert labels(["lama", {"lama": "idle"}]) == ["lama (2)", "lama"]


def test_a_sweep_takes_names_and_gives_a_table_and_a_report(cli):
    sweep = {"grid": {"populations.targets.count": [1, 2]}, "episodes": 2}
    sweep["policies"] = {"R&D": "lama", "none": "idle"}
    ss.run_sweep("Drive-v0", "out", workers=1, overrides=BRIEF | {"sweep": sweep})
    status, latex, _ = cli("table", "out", "--format", "latex")
    assert status == 0 and r"{number of targets} & policy" in latex and r"{2} & R\&D & 0" in latex
    html = ss.write_report("out").read_text()
    order = [
        html.index(each) for each in ("A sweep of Drive-v0", "<table", "Scores against", "<img")
    ]
    assert order == sorted(order)
    assert "unknown format" in cli("table", "out", "--format", "word")[2]


@pytest.fixture
def awkward():
    return ss.evaluate(dict.fromkeys(AWKWARD, "idle"), "Drive-v0", 2, overrides=BRIEF)


def test_names_stay_text_in_markdown(awkward):
    tokens = (
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(awkward.to_markdown())
    )
    cells = [each.children for each in tokens if each.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert set(AWKWARD) <= {"".join(part.content for part in cell) for cell in cells}


def test_names_stay_text_in_latex(awkward):
    latex = awkward.to_latex()
    rows = [line for line in latex.splitlines() if line.endswith(r"\\")]
    assert [len(re.findall(r"(?<!\\)&", row)) for row in rows] == [3] * 4
    assert r"\`a-{}-{}-b" in latex
    assert r"\input" not in latex and not re.search(r"(?<!\\)[%$#_]", "".join(rows))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="it needs LaTeX")
def test_the_latex_compiles(awkward):
    preamble = r"\documentclass{article}\usepackage{booktabs, graphicx}\begin{document}"
    Path("paper.tex").write_text(f"{preamble}\n{awkward.to_latex()}\\end{{document}}", "utf-8")
    assert subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], input=b"").returncode == 0


def test_counts_get_whole_ticks_and_legends_lie_off_the_data(awkward):
    points = [(count, awkward.summary) for count in (1, 2, 3)]
    figure = curves("populations.herders.count", {"a": points, "b": points})
    assert figure.axes[0].get_xlabel() == "number of herders"
    assert figure.axes[0].get_xticks().tolist() == [1, 2, 3]
    for each in figure, success_against_time(awkward.to_dict()):
        each.draw_without_rendering()
        (legend,) = each.legends
        assert not any(legend.get_window_extent().overlaps(axes.bbox) for axes in each.axes)
