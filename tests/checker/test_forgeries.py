"""Whatever the checker accepts must be true, however the file was edited and resealed."""

import copy
import json
import re
from fractions import Fraction

import certifying
import numpy as np
import pytest
import reference
from certifying import claiming, for_problem, for_table, places, proven, resealed

import beopt
from beopt._checker import checker
from beopt._proofs.determinant import determinant_proof
from beopt._proofs.regions import written
from beopt._runtime.budget import Budget

RULES = ["count", "first", "skim", "last", "weigh", "split", "row", "column", "keep", "like"]


def pick(rng, items):
    return items[rng.integers(len(items))]


def edit_steps(steps, rng):
    i = rng.integers(len(steps))
    rule, *arguments = steps[i].split()
    drawn = [str(x) for x in rng.integers(6, size=rng.integers(3))]
    options = [
        [],
        [steps[i]] * 2,
        [pick(rng, steps)],
        [" ".join([pick(rng, RULES), *arguments])],
        [" ".join([rule, *drawn])],
        [" ".join([pick(rng, RULES), *drawn[:1]]), steps[i]],
    ]
    steps[i : i + 1] = pick(rng, options)


def edit_table_certificate(document, rng):
    table, choice = document["instance"]["table"], rng.integers(6)
    case = pick(rng, document["upper_proof"]["cases"])
    if choice == 0:
        row = pick(rng, table)
        row[rng.integers(len(row))] = str(Fraction(int(rng.integers(-6, 7)), 4))
    elif choice == 1:
        table.append([str(Fraction(int(x), 4)) for x in rng.integers(-1, 4, len(table[0]))])
    elif choice == 2:
        document["eps"] = str(Fraction(document["eps"]) * pick(rng, [Fraction(1, 2), 2]))
    elif choice == 3:
        document |= pick(rng, certifying.CONVENTIONS)
    elif choice == 4 and document["question"] == "eluder":
        document["base"] = pick(rng, [None, 0, "any"])
    elif case.get("steps"):
        edit_steps(case["steps"], rng)


@pytest.mark.parametrize("seed", range(4))
def test_an_edited_proof_for_a_table_is_refused_or_true(seed):
    rng, accepted, refused = np.random.default_rng(seed), 0, 0
    for _ in range(12):
        question = pick(rng, ["de", "de", "eluder"])
        table = certifying.random_table(rng, 6 if question == "de" else 4)
        honest = proven(for_table(table, "1/4", question, **pick(rng, certifying.CONVENTIONS)))
        for _ in range(30):
            forged = claiming(honest, max(0, honest["upper"] - int(rng.random() < 0.4)))
            for _ in range(rng.integers(1, 3)):
                edit_table_certificate(forged, rng)
            if (upper := checker.check(resealed(forged)).upper) is None:
                refused += 1
            else:
                accepted += 1
                assert certifying.table_dimension(forged) <= upper, forged
    assert min(accepted, refused) > 30


@pytest.mark.parametrize("kind", ["finite", "product"])
def test_a_proof_moved_to_another_question_is_refused_or_true(kind):
    problems = [reference.random_problem(kind, seed, realizable=False) for seed in range(3)]
    questions = [
        (problem, eps, family, form)
        for problem in problems
        for eps in ("1/10", "1/2")
        for family, form in [("greedy", "q"), ("dirac", "q"), ("dirac", "v"), ("policies", "q")]
    ]
    proofs = [proven(for_problem(*question)) for question in questions]
    refused = 0
    for question, document in zip(questions, proofs):
        truth = certifying.bellman_dimension(*question)
        for other in (other for other in proofs if other["upper"] < truth):
            moved = document | {key: other[key] for key in ("upper", "upper_proof")}
            assert checker.check(moved).upper is None
            refused += 1
    assert refused > 50


def nudge_a_number(tree, rng):
    leaves = [(c, k) for c, k in places(tree) if type(c[k]) in (int, str) and k != "rule"]
    holder, key = pick(rng, leaves)
    if rng.random() < 0.3:  # a whole list at once, as when every coefficient is 0
        holder, factor = pick(rng, list(places(tree)))[0], pick(rng, [0, -1, 1000])
        for inner, place in places(holder):
            if isinstance(inner, list) and re.fullmatch(r"[-/0-9]+", str(inner[place])):
                inner[place] = written(Fraction(inner[place]) * factor)
    elif isinstance(holder[key], int):
        holder[key] += pick(rng, [-1, 1])
    elif holder[key][0].isalpha():
        holder[key] = f"{pick(rng, ['use', 'try'])} {rng.integers(4)}"
    else:
        holder[key] = str(Fraction(holder[key]) * pick(rng, [0, -1, Fraction(1, 2), 2]))


