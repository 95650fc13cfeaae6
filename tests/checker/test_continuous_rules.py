"""Each rule for continuous classes, on instances so small that the truth is known on paper.

Every forgery here is right but for one detail, so it passes if the checker forgets that detail.
"""

import itertools
import math
from fractions import Fraction

import kinds
import numpy as np
import pytest
from certifying import for_class, for_problem, for_table

import beopt
from beopt._checker import checker
from beopt._checker.checker import Claim, Invalid, Region, Space
from beopt._proofs.regions import InquiringClaim

ONE = Fraction(1)


def line(*points, radius=1, norm=2):
    return beopt.LinearClass([[np.atleast_1d(x).tolist() for x in points]], radius, norm, horizon=1)


def space_of(document, h=0):
    claim = InquiringClaim(document)
    return Space(claim, h, claim.laws(h))


def with_case(document, *cases):
    upper = max(case["bound"] for case in cases)
    return checker.check(document | {"upper": upper, "upper_proof": {"cases": list(cases)}})


def sets(bound, *bands, cuts=()):
    bands = [{"facts": [], "cores": [], "limits": []} | band for band in bands]
    return {"rule": "sets", "bound": bound, "by_pattern": False, "cuts": [*cuts], "bands": bands}


@pytest.mark.parametrize("kind", kinds.HULLS)
def test_the_size_of_a_law_covers_every_pair_of_corners(kind):
    mdp, functions, (here, following) = kinds.case(kind, 1)
    targets = [mdp.rewards[0] + mdp.transitions[0].dot(f.max(axis=1)) for f in following]
    reach = np.max([abs(f - target) for f in here for target in targets], axis=0).ravel()
    claim = InquiringClaim(for_problem(beopt.Problem(mdp, functions), 1, "dirac"))
    for pair, greatest in enumerate(reach):
        assert max(Space(claim, 0, [{pair: ONE}]).sizes, default=0) >= greatest


def test_a_length_is_rounded_up():
    assert checker.length_above([3 * ONE, 4 * ONE]) == 5
    assert 2 < checker.length_above([ONE, ONE]) ** 2 < 2 + Fraction(1, 10**15)
    ball = Region([-ONE] * 2, [ONE] * 2, 2, ONE)
    assert ball.greatest({0: 3 * ONE, 1: 4 * ONE}) == 5


def test_a_negative_multiplier_is_refused():
    """On [−1, 1] with θ ≤ 5, the multiplier −1 would bound θ by −3."""
    with pytest.raises(Invalid, match="negative"):
        Region([-ONE], [ONE]).greatest({0: ONE}, [({0: ONE}, 5 * ONE)], [-ONE])


@pytest.mark.parametrize("low", [[0, 0, 0], [0, 0, -1], [0, "1/2", 0]])
def test_a_false_extent_of_a_polytope_is_refused(low):
    """θ lies in [−1, 1], and θ ≤ 9 is redundant. These would put θ at 0, 9 or −1/2 at least."""
    functions = beopt.PolytopeClass([[[1]]], [[1], [-1], [1]], [1, 1, 9], horizon=1)
    document = for_class(functions, 1)
    document["instance"]["functions"] |= {"A": [[[1], [-1], [1]]], "b": [[1, 1, 9]]}
    claim = Claim(document)
    claim.extents = [[[0, 1, 0], [0, 0, 1]]]
    assert claim.bounded_region(0)[:2] == ([-1], [9])
    claim.extents[0][0] = low
    with pytest.raises(Invalid, match="has no bound"):
        claim.bounded_region(0)


def test_a_tie_is_played_by_the_lower_action():
    claim = Claim(for_class(line(1, 1), 1))
    claim.impossible = {(0, ((0, 1),)): [1], (0, ((0, 0),)): [1]}
    assert not claim.can_play(0, ((0, 1),))
    with pytest.raises(Invalid, match="not shown to be impossible"):
        claim.can_play(0, ((0, 0),))
    assert Claim(for_class(beopt.TabularClass((1, 1, 2), 1, 1), 1)).patterns(0, [0]) == [((0, 0),)]


def test_a_fact_must_hold_at_both_ends_of_its_band():
    space = space_of(for_class(line((1, 0), (2, 0), (1, 1), radius=5), 1))
    _, doubled, slanted = space.vectors

    def excess(x, given, a, *scales):
        return space.excess(x, given, None, [a, [], []], scales)

    assert excess(doubled, [0], [2], 1, 3) == 3  # the mean is 2ε′, so it is worst at the top
    assert excess(slanted, [1], ["1/2"], 1, 30) == Fraction(19, 2)  # 10 + ε′/2, worst at the bottom
    assert excess(doubled, [0, 1], ["4/5", "3/5"], 1, 3) == 0  # ‖a‖ is the 2-norm


def test_the_bands_cover_every_scale():
    """The residuals are (1 + θ, 1 − θ) for θ in [−1/4, 1/4], so a sequence of 2 needs ε′ ≥ 3/4."""
    mdp = beopt.MDP([[[1], [1]]], [[-1, -1]], horizon=1)
    document = for_problem(beopt.Problem(mdp, line(1, -1, radius="1/4")), "1/10", "dirac")
    # No witness has a load within 1/2 on either law, as these long vectors show.
    facts = [[j, [1 - j], [[[100], [], []]] * 2] for j in (0, 1)]
    low = {"facts": facts, "cores": [[0, 1]]}
    assert with_case(document, sets(2, low, {}, cuts=["1/2"])).upper == 2
    assert with_case(document | {"scale": "fixed"}, sets(1, low)).upper == 1
    assert "might exceed" in with_case(document, sets(1, low)).message
    assert "proves only 2" in with_case(document, sets(1, low, {}, cuts=["1/2"])).message
    assert "must increase" in with_case(document, sets(2, {}, {}, cuts=["1/20"])).message
    each = document | {"scale": "each"}
    assert "only a common scale" in with_case(each, sets(2, {}, {}, cuts=["1/2"])).message


