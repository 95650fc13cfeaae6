"""One suite for every kind of class. A new kind needs only a builder in `kinds`."""

import functools
import itertools
import json
import math
import pickle
from fractions import Fraction

import enumeration
import hulls
import kinds
import numpy as np
import pytest
import reference
from kinds import HORIZON

import beopt
from beopt._model.classes.structure import structure

EPS = Fraction(3, 11)  # no entry of a case has this denominator, so nothing ties with it
POINTS = np.eye(4).reshape(4, 2, 2)

every_kind = pytest.mark.parametrize("kind", kinds.KINDS)
every_hull = pytest.mark.parametrize("kind", [*kinds.HULLS, "toy"])


@functools.cache
def case(kind, unit=1):
    """An odd seed starts in either state, which gives the richest kinds too many greedy laws."""
    return kinds.case(kind, len(kind) + (kind in ("box", "lipschitz", "toy")), unit)


def greedy_laws(mdp, corners):
    patterns = itertools.product(*map(hulls.greedy_patterns, corners))
    return np.stack([mdp.occupancy(policy) for policy in patterns], axis=1)


def samples(mdp):
    """One transition for each outcome that can occur, except those of the last pair."""
    return [
        (h, s, a, mdp.rewards[h, s, a], t)
        for h, s, a, t in np.argwhere(mdp.transitions.astype(bool)).tolist()
        if (s, a) != (1, 1)
    ]


@every_hull
def test_the_eluder_dimension_is_that_of_the_hull(kind):
    _, functions, corners = case(kind)
    found = beopt.eluder_dimension(functions, 2 * EPS, by_step=True)
    expected = [hulls.dimension_at(hulls.difference_pieces(c), POINTS, 2 * EPS) for c in corners]
    assert [step.value for step in found.steps] == expected


@every_hull
@pytest.mark.parametrize("family", ["dirac", "greedy"])
def test_the_be_dimension_is_that_of_the_hull(kind, family):
    mdp, functions, corners = case(kind)
    laws = greedy_laws(mdp, corners) if family == "greedy" else [POINTS] * HORIZON
    found = beopt.be_dimension(mdp, functions, EPS, family, by_step=True)
    for h, step in enumerate(found.steps):
        pieces = hulls.residual_pieces(mdp, corners, h)
        scales = {float(EPS), math.sqrt(step.scale_squared)}
        assert step.value == max(hulls.dimension_at(pieces, laws[h], x) for x in scales)


@every_hull
def test_the_rank_is_that_of_many_members(kind):
    mdp, functions, corners = case(kind)
    rng = np.random.default_rng(0)
    members = [
        [np.tensordot(rng.dirichlet([0.2] * len(c)), c.astype(float), 1) for c in corners]
        for _ in range(40)
    ]
    laws = greedy_laws(mdp, corners).astype(float)
    residuals = [[reference.residual(mdp, np.array(f), h) for f in members] for h in range(HORIZON)]
    errors = [
        np.tensordot(np.array(r, float), x, ([1, 2], [1, 2])) for r, x in zip(residuals, laws)
    ]
    expected = max(np.linalg.matrix_rank(matrix, 1e-10) for matrix in errors)
    assert beopt.bellman_rank(mdp, functions).value == expected


@every_hull
def test_the_assumptions_are_those_of_the_hull(kind):
    mdp, functions, corners = case(kind)
    miss = max(map(hulls.distance, corners, mdp.optimal_q))
    found = beopt.assumptions(mdp, functions)
    assert found.realizable == (miss < hulls.MARGIN)
    assert found.realizability.lower - 1e-6 <= miss <= found.realizability.upper + 1e-6
    backups = [mdp.rewards[0] + mdp.transitions[0].dot(f.max(axis=1)) for f in corners[1]]
    gap = max(hulls.distance(corners[0], backup) for backup in backups)
    assert max(gap, hulls.distance(corners[1], mdp.rewards[1])) <= found.completeness.upper + 1e-6


@every_hull
def test_the_covering_number_is_at_least_a_packing(kind):
    _, functions, corners = case(kind)
    rng, radius, packed = np.random.default_rng(0), Fraction(1, 20), 1
    for step in corners:
        apart = []
        for point in rng.dirichlet([0.3] * len(step), 80) @ step.astype(float).reshape(-1, 4):
            if all(np.abs(point - other).max() > 0.1 for other in apart):
                apart.append(point)
        packed *= len(apart)
    assert functions.log_covering_number(radius) >= math.log(packed)