def plane(radius=1, norm=2):
    points = np.random.default_rng(1).integers(-9, 10, (1, 11, 2)) * Fraction(1, 10)
    mdp = beopt.MDP(np.ones((1, 1, 11, 1)), np.zeros((1, 1, 11)))
    return beopt.Problem(mdp, beopt.LinearClass(points, radius, norm, horizon=1))


@pytest.mark.parametrize("family", [None, "dirac"])
def test_no_edit_proves_less_than_a_sequence_of_a_continuous_class(family):
    rng, honest = np.random.default_rng(0), proven(for_problem(plane(), "1/3", family))
    assert honest["upper_proof"]["cases"][0]["bands"][0]["cores"]
    problem = plane()
    solved = (
        beopt.be_dimension(problem.mdp, problem.functions, "1/3", family)
        if family
        else beopt.eluder_dimension(problem.functions, "1/3")
    )
    assert checker.check(honest).upper == solved.lower
    for _ in range(150):
        forged = claiming(honest, solved.lower - 1)
        forged["upper_proof"]["cases"][0]["bands"][0]["limits"][-1][1] -= int(rng.integers(2))
        for _ in range(rng.integers(3)):
            nudge_a_number(forged["upper_proof"], rng)
        assert checker.check(forged).upper is None
    assert beopt.eluder_dimension(plane(8).functions, "1/3", time_limit=2).lower > solved.lower
    for wider in (for_problem(plane(16), "1/3", family), for_problem(plane(), "1/48", family)):
        moved = wider | {key: honest[key] for key in ("upper", "upper_proof")}
        assert "the upper bound fails at step 0: for ε′ from" in checker.check(moved).message


@pytest.mark.parametrize("by_points", [False, True])
def test_no_edit_of_a_determinant_bound_proves_less_than_a_sequence(by_points):
    functions = beopt.LinearClass([[[Fraction(1, 2**k)] for k in range(40)]], 1, horizon=1)
    claim = checker.Claim(document := certifying.for_class(functions, "1/20"))
    honest = determinant_proof(checker.Space(claim, 0, claim.laws(0)), by_points, Budget())
    rng, longest = np.random.default_rng(0), 6  # differences of 1/16, 1/8, …, 2
    for _ in range(200):
        case = copy.deepcopy(honest)
        for _ in range(rng.integers(3)):
            nudge_a_number(case, rng)
        case["bound"] = longest - 1
        forged = document | {"upper": longest - 1, "upper_proof": {"cases": [case]}}
        assert checker.check(forged).upper is None, case
    whole = {"upper": honest["bound"], "upper_proof": {"cases": [honest]}}
    assert longest <= checker.check(document | whole).upper < 20


def forged_band(band):
    """For the points (1, 0) and (2, 1) in a ball of radius 1 at ε = 1, whose dimension is 2."""
    document = certifying.for_class(beopt.LinearClass([[[1, 0], [2, 1]]], 1, horizon=1), 1)
    case = {"rule": "sets", "bound": 1, "by_pattern": False, "cuts": [], "bands": [band]}
    return checker.check(document | {"upper": 1, "upper_proof": {"cases": [case]}}).message


@pytest.mark.parametrize(
    ("facts", "cores", "complaint"),
    [
        ([[0, [0], [[[1], [], []]]], [1, [1], [[[1], [], []]]]], [[0, 1]], "outside the rest"),
        ([[1, [0] * 9, [[["2/9"] * 9, [], []]]]], [[0]], "names a law twice"),
        ([[0, [1], [[["2/5"], [], []]]]], [[0]], "might exceed"),
        ([[0, [], []]], [[0]], "must have 1 entries"),
        ([], [[]], "core 0"),
        ([], [], "proves only 2"),
    ],
)
def test_circular_or_empty_evidence_is_refused(facts, cores, complaint):
    assert complaint in forged_band({"facts": facts, "cores": cores, "limits": []})