def test_no_case_analysis_proves_less_than_the_largest_set_without_a_core():
    rng, space, accepted = np.random.default_rng(0), space_of(for_class(line(1, 2, 3, 4), 1)), 0
    subsets = [set(x) for size in range(5) for x in itertools.combinations(range(4), size)]
    for _ in range(150):
        cores = [subsets[i] for i in rng.integers(1, 16, 3)]
        facts = [[j, sorted(core - {j}), []] for core in cores for j in core]
        places = itertools.count()
        band = {"facts": facts, "cores": [[next(places) for _ in core] for core in cores]}
        truth = max(len(x) for x in subsets if not any(core <= x for core in cores))
        for most, _ in itertools.product((truth - 1, truth), range(30)):
            rules = rng.choice(["try", "use"], rng.integers(1, 6))
            steps = [f"{rule} {rng.integers(3 + (rule == 'try'))}" for rule in rules]
            try:
                checker.check_limits(space, 1, band | {"limits": [[[0, 1, 2, 3], most, steps]]}, 4)
            except Invalid:
                continue
            assert most == truth, (cores, steps)
            accepted += 1
    assert accepted > 50


def determinant_accepts(space, bound, weights, diagonal, by_points=False):
    factor = [[0] * i + [entry] for i, entry in enumerate(diagonal)]
    proof = {"bound": bound, "weights": weights, "factor": factor, "by_points": by_points}
    try:
        checker.check_determinant(space, proof)
    except Invalid:
        return False
    return True


@pytest.mark.parametrize("by_points", [False, True])
def test_the_determinant_rule_is_the_inequality_of_the_manual(by_points):
    """Three laws on a box [1, 3]², whose middle moves into the constant coordinate."""
    functions = beopt.PolytopeClass(
        [[[1, 0], [0, 2], [1, 1]]], [[1, 0], [0, 1], [-1, 0], [0, -1]], [3, 3, -1, -1], horizon=1
    )
    mdp = beopt.MDP([[[1]] * 3], [[0] * 3], horizon=1)
    space = space_of(for_problem(beopt.Problem(mdp, functions), 2, "dirac"))
    points = np.array([[2, 1, 0], [4, 0, 2], [4, 1, 1]]) / 2
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        tenths, length = rng.integers(1, 9, (2, 3)), int(rng.integers(1, 40))
        weights, diagonal = tenths / 10
        gains = np.sort(((points * diagonal) ** 2).sum(axis=1))[::-1]
        trace = weights @ diagonal**2 + (length * gains[0] if by_points else gains[:length].sum())
        start = math.prod(weights * diagonal**2) * (1 + 1 / (1 + weights.sum())) ** length
        texts = [[f"{x}/10" for x in row] for row in tenths]
        verdicts.append(determinant_accepts(space, length - 1, *texts, by_points))
        assert verdicts[-1] == (start >= (trace / 3) ** 3)
    assert any(verdicts) and not all(verdicts)
    with pytest.raises(Invalid, match="not positive"):
        negative = {"weights": [-1, -1, 2], "factor": [[1], [0, 1], [0, 0, 1]]}
        checker.check_determinant(space, negative | {"bound": 0, "by_points": by_points})


@pytest.mark.parametrize(
    ("functions", "outside", "complaint"),
    [
        (line((1, 1)), ["3/4", "3/4"], "exceed the radius"),
        (line((1, 1), norm=1), ["3/5", "3/5"], "exceed the radius"),
        (beopt.PolytopeClass.bounded([[[1]]], 0, 1, horizon=1), ["11/10"], "break inequality"),
    ],
)
def test_a_witness_just_outside_its_region_is_refused(functions, outside, complaint):
    sequence = {"lower": 1, "sequence": [[0, 0]], "witnesses": [[outside, [0] * len(outside)]]}
    assert complaint in checker.check(for_class(functions, "1/2") | sequence).message


def test_a_case_is_the_same_only_with_the_same_threshold_and_bound():
    """Both steps have the cost 1, but in different units: one is 1/3 and the other is 1."""
    document = for_class(beopt.ProductClass([[[[0]], [["1/3"]]], [[[0]], [[1]]]]), "1/2")
    own, same = {"rule": "table", "bound": 0, "steps": ["count"]}, {"rule": "same", "case": 0}
    assert "another table" in with_case(document, own, same | {"bound": 0}).message
    document = for_class(beopt.ProductClass([[[[0]], [[1]]]] * 2), "1/2")
    counted = {"rule": "size", "bound": 1}
    assert with_case(document, counted, same | {"bound": 1}).upper == 1
    assert "no proof of its own" in with_case(document, counted, same | {"bound": 0}).message


def test_witnesses_are_not_counted_if_each_element_has_its_scale():
    counted = {"rule": "size", "bound": 1}
    assert with_case(for_table([[1, 3]], "1/2"), counted).upper == 1
    assert with_case(for_table([[1, 3]], "1/2", scale="each"), counted).upper is None
