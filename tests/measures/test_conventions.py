"""Every norm, scale and base, by every route through the solver, against the definition."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import reference
from conventions import brute_force, drawn, every_convention, valid

import beopt
from beopt._sequences import one_threshold, table_stage
from beopt._sequences.outcome import Found
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search import driver
from beopt._sequences.sequence import Convention

TINY = Fraction(1, 10**12)


def assert_right(result, table, options):
    assert result.value == brute_force(table, result.eps, **options)
    values = [[table[g][j] for j in result.sequence] for g in result.witnesses]
    assert list(map(list, result.evidence)) == values
    assert valid(values, result.eps, **options)


@pytest.fixture
def never_tiny(monkeypatch):
    monkeypatch.setattr(table_stage, "solve_tiny", lambda *arguments: None)


@every_convention
def test_tiny_tables(options):
    for seed in range(60):
        table, eps = drawn(seed)
        assert_right(beopt.de_dimension(table, eps, **options), table, options)


@every_convention
def test_ranked_tables(options, never_tiny):
    for seed in range(60, 90):
        table, eps = drawn(seed)
        assert_right(beopt.de_dimension(table, eps, **options), table, options)


@every_convention
def test_the_compiled_search_without_the_beam(options, monkeypatch):
    monkeypatch.setattr(driver, "is_small", lambda table: False)
    for seed in range(90, 130):
        table, eps = drawn(seed, most=6)
        value = beopt.de_dimension(table, eps, **options).value
        ranked = RankedTable(beopt.Table(table), eps, convention=Convention(**options))
        if value:
            search = driver.Searcher(ranked, 1)
            found = [isinstance(search.find(n, lambda: False), Found) for n in (value + 1, value)]
            assert found == [False, True], seed


@every_convention
def test_the_milp(options):
    for seed in range(8):
        table, eps = drawn(seed, most=4)
        assert_right(beopt.de_dimension(table, eps, "milp", **options), table, options)


@every_convention
def test_profiles_on_both_sides_of_every_step(options):
    for seed in range(12):
        table, _ = drawn(seed, most=4)
        profile = beopt.de_profile(table, **options)
        assert profile.exact
        marks = {p.eps for p in profile.points} | {abs(x) for row in table for x in row}
        for eps in {mark + shift for mark in marks for shift in (-TINY, 0, TINY)}:
            if eps > 0:
                assert profile.at(eps).value == beopt.de_dimension(table, eps, **options).value


def test_a_fixed_scale_rises_exactly_at_an_irrational_load():
    profile = beopt.de_profile([[2, 0, 2], [0, 2, 2], [1, 1, 2]], scale="fixed")
    below, above = "1.414213562373095048801688724209", "1.414213562373095048801688724210"
    assert [profile.at(eps).value for eps in (below, above, 2)] == [2, 3, 0]


def test_a_fixed_scale_on_a_grid_says_nothing_between_its_points():
    profile = beopt.de_profile([[2, 1], [1, 2]], scale="fixed", grid=["1/2", 1, 2])
    assert [point.value for point in profile.points] == [1, 2, 0]
    with pytest.raises(beopt.InputError, match="not on the grid"):
        profile.at("3/2")


@every_convention
def test_bases(options):
    for seed in range(10):
        values, eps = drawn(seed, most=4)
        rows = np.array(values)
        each = [brute_force(rows - base, eps, **options) for base in rows]
        for base, value in [*enumerate(each), ("any", max(each))]:
            result = beopt.eluder_dimension(values, eps, base=base, **options)
            assert result.value == value == each[result.base_index]
            assert {second for _, second in result.witnesses} <= {result.base_index}
            profile = beopt.eluder_profile(values, base=base, smallest=eps, **options)
            assert profile.at(eps).value == value
        every = (rows[:, None] - rows).reshape(-1, len(rows.T))
        value = beopt.eluder_dimension(values, eps, **options).value
        assert value == brute_force(every, eps, **options)


@every_convention
@pytest.mark.parametrize("kind", ["finite", "product"])
def test_classes(kind, options):
    problem, eps = reference.random_problem(kind, 1, count=3), Fraction(1, 8)
    mdp, functions = problem.mdp, problem.functions
    for family, type_ in itertools.product(("greedy", "dirac"), "qv"):
        result = beopt.be_dimension(mdp, functions, eps, family, type_, by_step=True, **options)
        for h, step in enumerate(result.steps):
            table = reference.bellman_table(mdp, functions, h, family, type_)
            assert step.value == brute_force(table, eps, **options)
    result = beopt.eluder_dimension(functions, eps, base="any", by_step=True, **options)
    for layers, step in zip(functions.layers, result.steps, strict=True):
        rows = layers.reshape(len(layers), -1)
        assert step.value == max(brute_force(rows - base, eps, **options) for base in rows)


@pytest.mark.parametrize("scale", ["fixed", "each"])
def test_a_reduction_that_does_not_fit_leaves_a_true_bracket(scale, never_tiny, monkeypatch):
    monkeypatch.setattr(one_threshold, "_MOST_FRACTIONS", 1)
    results = []
    for seed in range(15):
        table, eps = drawn(seed)
        results.append(result := beopt.de_dimension(table, eps, scale=scale))
        assert result.lower <= brute_force(table, eps, scale=scale) <= result.upper
    assert {result.stop for result in results} == {None, "size-limit"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"norm": 3}, "norm must be 1 or 2"),
        ({"norm": True}, "norm must be 1 or 2"),
        ({"norm": [1]}, "norm must be 1 or 2"),
        ({"scale": "own"}, "scale"),
        ({"base": "all"}, 'base must be "any"'),
        ({"base": 2}, "base is 2, out of range"),
        ({"base": -1}, "base must be at least 0"),
    ],
)
def test_a_bad_convention_is_refused(options, message):
    with pytest.raises(beopt.InputError, match=message):
        beopt.eluder_dimension([[0], [1]], "1/2", **options)


@pytest.mark.parametrize(
    ("command", "flag", "ours", "theirs"),
    [
        ("eluder moving-base", "--base=any", 4, 3),
        ("dim raised-scale --family=dirac", "--scale=fixed", 2, 1),
        ("dim common-scale --family=dirac", "--scale=each", 1, 3),
        ("dim separation --family=dirac", "--norm=1", 4, 2),
    ],
)
def test_both_numbers_of_each_example_in_the_manual(cli, command, flag, ours, theirs):
    name, value = flag[2:].split("=")
    assert cli(*command.split(), "--json").json["value"] == ours
    other = cli(*command.split(), flag, "--json").json
    assert (other["value"], str(other[name])) == (theirs, value)
    _, model, *family = command.split()
    points = cli("profile", model, *(family or ["--eluder"]), flag, "--json").json["points"]
    eps = Fraction(other["eps"])
    assert [p["value"] for p in points if Fraction(p["eps"]) <= eps][-1] == theirs


def test_floats_give_3_where_rationals_give_2():
    problem = beopt.load("float-tie")
    table = beopt.bellman_table(problem.mdp, problem.functions, 0, "dirac").tolist()
    assert beopt.de_dimension(table, problem.eps).value == 2
    assert valid(np.array(table, float)[np.ix_([0, 1, 2], [0, 1, 2])], 0.1, 2, "common")


def test_conventions_in_model_files_and_sweeps(tmp_path, cli):
    problem = beopt.load("moving-base")
    known = (
        beopt.Known("eluder", 3, "1/2", base="any"),
        beopt.Known("eluder", 4, "1/2", base=0, norm=1, scale="each"),
    )
    beopt.save(tmp_path / "m.toml", beopt.Problem(problem.mdp, problem.functions, known=known))
    assert (loaded := beopt.load(tmp_path / "m.toml")).known == known
    assert [check.verdict for check in beopt.verify_known(loaded)] == ["holds", "violated"]
    flags = "--task=eluder", "--base=0,any", "--norm=1,2", "-j1", "-o", tmp_path / "s.jsonl"
    records = cli("sweep", "moving-base", *flags, "--json").json["records"]
    assert len(records) == 4
    for record in records:
        options = {
            "base": record["parameters"]["base"],
            "norm": record["parameters"].get("norm", 2),
        }
        assert record["result"]["lower"] == beopt.eluder_dimension(problem, "1/2", **options).value


@every_convention
def test_a_complete_tabular_class_on_points_has_one_answer(options, tmp_path):
    mdp = reference.random_problem("tabular", 0).mdp
    box = beopt.TabularClass.for_mdp(mdp)
    for result in (
        beopt.be_dimension(mdp, box, "1/20", "dirac", **options),
        beopt.eluder_dimension(box, "1/20", **options),
    ):
        assert result.value == 4
        assert valid(result.evidence, result.eps, **options)
        result.save_certificate(tmp_path / "c.json", upper=True)
        check = beopt.check_certificate(tmp_path / "c.json")
        assert check.lower == 4
        assert check.upper in (4, None)


@pytest.mark.parametrize("scale", ["fixed", "each"])
def test_witnesses_that_can_be_shrunk_need_one_scale_only(scale, tmp_path):
    halving, linear = beopt.load("linear-halving"), beopt.load("linear-mdp:states=2,horizon=2")
    results = [
        beopt.eluder_dimension(halving.functions, halving.eps, scale=scale),
        beopt.be_dimension(linear.mdp, linear.functions, "1/10", "dirac", scale=scale),
    ]
    common = beopt.be_dimension(linear.mdp, linear.functions, "1/10", "dirac")
    assert [result.value for result in results] == [halving.known[0].value, common.value]
    members = reference.sampled_members(linear.functions, 30, np.random.default_rng(0))
    assert (
        beopt.be_dimension(linear.mdp, members, "1/10", "dirac", scale=scale).value <= common.value
    )
    for result in results:
        assert valid(result.evidence, result.eps, 2, scale)
        result.save_certificate(tmp_path / "c.json", upper=True)
        check = beopt.check_certificate(tmp_path / "c.json")
        assert check.lower == result.value <= (check.upper or result.value)


def test_a_continuous_class_refuses_what_it_cannot_answer():
    ball = beopt.LinearClass([[[1], [2]]], 1, horizon=1)
    far = beopt.MDP([[[1], [1]]], [[5, 0]], horizon=1)
    with pytest.raises(beopt.InputError, match="norm=1 is offered for"):
        beopt.eluder_dimension(ball, "1/10", norm=1)
    with pytest.raises(beopt.InputError, match="base is offered for"):
        beopt.eluder_profile(ball, base="any")
    with pytest.raises(beopt.InputError, match='scale="each"'):
        beopt.be_dimension(far, ball, "1/10", "dirac", scale="each")


def test_the_v_type_rank_of_a_block_mdp_stays_2_as_the_q_type_grows():
    problems = [beopt.catalogue.get("block-mdp", observations=n) for n in (2, 3)]
    q, v = ([beopt.bellman_rank(p.mdp, p.functions, kind).value for p in problems] for kind in "qv")
    assert v == [2, 2]
    assert 2 < q[0] < q[1]