@pytest.mark.parametrize(
    ("cases", "complaint"),
    [
        ([["keep 0", "like 0"]], "no goal of that name"),
        ([["row 0", "row 1", "count"]], "has a solution"),
        ([["column 7"]], "still open"),
        ([["weigh"]], "all 0"),
        ([["split 0 1"]], "cannot be split"),
        ([["count"]], "2 elements are needed, and 2 rows and 2 columns are left"),
        ([["row -1"]], "whole numbers"),
        ([[]], "still open"),
        ([], "must have 1 entries"),
        ([{"rule": "same", "bound": 1, "case": 0}], "no proof of its own"),
        ([{"rule": "size", "bound": 1}], "counting gives 2"),
        ([{"rule": "size", "bound": 2}], "bound 2 is not in 0..1"),
    ],
)
def test_a_false_proof_for_the_identity_is_refused_with_its_reason(cases, complaint):
    cases = [{"rule": "table", "bound": 1, "steps": c} if type(c) is list else c for c in cases]
    document = for_table([[1, 0], [0, 1]], "1/2") | {"upper": 1, "upper_proof": {"cases": cases}}
    message = checker.check(document).message
    assert message.startswith("INVALID") and complaint in message, message


def test_a_pattern_that_a_layer_plays_cannot_be_called_impossible():
    problem = beopt.load(reference.ROOT / "models" / "linear-mdp.toml")
    honest, rng = proven(for_problem(problem, "1/10", "greedy"), aim=18), np.random.default_rng(0)
    honest = proven(for_problem(problem, "1/10", "greedy"), aim=honest["upper"] - 1)
    assert checker.check(honest).upper == honest["upper"]
    claim = checker.Claim(honest)
    for h, pattern, _ in honest["upper_proof"]["impossible"]:
        for _ in range(20):  # the patterns that are ruled out are never seen
            theta = [f"{x}/9" for x in rng.integers(-3, 4, 2)]
            policy = claim.functions.greedy(claim.functions.layer(h, theta))
            assert any(policy[s] != a for s, a in pattern)
    for theta in ([0, 0], ["1/3", 0], [0, "1/3"]):
        pattern = tuple(enumerate(claim.functions.greedy(claim.functions.layer(2, theta))))
        for _ in range(100):
            claim.impossible[2, pattern] = rng.integers(-1, 4, 4).tolist()
            with pytest.raises(checker.Invalid):
                claim.can_play(2, pattern)


@pytest.mark.parametrize("rows", [slice(None), slice(1), slice(1, None)])
def test_a_singular_factor_proves_no_determinant_bound(rows):
    """With L = 0 both sides of the inequality are 0, whatever the length."""
    document = for_problem(beopt.load("linear-basis"), 1)
    factor = [[0] * i + ["1/1000"] for i in range(9)]
    factor[rows] = [[0] * len(row) for row in factor[rows]]
    case = {"rule": "determinant", "bound": 0, "by_points": False, "weights": ["1/100"] * 9}
    forged = document | {"upper": 0, "upper_proof": {"cases": [case | {"factor": factor}]}}
    assert "0 on its diagonal" in checker.check(forged).message


def saved(result, path):
    result.save_certificate(path)
    document = json.loads(path.read_text())
    assert checker.check(document).lower == result.lower > 0
    return document


@pytest.mark.parametrize(
    ("functions", "key", "emptied", "complaint"),
    [
        (beopt.TabularClass((2, 1, 1), 0, 1), "high", -1, "the box of step {} is empty"),
        (beopt.LinearClass([[[1]]], 1, horizon=2), "radius", -1, "radius is invalid"),
        (beopt.ProductClass([[[[0]], [[1]]]] * 2), "layers", [], "the class is empty"),
        (beopt.PolytopeClass([[[1]]], [[1], [-1]], [2, -1], 2), "b", [0, -1], "step {} break"),
    ],
)
def test_an_empty_step_leaves_no_lower_bound(functions, key, emptied, complaint, tmp_path):
    document = saved(beopt.eluder_dimension(functions, "1/2"), tmp_path / "c.json")
    other = 1 - document["step"]
    document["instance"]["functions"][key][other] = emptied
    assert complaint.format(other) in checker.check(resealed(document)).message
    document.pop("member", None)
    assert checker.check(resealed(document)).lower is None


