"""The rank and the assumptions over a region that beopt does not have, against fine samples."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from toy_region import ToyClass, Triangle

import beopt


def drawn(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 3, (3, 2, 3)) + np.eye(3, dtype=int)[rng.integers(3, size=(3, 2))]
    transitions = weights / np.vectorize(Fraction)(weights.sum(axis=2, keepdims=True).tolist())
    mdp = beopt.MDP(transitions, rng.integers(-1, 2, (3, 2)), 2)
    triangles = [Triangle(rng.integers(-1, 2, 2).tolist(), 2) for _ in range(2)]
    return mdp, ToyClass(rng.integers(-1, 2, (3, 2, 2)), triangles)


def sampled_layers(functions, h, parts):
    mixes = [(i, j, parts - i - j) for i in range(parts + 1) for j in range(parts + 1 - i)]
    return np.tensordot(np.array(mixes) * Fraction(1, parts), functions.corner_layers(h), 1)


@pytest.mark.parametrize("seed", range(8))
def test_the_rank_is_that_of_a_fine_sample(seed):
    mdp, functions = drawn(seed)
    sample = beopt.ProductClass([sampled_layers(functions, h, 12) for h in range(2)])
    assert beopt.bellman_rank(mdp, functions).steps == beopt.bellman_rank(mdp, sample).steps


@pytest.mark.parametrize("seed", range(4))
def test_the_distance_from_completeness_brackets_that_of_a_fine_sample(seed):
    mdp, functions = drawn(seed)
    found = beopt.assumptions(mdp, functions).completeness
    moves, rewards = mdp.transitions.astype(float), mdp.rewards.astype(float)
    following = sampled_layers(functions, 1, 24).astype(float).max(axis=2)
    targets = [rewards[0] + np.einsum("sat,nt->nsa", moves[0], following), rewards[1:]]
    distance = max(
        np.abs(sampled_layers(functions, h, 24).astype(float) - targets[h][:, None])
        .max(axis=(2, 3))
        .min(axis=1)
        .max()
        for h in range(2)
    )
    mesh = 4 / 24
    assert found.holds is False
    assert found.lower <= distance + 1e-9
    assert distance - mesh <= found.upper
    assert found.lower >= distance - 2 * mesh


@pytest.mark.parametrize(("size", "complete"), [(3, True), (Fraction(5, 2), False)])
def test_completeness_turns_on_a_slanted_face(size, complete):
    """Each action keeps its state, so the backups are (1 + θ_0, θ_1) with θ_0 + θ_1 ≤ 2."""
    mdp = beopt.MDP(np.eye(2, dtype=int)[:, None], [[1], [0]], 2)
    functions = ToyClass(
        np.eye(2, dtype=int)[:, None], [Triangle([0, 0], size), Triangle([0, 0], 2)]
    )
    found = beopt.assumptions(mdp, functions)
    assert (found.realizable, found.complete) == (True, complete)
    assert found.completeness.lower == pytest.approx(0 if complete else 1 / 4, abs=1e-8)


def test_a_flat_cell_adds_nothing_to_the_rank():
    """With θ_0 ≥ 0 both states have V = θ_0. The tie at θ_0 = 0 must not tell them apart."""
    features = np.zeros((2, 2, 2, 2), dtype=int)
    features[1, 0, 1, 0] = features[1, 1, 0, 0] = 1
    features[0, 0, 0, 1], features[0, 0, 1, 1] = 1, -1
    mdp = beopt.MDP(np.array([np.eye(2, dtype=int)] * 2), np.zeros((2, 2), dtype=int), 2)
    functions = ToyClass(features, [Triangle([0, -1], 2)] * 2)
    layers = [sampled_layers(functions, h, 4) for h in range(2)]
    ranks = (beopt.bellman_rank(mdp, f).steps for f in (functions, beopt.ProductClass(layers)))
    assert all(a == b for a, b in itertools.pairwise(ranks))
