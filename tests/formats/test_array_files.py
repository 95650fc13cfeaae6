"""Plain arrays in .npz and .mat files, and the keys `terminal` and `unavailable` of model files."""

import contextlib
import io
import json
import struct
import zlib

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import beopt
from beopt._exact import limits

pytestmark = pytest.mark.filterwarnings("error::beopt.InputWarning")

P = np.array([[[0.5, 0.5, 0], [0, 0, 1]], [[0, 0.1, 0.9], [1, 0, 0]], [[1, 0, 0], [0, 1, 0]]])
R = np.array([[1, 0], [2.5, 0], [3, 4]])
BASE = {"transitions": P, "rewards": R, "horizon": 3.0}


def mat(variables, **options):
    stream = io.BytesIO()
    savemat(stream, variables, **options)
    return stream.getvalue()


@pytest.fixture(params=["npz", "mat", "json"])
def saved(request, tmp_path):
    def save(**variables):
        path, variables = tmp_path / f"m.{request.param}", BASE | variables
        if request.param == "npz":
            np.savez(path, **variables)
        elif request.param == "mat":
            path.write_bytes(mat(variables, do_compression=True))
        else:
            plain = {key: np.array(value).tolist() for key, value in variables.items()}
            text = json.dumps({"format": "beopt-model", "version": 1, **plain})
            path.write_text(text)
        return path

    return save


def test_layout_terminal_and_names(saved):
    names = ["a", "bb", "c"]
    path = saved(
        transitions=P.transpose(0, 2, 1), layout="SSA", states=names, start="bb", terminal=["c"]
    )
    assert beopt.load(path).mdp == beopt.MDP(P, R, 3, 1, terminal=[2], state_names=names)
    path = saved(terminal=np.array([False, False, True]), start=[0.5, 0.5, 0])
    assert beopt.load(path).mdp == beopt.MDP(P, R, 3, [0.5, 0.5, 0], terminal=[2])
    assert beopt.load(saved(start=0, terminal=[2])).mdp == beopt.MDP(P, R, 3, terminal=[2])


def test_unavailable_actions(saved, cli, tmp_path):
    barred = np.where(R == 4, -np.inf, R)
    expected = beopt.MDP(P, barred, 3, unavailable="copy")
    with pytest.raises(beopt.InputError, match=r"rewards\[2\]\[1\] is -inf"):
        beopt.load(saved(rewards=barred))
    assert beopt.load(saved(rewards=barred), unavailable="copy").mdp == expected
    assert beopt.load(saved(rewards=barred, unavailable="copy")).mdp == expected
    command = "convert", saved(rewards=barred), tmp_path / "full.toml"
    assert "--unavailable copy" in cli(*command).err
    assert cli(*command, "--unavailable", "copy").code == 0
    assert beopt.load(tmp_path / "full.toml").mdp == expected


def test_rows_may_be_left_out_and_are_saved_in_full(write, tmp_path):
    rows = [
        {"state": 0, "action": 1, "next": 1, "reward": 2},
        {"step": 1, "state": 0, "action": 0, "next": 0, "reward": 7},
    ]
    model = {"horizon": 2, "states": 2, "actions": 2, "terminal": [1], "transitions": rows}
    path = write("m.json", json.dumps({"format": "beopt-model", "version": 1, **model}))
    with pytest.raises(beopt.InputError, match="no row for state 0, action 0 at step 0"):
        beopt.load(path)
    problem = beopt.load(path, unavailable="copy")
    assert problem.mdp.rewards.tolist() == [[[2, 2], [0, 0]], [[7, 2], [0, 0]]]
    beopt.save(tmp_path / "full.json", problem)
    assert not {"terminal", "unavailable"} & json.loads((tmp_path / "full.json").read_text()).keys()
    assert beopt.load(tmp_path / "full.json") == problem


def cells(items):
    return np.fromiter(items, object)


@pytest.mark.parametrize(
    "transitions",
    [
        P,
        P.transpose(0, 2, 1),
        sparse.csc_array(P.reshape(6, 3)),
        cells(P[:, a] for a in (0, 1)),
        cells(sparse.csc_array(P[:, a]) for a in (0, 1)),
    ],
)
def test_transitions_as_matlab_holds_them(write, transitions):
    path = write("m.mat", mat({"transitions": transitions, "rewards": R}))
    assert beopt.load(path, horizon=3).mdp == beopt.MDP(P, R, 3)


def test_classes_and_the_axes_that_matlab_drops(write):
    def load(**variables):
        one_action = {"transitions": P[:, 0], "rewards": R[:, :1], "horizon": 2.0}
        return beopt.load(write("m.mat", mat(one_action | variables)))

    q = np.arange(12.0).reshape(2, 2, 3)
    problem = load(q=q, names=cells(["f", "gg"]), eps=0.1, name="toy")
    assert problem.mdp == beopt.MDP(P[:, :1], R[:, :1], 2)
    assert problem.functions == beopt.FiniteClass(q[..., None], names=["f", "gg"])
    assert (problem.name, problem.eps * 10) == ("toy", 1)
    assert load(layers=cells(q)).functions == beopt.ProductClass(q[..., None])
    assert load(low=0.0, high=[2.0, 0.5]).functions == beopt.TabularClass((2, 3, 1), 0, [2, 0.5])
    linear = load(features=P[:, :1], radius=1.0, norm=np.inf).functions
    assert linear == beopt.LinearClass(P[:, :1], 1, "inf", horizon=2)


def test_two_readings_of_a_mat_file(write):
    with pytest.warns(beopt.InputWarning, match="count states from 0"):
        beopt.load(write("m.mat", mat(BASE | {"start": 1.0})))
    cube = {"transitions": np.eye(3)[[[1, 2, 0]] * 3], "rewards": np.eye(3), "horizon": 2}
    with pytest.warns(beopt.InputWarning, match="layout = 'SAS' or 'SSA'"):
        beopt.load(write("m.mat", mat(cube)))


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "-v7"),
        (b"# Created by Octave", "-v7"),
        (mat({"model": BASE}), "-struct"),
        (mat(BASE | {"rewards": R * 1j}), "real"),
        (mat(BASE | {"discount": 0.9}), "discount: unknown key"),
        (mat(BASE)[:-9], "cut short"),
        (mat(BASE).replace(struct.pack("<3i", 3, 2, 3), struct.pack("<3i", *[9999] * 3)), "limit"),
    ],
    ids=range(7),
)
def test_mat_files_that_are_refused(write, content, cause):
    with pytest.raises(beopt.InputError, match=cause):
        beopt.load(write("m.mat", content))


def test_a_mat_file_is_not_expanded_past_the_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 1000)
    packed = zlib.compress(bytes(10**6))
    with pytest.raises(beopt.InputError, match="expanded size is 1,001"):
        beopt.load(write("m.mat", mat({}) + struct.pack("<II", 15, len(packed)) + packed))


def test_damaged_mat_files_load_or_are_refused(write):
    matrices = cells(sparse.csc_array(P[:, a]) for a in (0, 1))
    whole = mat(BASE | {"transitions": matrices, "states": cells("abc"), "start": "a"})
    rng = np.random.default_rng(0)
    for _ in range(400):
        damaged = bytearray(whole)
        for position in rng.integers(128, len(whole), 2):
            damaged[position] = rng.choice([0, 1, 5, 14, 127, 255])
        with contextlib.suppress(beopt.InputError, beopt.InputWarning):
            assert beopt.load(write("m.mat", bytes(damaged))).mdp.shape[1:] == (3, 2)
