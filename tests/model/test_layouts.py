"""The example problems of other packages, against those packages' own solutions."""

import mdptoolbox.example
import mdptoolbox.mdp
import numpy as np
import pytest
from quantecon import markov
from scipy import sparse

import beopt


def values(mdp):
    return mdp.optimal_q[0].max(axis=1).astype(float)


@pytest.mark.parametrize("example", ["forest", "small", "rand"])
def test_pymdptoolbox(example):
    np.random.seed(0)
    p, r = getattr(mdptoolbox.example, example)(*[(), (4, 4)][example == "rand"])
    solver = mdptoolbox.mdp.FiniteHorizon(p, r, 1, 5)
    solver.run()
    assert values(beopt.MDP(p, r, 5, layout="pymdptoolbox")) == pytest.approx(solver.V[:, 0])


def test_pymdptoolbox_sparse_matrices():
    dense, scattered = (mdptoolbox.example.forest(6, is_sparse=flag) for flag in (False, True))
    assert beopt.MDP(*scattered, 3, layout="ASS") == beopt.MDP(*dense, 3, layout="ASS")


@pytest.mark.parametrize("form", [{}, {"sa_pair": True}, {"sa_pair": True, "sparse": True, "k": 2}])
@pytest.mark.filterwarnings("ignore:infinite horizon")
def test_quantecon(form):
    model = markov.random_discrete_dp(4, 4, beta=1, random_state=0, **form)
    expected = markov.backward_induction(model, 5)[0][0]
    assert values(beopt.MDP.from_quantecon(model, 5)) == pytest.approx(expected)


def test_unavailable_actions_are_refused():
    product = markov.DiscreteDP([[5, 10], [-1, -np.inf]], [[[0.5] * 2, [0, 1]], [[0, 1]] * 2], 0.9)
    with pytest.raises(beopt.InputError, match=r"rewards\[1\]\[1\] is -inf.*padding would change"):
        beopt.MDP(product.Q, product.R, 3, layout="quantecon")
    with pytest.raises(beopt.InputError, match="action 1 is unavailable in state 1"):
        beopt.MDP.from_quantecon(product.to_sa_pair_form(), 3)


def test_float32_and_sparse_arrays_give_the_exact_mdp():
    exact = beopt.load("riverswim").mdp
    p, r = exact.transitions[0].astype(np.float32), exact.rewards[0].astype(np.float32)
    for transitions in (p, sparse.csr_array(p.reshape(8, 4))):
        assert beopt.MDP(transitions, r, 6, action_names=exact.action_names) == exact


def test_an_unknown_layout_is_not_guessed():
    with pytest.raises(beopt.InputError, match="did you mean 'pymdptoolbox'"):
        beopt.MDP([[[1]]], [[0]], 1, layout="mdptoolbox")
