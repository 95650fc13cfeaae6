import base64
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import reference

import beopt

HOSTILE = "<script>alert(1)</script> $x_1$ 50% \\input{y} \x1b[2J"


@pytest.fixture(scope="module")
def report():
    base = beopt.load("incomplete")
    names = {"state_names": [HOSTILE], "action_names": ["a&b", "[c]"]}
    mdp = beopt.MDP(base.mdp.transitions, base.mdp.rewards, **names)
    functions = beopt.FiniteClass(base.functions.q, names=[HOSTILE, "true"])
    return beopt.report(mdp, functions, 0.1, name=HOSTILE, episodes=50)


def test_the_page_is_self_contained_and_keeps_text_as_text(report, tmp_path):
    report.save_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    sources = re.findall(r'(?:src|href)="(?!data:,)([^"]*)"', page)
    figures = [base64.b64decode(s.removeprefix("data:image/svg+xml;base64,")) for s in sources]
    assert [ElementTree.fromstring(svg).tag[-3:] for svg in figures] == ["svg"] * 5
    for heading in ("Assumptions", "Dimensions", "against ε", "GOLF", "OLIVE", "Checks"):
        assert re.search(f"<h3[^<]*{heading}", page), heading


def test_every_result_shows_in_a_notebook_and_as_text(report):
    parts = [report, report.assumptions, report.eluder, report.ranks["q"], report.golf]
    parts += [report.olive, report.olive.phases[0], report.profile, report.verification]
    for part in parts:
        assert "<script" not in part._repr_html_()
        assert "\x1b" not in str(part)
        assert str(part).split()[0] in part._repr_html_().replace("&lt;", "<").replace("&gt;", ">")


def test_latex_keeps_text_as_text(report):
    latex = report.dimensions["dirac-q"].to_latex()
    assert r"\$x\_1\$ 50\% \textbackslash{}input\{y\}" in latex
    assert r"a\&b" in latex
    assert r"$\mathbf{1}$" in latex


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_a_report_is_written_for_every_kind_of_class(kind, cli, tmp_path):
    model = f"random:kind={kind},states=2,horizon=2,count=2"
    outcome = cli("report", model, "--eps=0.3", "--episodes=20", "--html", tmp_path / "r.html")
    assert (outcome.code, "0 violated" in outcome.out) == (0, True)
    assert (tmp_path / "r.html").read_text().count("<img") == 5


def test_a_report_with_no_time_is_still_whole(cli, tmp_path):
    outcome = cli("report", "riverswim", "--time-limit=0", "--html", tmp_path / "r.html")
    assert outcome.code == 3
    assert "open (time-limit)" in (tmp_path / "r.html").read_text()


EXAMPLES = {
    "frozen_lake.py": "is at least 3",
    "golf_and_olive.py": "regret 10000 after 10,000 episodes\nOLIVE has suboptimality 0",
    "golf_on_a_linear_mdp.py": "Q* is in the set",
    "refute_a_conjecture.py": "completeness fails",
}


@pytest.mark.parametrize(
    "path", sorted((reference.ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_every_example_runs(path, cli, tmp_path):
    output = subprocess.check_output([sys.executable, path], cwd=tmp_path, encoding="utf-8")
    assert EXAMPLES[path.name] in output
    if path.name == "refute_a_conjecture.py":
        assert cli("verify", tmp_path).code == 0