def test_a_part_of_the_instance_that_no_proof_uses_is_still_read():
    counted = {"upper": 1, "upper_proof": {"cases": [{"rule": "size", "bound": 1}]}}
    assert checker.check(for_table([[1], [0]], "1/2") | counted).upper == 1
    ragged = for_table([[1], [0, 1]], "1/2") | counted
    assert "must have 1 entries" in checker.check(ragged).message
    document = for_problem(beopt.load("incomplete"), 1, "dirac")
    document["instance"]["transitions"][0]["reward"] = {"nowhere": 1}
    assert "not in next" in checker.check(resealed(document)).message
    problem = beopt.load("families")
    document = for_problem(problem, 1, "custom", laws=problem.distributions)
    document["instance"]["distributions"]["laws"][0][0][0][0] = 1
    assert "not a probability distribution" in checker.check(resealed(document)).message


ODD = [
    None,
    True,
    -1,
    0,
    1,
    2,
    10**30,
    0.5,
    2.0,
    "",
    "x",
    "1/0",
    "-1/3",
    "9" * 30_000,
    [],
    [[]],
    {},
]


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    path, found = tmp_path_factory.mktemp("fuzz") / "c.json", []
    results = [beopt.de_dimension(certifying.random_table(np.random.default_rng(5)), "1/4")]
    for kind in reference.CLASS_KINDS:
        problem = reference.random_problem(kind, 1, realizable=False)
        results.append(beopt.be_dimension(problem.mdp, problem.functions, "1/2", time_limit=2))
    for result in results:
        result.save_certificate(path)
        found.append(proven(json.loads(path.read_text()) | {"version": 2}, result.lower, 2))
    return found


def test_damage_anywhere_gives_a_verdict_and_no_bound_that_crosses_the_truth(documents):
    rng, refused = np.random.default_rng(0), 0
    for document in documents:
        lower, upper, _ = checker.check(document)
        assert upper is not None
        for _ in range(200):
            damaged = copy.deepcopy(document)
            holder, key = pick(rng, list(places(damaged)))
            if rng.random() < 0.2:
                del holder[key]
            else:
                holder[key] = pick(rng, ODD)
            if "instance" in damaged and rng.random() < 0.8:
                damaged["instance_sha256"] = checker.fingerprint(damaged["instance"])
            verdict = checker.check(damaged)
            assert len(verdict.message) < 600
            refused += verdict.lower is None
            same = all(damaged.get(name) == document[name] for name in ("instance", "eps"))
            if verdict.lower is not None and same:
                assert verdict.lower <= upper
                assert verdict.upper is None or verdict.upper >= lower
    assert refused > 700


def test_damaged_bytes_never_raise_in_the_script(documents, tmp_path, capsys):
    rng, path = np.random.default_rng(0), tmp_path / "c.json"
    whole = json.dumps(documents[0]).encode()
    contents = [b"", b"[" * 100_000, b"\xff\xfe\x00", b"null", b'{"a": 1, "a": 1}', b"9" * 9_000]
    for _ in range(200):
        start = rng.integers(len(whole))
        contents.append(whole[:start] + rng.bytes(2) + whole[start + rng.integers(1, 9) :])
    for content in contents:
        path.write_bytes(content)
        assert checker.main([str(path)]) == 1
        assert capsys.readouterr().out.startswith("INVALID")
    assert checker.main([str(tmp_path / "missing.json")]) == checker.main([]) == 1


def counted_check(document):
    """The message, and how often the checker paused on its way."""
    pauses = []
    return checker.check(document, lambda: pauses.append(1)).message, len(pauses)


def test_an_enormous_proof_or_table_is_refused_before_the_work(monkeypatch):
    case = {"rule": "table", "bound": 1, "steps": ["count"]}
    claim = {"upper": 1, "upper_proof": {"cases": [case]}}
    message, pauses = counted_check(for_table([[0] * 3] * 3_000, 1, "eluder") | claim)
    assert "above the limit" in message and pauses < 5
    monkeypatch.setattr(checker, "MOST_STEPS", 1_000)
    case["steps"] = ["keep 1"] * 1_001
    message, pauses = counted_check(for_table([[2, 0], [0, 2]], 1) | claim)
    assert "number of steps is 1001" in message and pauses < 5
    monkeypatch.setattr(checker, "MOST_DEPTH", 10)
    case["steps"] = ["keep 1"] * 1_000
    message, pauses = counted_check(for_table([[2, 0], [0, 2]], 1) | claim)
    assert "open goals is 11" in message and pauses < 15
    case["steps"][-1] = "keep one"
    message, pauses = counted_check(for_table([[2, 0], [0, 2]], 1) | claim)
    assert "proof step 999" in message and pauses < 5
    long_numbers = [[10**4000 * i] for i in range(500)]
    message, pauses = counted_check(for_table(long_numbers, 1, "eluder") | claim)
    assert "in bits" in message and pauses < 5
    tabular = {"kind": "tabular", "low": [0], "high": [1]}
    huge = certifying.bare({"shape": [1, 10**6, 10**6], "functions": tabular}, 1, "eluder")
    assert "above the limit" in checker.check(huge).message


