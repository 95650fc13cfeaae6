"""LaTeX that compiles and fits a page, views in a notebook, and names in any script."""

import shutil
import subprocess
import warnings

import numpy as np
import pytest
import reference

import beopt
from beopt._render.latex import tables
from beopt._render.latex_text import escape
from beopt._render.text import render
from beopt._runtime.sections import Numeral, Section

NAMES = ["状态一", "حالة", "\x07\x1b[2J\n", "$\\frac{", 'é--ő"ệ', "W" * 80, "\ud800", "<b>&"]


def labelled_result():
    return beopt.de_dimension(beopt.Table(np.eye(len(NAMES), dtype=int), NAMES, NAMES), "1/2")


@pytest.mark.parametrize("suffix", ["pdf", "svg", "png"])
def test_names_in_any_script_are_drawn_with_no_warning(suffix, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure = beopt.plot(labelled_result(), tmp_path / f"e.{suffix}")
        beopt.plot({name: [1, 2] for name in NAMES}, tmp_path / f"r.{suffix}")
    assert any(x.get_text().startswith("[U+72B6]") for x in figure.axes[0].get_yticklabels())


def test_a_figure_that_the_user_saves_again_has_no_type_3_font(tmp_path):
    beopt.plot({"mine": [1, 2]}).savefig(tmp_path / "again.pdf")
    content = (tmp_path / "again.pdf").read_bytes()
    assert (b"/Type3" in content, b"/CIDFontType2" in content) == (False, True)


def test_a_page_keeps_other_scripts_as_they_are(tmp_path):
    labelled_result().save_html(tmp_path / "e.html")
    page = (tmp_path / "e.html").read_text(encoding="utf-8")
    assert ("状态一" in page, "\x1b" in page, "<b>" in page) == (True, False, False)


def test_a_table_that_is_split_keeps_every_cell():
    rows = [[f"r{i}", *(f"x{i}y{j}z" for j in range(20))] for i in range(50)]
    latex = tables([Section("big", (), ["", *(f"c{j}" for j in range(20))], rows)])
    assert latex.count(r"\begin{tabular}") > 4
    assert all(latex.count(cell) == 1 for row in rows for cell in row[1:])


def test_a_table_that_fits_stays_whole_and_breaks_no_short_word():
    header = "check", "verdict", "left", "right"
    row = (
        "sec-vs-coverability",
        "undecided",
        Numeral("29.19..53.93"),
        Numeral("1.52e+04..2.461e+04"),
    )
    latex = tables([Section("Checks", [", ".join(["golf-regret-dirac"] * 9)], header, [row])])
    assert (latex.count(r"\begin{tabular}"), r"\allowbreak" in latex) == (1, False)


def test_columns_of_text_line_up_around_wide_letters():
    lines = render([Section("", (), ("name", "n"), [("状态", "1"), ("e\u0301", "2")])]).splitlines()
    assert lines[1:] == ["  name  n", "  状态  1", "  e\u0301     2"]


def test_long_names_that_differ_at_the_end_stay_apart_in_a_figure():
    names = ["W" * 300 + end for end in "ab"]
    figure = beopt.plot(beopt.de_dimension(beopt.Table([[1, 0], [0, 1]], names, names), "1/2"))
    assert sorted(x.get_text()[-1] for x in figure.axes[0].get_yticklabels()) == ["a", "b"]


def test_latex_has_only_ascii_outside_the_branch_for_unicode_engines():
    assert escape("ε′² ≤ é--") == r"$\varepsilon$$'$$^2$ $\le$ \'{e}-{}-"
    assert escape("状") == r"\ifdefined\Umathcode{状}\else{[U+72B6]}\fi{}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_export_compiles_and_fits_the_page(tmp_path):
    p = beopt.load("incomplete")
    report = beopt.report(p.mdp, p.functions, "1/10", episodes=20)
    dense = np.eye(45) + np.triu(np.random.default_rng(0).normal(size=(45, 45)) / 1e7, 1)
    results = [report, report.golf, report.olive, report.verification, report.assumptions]
    results += [labelled_result(), beopt.de_dimension(dense, "1/2"), beopt.de_dimension([[0]], 1)]
    results += [
        beopt.de_profile(np.diag(np.arange(1, 46)) / 59049),
        beopt.compare(p.mdp, None, dict.fromkeys(NAMES, "ucbvi"), 3, 0),
        beopt.sweep(["incomplete"], tmp_path / "s.jsonl", tasks=["dim", "verify"], jobs=1),
    ]
    body = "\n\n".join(result.to_latex() for result in results)
    document = f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}\n"
    (tmp_path / "t.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout


def test_an_mdp_shows_its_rewards_and_moves_in_a_notebook():
    moves = [[["2/3", "1/3"]], [[0, 1]]]
    mdp = beopt.MDP(moves, [["1/7"], [0]], 2, state_names=["<ok>", "bad"], action_names=["run"])
    cells = "<td>(&lt;ok&gt;, run)</td><td>1/7</td><td>&lt;ok&gt;: 2/3, bad: 1/3</td>"
    assert cells in mdp._repr_html_()


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_every_class_and_problem_shows_in_a_notebook(kind):
    problem = beopt.load(f"random:kind={kind},states=2,horizon=2,count=2")
    assert "(s1, a1)" in problem.functions._repr_html_()
    assert problem.functions._repr_html_().strip() in problem._repr_html_()
    assert str(problem.functions) == repr(problem.functions)


@pytest.mark.parametrize(("names", "shown"), [(None, "law 0"), (["<b>"], "&lt;b&gt;")])
def test_a_family_shows_its_laws_in_a_notebook(names, shown):
    view = beopt.Distributions([[[["1/3", "2/3", 0]]]], names=names)._repr_html_()
    assert f"<td>{shown}</td><td>1/3</td><td>2/3</td><td>0</td>" in view


def test_a_large_table_shows_its_corner():
    view = beopt.Table(np.arange(3_000).reshape(100, 30))._repr_html_()
    assert ("<td>31</td>" in view, "<td>2999</td>" in view) == (True, False)
    assert "the first 20 of 100 rows and the first 12 of 30 columns" in view
