import base64
import re
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
import reference

import beopt
from beopt._measures.dimension.answers import Answers
from beopt._measures.dimension.api import bellman_question
from beopt._runtime.budget import Budget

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


def opening(model, **options):
    p = beopt.load(model)
    options = {"episodes": 20, "profile": False} | options
    return " ".join(beopt.report(p.mdp, p.functions, p.eps, **options).summary)


def test_the_opening_says_which_guarantees_apply():
    assert "GOLF and OLIVE both apply. GOLF's regret was 8 in 20 " in opening("combination-lock")
    assert "this run used another" in opening("combination-lock", beta=1)
    assert "OLIVE's guarantee applies and GOLF's does not" in opening("incomplete")
    assert "neither learner has a guarantee" in opening("separation:m=4")


def test_the_opening_tells_the_theorem_from_the_measured_bound():
    assert "golf-theorem, which holds too" in opening("combination-lock")
    assert "golf-theorem, which is not checked here (needs completeness" in opening("incomplete")


def test_the_opening_says_why_a_run_did_not_learn():
    text = opening("linear-mdp", episodes=8)
    assert re.search(r"It used β = 1\d\d.*The least β .* is 0\.0.*never bound", text)


def test_statements_and_rates_wait_for_a_flag(cli):
    command = "report", "incomplete", "--episodes=20"
    short, long = cli(*command).out, cli(*command, "--details").out
    assert short.splitlines()[1].startswith("  At ε = 1/10 the BE dimension is 1 ")
    assert long.startswith(short)
    assert ("Statements" in short, "Statements" in long, "rates" in long) == (False, True, True)
    assert cli(*command, "--json").json["verification"]["rates"]


def hard_problem():
    """One step and many states, so that the dirac and eluder searches are on a random table."""
    values = np.random.default_rng(0).integers(-99, 100, (60, 1, 30, 2))
    mdp = beopt.MDP(np.full((30, 2, 30), Fraction(1, 30)), np.zeros((30, 2), dtype=int), 1)
    return mdp, beopt.FiniteClass(values)


def test_one_budget_covers_everything_and_the_headline_comes_first(clock):
    tasks = []
    found = beopt.report(*hard_problem(), 1, budget=0.3, episodes=20, progress=tasks.append)
    assert clock() < 0.33
    assert tasks[0] == "greedy dimension"
    assert (found.dimensions["greedy-q"].closed, found.golf.episodes) == (True, 20)
    assert "The dirac one is open because the time ran out" in found.summary[0]
    assert not found.eluder.closed
    assert "d is the upper end of" in found.verification.rates[1].note
    assert "No check needs the eluder dimension" in str(found)
    with pytest.raises(beopt.InputError, match="budget"):
        beopt.report(*hard_problem(), 1, budget=-1)


def test_an_open_answer_gains_from_a_later_profile():
    p = beopt.load("random:kind=finite,states=4,horizon=2,count=9")
    answers = Answers(bellman_question(p.mdp, p.functions, "dirac", "q"), 1)
    (spent := Budget(0)).cutoff = -1  # not even the grace that follows a time limit
    answers.solve(eps := Fraction(1, 10), spent, by_step=True)
    assert not answers.at(eps).closed
    answers.profile(eps / 10, Budget())
    found = answers.at(eps)
    truth = beopt.be_dimension(p.mdp, p.functions, eps, "dirac", by_step=True)
    assert (found.value, found.stop) == (truth.value, None)
    assert beopt.de_dimension(found.evidence, eps).value == found.value
    assert found.steps[found.step].value == max(step.upper for step in found.steps) == found.value
    assert all(x.lower <= y.value <= x.upper for x, y in zip(found.steps, truth.steps))


def test_a_smaller_scale_never_shows_a_smaller_lower_bound():
    answers = Answers(bellman_question(*hard_problem(), "dirac", "q"), 1)
    (spent := Budget(0)).cutoff = -1
    answers.solve(Fraction(1), spent, by_step=False)
    answers.solve(Fraction(10), Budget(0.02), by_step=False)
    assert answers.at(Fraction(1)).lower >= answers.at(Fraction(10)).lower > 5