def paying(outcomes):
    """The one function is 0, so the dimension is 1 if these outcomes pay a reward, or else 0."""
    rows = [
        {"state": "0", "action": 0, "outcomes": outcomes},
        {"state": "7", "action": 0, "next": {"0": 1}},
    ]
    mdp = {"horizon": 1, "states": ["0", "7"], "actions": 1, "start": {"0": 1}, "transitions": rows}
    functions = {"shape": [1, 2, 1], "functions": {"kind": "finite", "q": [[[[0], [0]]]]}}
    return certifying.bare(mdp | functions, "1/2", "be", "dirac", "q")


def test_one_fingerprint_never_has_two_dimensions():
    """If keys were read as a triple, their order would set the reward and leave the hash alone."""
    case = {"rule": "table", "bound": 0, "steps": ["count"]}
    none = {"upper": 0, "upper_proof": {"cases": [case]}}
    one = {"lower": 1, "sequence": [[0, 0]], "witnesses": [0]}
    assert checker.check(paying([["7", 1, 0]]) | none).upper == 0
    assert checker.check(paying([["0", 1, 7]]) | one).lower == 1
    unpaid, paid = paying([dict.fromkeys("710")]) | none, paying([dict.fromkeys("017")]) | one
    assert unpaid["instance_sha256"] == paid["instance_sha256"]
    for forged in (unpaid, paid, paying(["017"]) | one, paying({"017": 0}) | one):
        assert "must be a list" in checker.check(forged).message


@pytest.mark.parametrize("rows", ["", {}])
def test_the_inequalities_of_a_polytope_must_be_a_list(rows):
    document = certifying.for_class(beopt.PolytopeClass.bounded([[[1]]], 0, 1, horizon=1), 1)
    document["instance"]["functions"] |= {"A": [rows], "b": [[]]}
    assert "must be a list" in checker.check(resealed(document)).message


def test_the_claim_does_not_round_eps_to_a_tie():
    """At ε = 1/2 itself the dimension is 0."""
    eps = Fraction(1, 2) - Fraction(1, 10**50)
    document = for_table([["1/2"]], eps) | {"lower": 1, "sequence": [0], "witnesses": [0]}
    assert f"at ε = {eps} is at least 1" in checker.check(document).message


UNEVEN = beopt.ProductClass([[[[0]], [[1]]], [[[0]]]])


@pytest.mark.parametrize(("base", "lower"), [(0, 1), (1, None), (-1, None)])
def test_a_base_must_exist_at_every_step(base, lower):
    document = certifying.for_class(UNEVEN, "1/2", base=base)
    if base >= 0:
        document |= {"lower": 1, "sequence": [[0, 0]], "witnesses": [[1 - base, base]]}
    assert checker.check(document).lower == lower


@pytest.mark.parametrize(
    "model", [UNEVEN, beopt.LinearClass([[[1]]], 1, horizon=2)], ids=["smaller", "continuous"]
)
def test_a_model_without_the_base_is_another_model(model, tmp_path):
    path, functions = tmp_path / "c.json", beopt.ProductClass([[[[0]], [[1]]]] * 2)
    path.write_text(json.dumps(certifying.for_class(functions, "1/2", base=1)))
    assert beopt.check_certificate(path, problem=functions)
    assert "about another model" in beopt.check_certificate(path, problem=model).message


@pytest.mark.parametrize("version", [True, 2.0, "2", 0, 3])
def test_the_version_is_the_integer_1_or_2(version):
    document = for_table([[1]], "1/2") | {"version": version}
    assert "not a beopt certificate" in checker.check(document).message


def test_a_box_that_is_empty_at_its_last_pair_is_refused():
    document = certifying.for_class(beopt.TabularClass((1, 1, 2), 0, 1), 1)
    for ends in ({"low": [0], "high": [[[1, -1]]]}, {"low": [[[0, 2]]], "high": [1]}):
        document["instance"]["functions"] |= ends
        assert "is empty" in checker.check(resealed(document)).message