@every_hull
def test_both_steps_agree_with_enumeration_and_return_members(kind):
    mdp, functions, corners = case(kind)
    data, start = samples(mdp), mdp.start.astype(float)
    batches = [[row for row in data if row[0] == h] for h in range(HORIZON)]
    steps = [
        (beopt.golf_step, enumeration.golf_value, data, 2.0),
        (beopt.olive_step, enumeration.olive_value, batches, 0.3),
    ]
    for solve, enumerate_patterns, given, width in steps:
        expected = enumerate_patterns(functions, given, width, start)
        if expected == -np.inf:
            with pytest.raises(beopt.EmptyConfidenceSet):
                solve(functions, given, width, start=mdp.start)
            continue
        found = solve(functions, given, width, start=mdp.start)
        assert found.value == pytest.approx(expected, abs=1e-5)
        assert max(map(hulls.distance, corners, np.array(found.q, float))) < hulls.MARGIN


@every_kind
def test_the_learners_run_and_every_bound_holds(kind):
    mdp, functions, _ = case(kind)
    run = beopt.golf(mdp, functions, 3)
    assert (len(run.regret), run.stop) == (3, None)
    assert beopt.olive(mdp, functions, EPS, exact=True).phases
    assert not beopt.verify_bounds(mdp, functions, EPS, rates=False, episodes=3).violated


@every_kind
def test_a_class_that_was_used_can_be_sent_to_a_worker(kind):
    mdp, functions, _ = case(kind)
    found = beopt.be_dimension(mdp, functions, EPS, "dirac")
    sent = pickle.loads(pickle.dumps(beopt.Problem(mdp, functions)))
    assert sent.functions == functions
    assert beopt.be_dimension(sent.mdp, sent.functions, EPS, "dirac").lower == found.lower


@every_kind
def test_files_and_certificates_hold_the_class(kind, tmp_path):
    mdp, functions, _ = case(kind)
    for suffix in ("toml", "npz", "json"):
        beopt.save(path := tmp_path / f"model.{suffix}", mdp, functions)
        assert beopt.load(path) == beopt.Problem(mdp, functions)
    is_old = kind in ("formula", "product", "box", "2-norm", "cube")
    assert json.loads(path.read_text())["version"] == (1 if is_old else 2)
    found = beopt.be_dimension(mdp, functions, EPS)
    found.save_certificate(tmp_path / "proof.json")
    assert beopt.check_certificate(tmp_path / "proof.json").lower == found.lower > 0
    assert json.loads((tmp_path / "proof.json").read_text())["version"] == (1 if is_old else 2)


@every_kind
def test_every_family_has_a_proof_of_both_bounds(kind):
    mdp, functions, _ = case(kind)
    own = beopt.Distributions.from_policies(mdp, [[[0, 1], [1, 0]], np.full(kinds.SHAPE, 0.5)])
    results = [beopt.eluder_dimension(functions, 2 * EPS)]
    results += [beopt.be_dimension(mdp, functions, EPS, x) for x in ("greedy", "reachable", own)]
    results.append(beopt.be_dimension(mdp, functions, 2 * EPS, "policies", scale="fixed"))
    assert [result.prove().proven_upper for result in results] == [x.value for x in results]


@every_kind
def test_no_answer_depends_on_the_units(kind):
    def answers(unit):
        mdp, functions, _ = case(kind, unit)
        found = beopt.assumptions(mdp, functions)
        step = beopt.golf_step(functions, samples(mdp), 20 * unit**2)
        return [
            beopt.eluder_dimension(functions, EPS * unit).value,
            beopt.be_dimension(mdp, functions, EPS * unit).value,
            beopt.bellman_rank(mdp, functions).value,
            found.realizable,
            found.complete,
            functions.log_covering_number(EPS * unit),
            float(step.value / unit),
        ]

    unit = Fraction(10) ** (12 if len(kind) % 2 else -12)
    assert answers(unit) == pytest.approx(answers(1), abs=1e-5)


@pytest.mark.parametrize("shear", [0, 2])
def test_a_cube_written_as_a_polytope_gives_the_same_answers(shear):
    """With a shear the polytope is no box in its own parameters, but has the same functions."""
    mdp, cube, _ = case("cube")
    change = np.array([[1, shear], [0, 1]])
    written = beopt.PolytopeClass(
        cube.features.dot(change), [*change, *-change], [[r] * 4 for r in cube.radius]
    )
    assert structure(written).regions[0].constraints.only_bounds == (shear == 0)

    def answers(functions):
        found = beopt.assumptions(mdp, functions)
        return [
            beopt.eluder_dimension(functions, EPS).value,
            *(beopt.be_dimension(mdp, functions, EPS, x).value for x in ("greedy", "dirac")),
            beopt.bellman_rank(mdp, functions).value,
            found.realizable,
            found.complete,
            functions.log_covering_number(EPS),
            beopt.default_beta(mdp, functions, 10),
            float(beopt.golf_step(functions, samples(mdp), 1).value),
        ]

    assert answers(written) == pytest.approx(answers(cube), abs=1e-5)
