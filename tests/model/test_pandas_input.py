"""pandas objects go by their labels, or are refused."""

import itertools

import numpy as np
import pandas as pd
import pytest

import beopt

pytestmark = pytest.mark.filterwarnings("error::beopt.InputWarning")

P = np.array([[[2, 1, 1], [0, 3, 1]], [[0, 0, 4], [1, 1, 2]], [[3, 1, 0], [0, 4, 0]]]) / 4
R = np.array([[1, -0.5], [0, 2], [3, 1.5]])
STATES, ACTIONS = ["low", "mid", "top"], ["wait", "go"]


def frames():
    matrices = [pd.DataFrame(P[:, a], STATES, STATES) for a in (0, 1)]
    return matrices, pd.DataFrame(R, STATES, ACTIONS), pd.Series([0.5, 0.3, 0.2], STATES)


def test_labels_are_aligned_and_become_names():
    (wait, go), rewards, start = frames()
    expected = beopt.MDP(P, R, 2, [*start], state_names=STATES, action_names=ACTIONS)
    for order in map(list, itertools.permutations(STATES)):
        shuffled = [wait[order], go.loc[order, order[::-1]]]
        assert beopt.MDP(shuffled, rewards.loc[order], 2, start[order], layout="ASS") == expected
        names = {"state_names": STATES, "action_names": ACTIONS}
        shuffled[0], flipped = wait.loc[order], rewards[ACTIONS[::-1]]
        assert beopt.MDP(shuffled, flipped, 2, start[order], layout="ASS", **names) == expected
    mask = pd.Series([True, False, False], STATES[::-1])
    ended = [beopt.MDP([wait, go], rewards, 2, layout="ASS", terminal=t) for t in (mask, "top")]
    assert ended[0] == ended[1]


def test_labels_that_cannot_be_aligned_are_refused():
    (wait, go), rewards, start = frames()
    by_state = [pd.DataFrame([wait.loc[s], go.loc[s]], ACTIONS) for s in STATES]
    for build in (
        lambda: beopt.MDP([wait, go.rename(columns={"top": "high"})], rewards, 2, layout="ASS"),
        lambda: beopt.MDP([wait, go], rewards.rename({"top": "low"}), 2, layout="ASS"),
        lambda: beopt.MDP([wait, go], rewards, 2, start.rename({"top": "x"}), layout="ASS"),
        lambda: beopt.MDP(by_state, rewards[::-1], 2),
    ):
        with pytest.raises(beopt.InputError, match="labels"):
            build()


def test_a_labelled_start_for_states_without_names():
    assert beopt.MDP(P, R, 2, pd.Series([1, 0, 0], [2, 0, 1])) == beopt.MDP(P, R, 2, 2)
    assert beopt.MDP(P, R, 2, pd.Series([0, 0, 1], STATES)) == beopt.MDP(P, R, 2, 2)


def test_an_integer_that_is_also_a_label():
    frame = pd.DataFrame(np.eye(2), [1, 2], [1, 2])
    with pytest.warns(beopt.InputWarning, match="read as a position"):
        beopt.MDP([frame], [0, 1], 1, 1, layout="ASS")
    assert beopt.MDP([frame], [0, 1], 1, "1", layout="ASS").optimal_value == 0


def test_classes_follow_labels():
    matrices, q, _ = frames()
    turned = q.iloc[::-1, ::-1]
    assert beopt.FiniteClass([[q], [turned]]) == beopt.FiniteClass([[q.to_numpy()]] * 2)
    assert beopt.ProductClass([[q], [turned]]) == beopt.ProductClass([[q.to_numpy()]] * 2)
    mdp = beopt.MDP(matrices, q, 1, layout="ASS")
    assert beopt.assumptions(mdp, beopt.FiniteClass([[q]])).realizable
    with pytest.raises(beopt.InputError, match=r"labels.*not in the MDP's order"):
        beopt.assumptions(mdp, beopt.FiniteClass([[turned]]))
    with pytest.raises(beopt.InputError, match=r"labels.*not in the MDP's order"):
        mdp.residuals([turned])


def test_a_table_keeps_its_labels():
    frame = frames()[1]
    table = beopt.Table(frame)
    assert (table.row_labels, table.column_labels) == (tuple(STATES), tuple(ACTIONS))
    assert beopt.Table(frame, STATES[::-1]).tolist() == table.tolist()[::-1]
    assert beopt.Table([frame.iloc[0], frame.iloc[1][::-1]]).tolist() == table.tolist()[:2]
    assert beopt.Table(pd.DataFrame([[1, 2]])).column_labels is None
