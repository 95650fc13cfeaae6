import ast
import hashlib
import inspect
import json
import sys

import pytest
import reference

import beopt
from beopt._checker import checker

FLOAT_TIE = [[0.13, 0, 0.13], [0, 0.13, 0.13], [0.05, 0.12, 0.13]]


def checked(result, path, change=None):
    result.save_certificate(path)
    if change:
        document = json.loads(path.read_text())
        change(document)
        path.write_text(json.dumps(document))
    return beopt.check_certificate(path)


def rehash(document):
    canonical = json.dumps(document["instance"], sort_keys=True, separators=(",", ":"))
    document["instance_sha256"] = hashlib.sha256(canonical.encode()).hexdigest()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_every_question_has_a_valid_certificate(kind, seed, tmp_path):
    problem = reference.random_problem(kind, seed, realizable=False)
    results = [beopt.eluder_dimension(problem.functions, 0.2)]
    for family in ("greedy", "dirac"):
        for form in "qv" if kind in ("finite", "product") else "q":
            results += beopt.be_dimension(
                problem.mdp, problem.functions, 0.2, family, form, by_step=True, time_limit=0.3
            ).steps
    assert any(result.lower for result in results)
    for result in results:
        assert checked(result, tmp_path / "proof.json").lower == result.lower


def test_the_check_says_which_bound_it_has_checked(tmp_path):
    message = str(checked(beopt.eluder_dimension(FLOAT_TIE, 0.1), tmp_path / "proof.json"))
    assert "eluder dimension at ε = 1/10 is at least 2" in message
    assert "The upper bound was not" in message


def swap(key, value):
    return lambda document: document.update({key: value})


def tie_as_a_third_element(document):
    document.update(lower=3, sequence=[0, 1, 2], witnesses=[0, 1, 2], scale_squared="169/10000")


def change_an_unused_entry(document):
    document["instance"]["table"].append([1, 1, 1])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (swap("lower", 3), "must have 3 entries"),
        (swap("eps", 1), "below ε"),
        (swap("eps", 0), "not positive"),
        (swap("scale_squared", 1), "does not exceed"),
        (swap("sequence", [0, 0]), "witness"),
        (swap("witnesses", [0, -1]), "not in 0..2"),
        (swap("question", "be"), "no such dimension"),
        (swap("upper", 2), "unexpected"),
        (swap("instance", None), "malformed"),
        (tie_as_a_third_element, "does not exceed"),
        (change_an_unused_entry, "instance was changed"),
    ],
)
def test_a_tampered_certificate_fails(change, complaint, tmp_path):
    check = checked(beopt.de_dimension(FLOAT_TIE, 0.1), tmp_path / "proof.json", change)
    assert not check
    assert complaint in check.message


@pytest.mark.parametrize(("kind", "bound"), [("tabular", "high"), ("linear", "radius")])
def test_a_witness_outside_the_class_fails(kind, bound, tmp_path):
    def shrink_the_class(document):
        functions = document["instance"]["functions"]
        functions[bound] = functions.get("low", ["1/1000"] * 2)
        rehash(document)

    problem = reference.random_problem(kind, 0)
    result = beopt.eluder_dimension(problem.functions, 0.1)
    check = checked(result, tmp_path / "proof.json", shrink_the_class)
    assert "leaves the box" in check.message or "exceed the radius" in check.message


def test_a_newer_certificate_is_refused(tmp_path):
    with pytest.raises(beopt.InputError, match="newer than this beopt"):
        checked(beopt.de_dimension([[1]], 0.5), tmp_path / "proof.json", swap("version", 3))


def test_the_checker_imports_only_the_standard_library_and_has_no_floats():
    for node in ast.walk(ast.parse(inspect.getsource(checker))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [node.names[0].name]
            assert names[0].split(".")[0] in sys.stdlib_module_names
        assert not (isinstance(node, ast.Constant) and isinstance(node.value, float))
        assert not (isinstance(node, ast.Name) and node.id == "float")
