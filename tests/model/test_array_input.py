"""Arrays as users hold them: reordered, sparse, rounded, lazy or another library's."""

import itertools
import tracemalloc
import warnings
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from quantecon import markov
from scipy import sparse

import beopt

pytestmark = pytest.mark.filterwarnings("error::beopt.InputWarning")


def model(states=3, actions=2, seed=0):
    rng = np.random.default_rng(seed)
    p = rng.multinomial(4, np.ones(states) / states, (states, actions)) / 4
    return p, rng.integers(-3, 4, (states, actions, states)) / 2


class Tensor:
    """Like PyTorch's: it must be detached first, and its entries are tensors too."""

    def __init__(self, data, attached=True):
        self.data, self.attached = np.asarray(data), attached

    def detach(self):
        return Tensor(self.data, attached=False)

    def __array__(self, dtype=None, copy=None):
        if self.attached:
            raise RuntimeError("requires grad")
        return self.data

    def __iter__(self):
        return map(Tensor, self.data)


class Packed:
    def __init__(self, data):
        self.data = np.array(data)

    def __dlpack__(self, **options):
        return self.data.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.data.__dlpack_device__()


def nested(convert, array):
    return [nested(convert, part) for part in array] if array.ndim else convert(array[()])


def lazy(array):
    return (lazy(part) for part in array) if array.ndim else float(array)


FORMS = {
    "generators": lazy,
    "tensor": lambda x: Tensor(x.astype(np.float32)),
    "tensors": lambda x: [Tensor(part) for part in x],
    "scalar tensors": lambda x: nested(Tensor, x.astype(np.float32)),
    "dlpack": Packed,
    "sympy floats": lambda x: nested(sympy.Float, x),
    "sympy rationals": lambda x: sympy.Array(nested(sympy.nsimplify, x)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_constructor_takes_every_form(form):
    p, r = model()
    start, q = np.array([0.1, 0.2, 0.7]), np.arange(24).reshape(2, 2, 3, 2) / 10
    assert beopt.MDP(form(p), form(r), 2, form(start)) == beopt.MDP(p, r, 2, start)
    assert beopt.FiniteClass(form(q)) == beopt.FiniteClass(q)
    assert beopt.ProductClass(form(q)) == beopt.ProductClass(q)
    assert beopt.LinearClass(form(q), form(start[:2])) == beopt.LinearClass(q, start[:2])
    assert beopt.TabularClass((3, 1, 1), 0, form(start)) == beopt.TabularClass((3, 1, 1), 0, start)
    assert beopt.Table(form(q[0, 0])).tolist() == beopt.Table(q[0, 0]).tolist()


def test_single_numbers_of_other_libraries():
    p, r = model()
    assert beopt.MDP(p, r, sympy.Integer(2), Tensor(1)) == beopt.MDP(p, r, Tensor(2), 1)
    long = "0.1000000000000000000000001"
    assert beopt.Table([[sympy.Float(long, 26)]])[0, 0] == F(long)
    with pytest.warns(beopt.InputWarning, match=r"sqrt\(2\) is not a fraction"):
        assert beopt.Table([[sympy.sqrt(2)]])[0, 0] == F(repr(2**0.5))
    with pytest.raises(beopt.InputError, match=r"table\[0\]\[1\]: expected a number, got x"):
        beopt.Table([[1, sympy.Symbol("x")]])


def test_an_endless_generator_is_refused():
    with pytest.raises(beopt.InputError, match="limit"):
        beopt.ProductClass(itertools.repeat([[[0]]]))


@pytest.mark.parametrize("actions", [1, 2, 3])
def test_the_layout_of_matlab_and_r(actions):
    p, r = model(3, actions)
    expected = beopt.MDP(p, r, 2)
    cube = [x.transpose(0, 2, 1) for x in (p, r)]
    assert beopt.MDP(*cube, 2, layout="SSA") == expected
    assert beopt.MDP(*(np.stack([x, x]) for x in cube), layout="SSA") == expected
    assert beopt.MDP(*(x.squeeze() for x in cube), 2, layout="SSA") == expected
    for matrix in (np.array, sparse.csc_matrix):
        lists = [[matrix(x[:, a]) for a in range(actions)] for x in (p, r)]
        assert beopt.MDP(*lists, 2, layout="SSA") == expected
        cells = np.fromiter(lists[0], object)[None]
        assert beopt.MDP(cells, r[..., 0], 2, layout="SSA") == beopt.MDP(p, r[..., 0], 2)


def test_an_error_names_the_place_in_the_users_layout():
    p = np.full((2, 2, 3), 0.5)
    p[1, 0, 2] = 0.25
    with pytest.raises(beopt.InputError, match=r"transitions\[1\]\[:\]\[2\] \(state 1, action 2\)"):
        beopt.MDP(p, np.zeros((2, 3)), 1, layout="SSA")


def test_sparse_forms_agree_with_dense_ones():
    steps = [model(seed=seed) for seed in (0, 0, 1)]
    p, r = (np.stack(part) for part in zip(*steps))
    lists = [[[sparse.coo_array(x[h, :, a]) for a in (0, 1)] for h in range(3)] for x in (p, r)]
    assert beopt.MDP(*lists, layout="ASS") == beopt.MDP(p, r)
    pairs = [sparse.lil_array(x[0].reshape(6, 3)) for x in (p, r)]
    assert beopt.MDP(*pairs, 2) == beopt.MDP(p[0], r[0], 2)
    mixed = [sparse.csr_array(np.float32([[0.1, 0.9], [0, 1]])), [["1/3", "2/3"], [0, 1]]]
    assert beopt.MDP(mixed, [0, 1], 2, layout="ASS").optimal_value == F(9, 10)
    repeated = sparse.coo_array(([0.5, 0.5], ([0, 0], [0, 0])))
    assert beopt.MDP(repeated, [3], 1).optimal_value == 3


def test_sparse_input_stays_sparse():
    stay = sparse.identity(9000, format="csr")
    tracemalloc.start()
    mdp = beopt.MDP([stay], [2 * stay], 2, layout="pymdptoolbox")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert mdp.optimal_value == 4
    assert peak < 9000**2 / 4


CORRIDOR, COSTS = np.eye(3)[[1, 2, 0]][:, None], [[-1]] * 3


@pytest.mark.parametrize("terminal", [[2], 2, {2}, "c", ["c"], [False, False, True], np.array([2])])
def test_terminal_states(terminal):
    mdp = beopt.MDP(CORRIDOR, COSTS, 6, terminal=terminal, state_names=list("abc"))
    assert (mdp.shape, mdp.optimal_value) == ((6, 3, 1), -2)


def test_the_rows_of_a_terminal_state_do_not_matter():
    absorbing = beopt.MDP(np.eye(3)[[1, 2, 2]][:, None], [[-1], [-1], [0]], 4)
    assert beopt.MDP(absorbing.transitions, absorbing.rewards, terminal=[2]) == absorbing
    for filler in (0, np.nan):
        p = CORRIDOR.copy()
        p[2] = filler
        assert beopt.MDP(p, [[-1], [-1], [-np.inf]], 4, terminal=[2]) == absorbing


def test_doubtful_terminal_states():
    with pytest.warns(beopt.InputWarning, match="start state 0 is terminal"):
        assert beopt.MDP(CORRIDOR, COSTS, 6, terminal=[0, 2]).optimal_value == 0
    for terminal, cause in [([0, 0, 1], "booleans"), ([3], "out of range"), ([True], "shape")]:
        with pytest.raises(beopt.InputError, match=cause):
            beopt.MDP(CORRIDOR, COSTS, 6, terminal=terminal)


def test_an_unavailable_action_is_refused_or_copied():
    p, r = model(actions=3)
    r = r[..., 0]
    p[1, 0], r[1, 0] = p[1, 1], r[1, 1]
    expected = beopt.MDP(p, r, 2)
    barred, empty = r.copy(), p.copy()
    barred[1, 0], empty[1, 0] = -np.inf, 0
    product = markov.DiscreteDP(barred, p, 0.9)
    for build in (
        lambda **rule: beopt.MDP(p, barred, 2, **rule),
        lambda **rule: beopt.MDP(p, barred.astype(str), 2, **rule),
        lambda **rule: beopt.MDP(p, np.repeat(barred[..., None], 3, axis=2), 2, **rule),
        lambda **rule: beopt.MDP(empty, r, 2, **rule),
        lambda **rule: beopt.MDP(sparse.csr_array(empty.reshape(9, 3)), r, 2, **rule),
        lambda **rule: beopt.MDP.from_quantecon(product, 2, **rule),
        lambda **rule: beopt.MDP.from_quantecon(product.to_sa_pair_form(), 2, **rule),
        lambda **rule: beopt.MDP.from_quantecon(product.to_sa_pair_form(False), 2, **rule),
    ):
        with pytest.raises(beopt.InputError, match='unavailable="copy"'):
            build()
        assert build(unavailable="copy") == expected
    empty[1] = 0
    with pytest.raises(beopt.InputError, match=r"every action of that state.*terminal"):
        beopt.MDP(empty, r, 2, unavailable="copy")


def test_what_copying_does_to_the_dimension():
    """State 1 lacks its last action. docs/formats.md states these facts."""
    p, r = model(2, 2)
    p[1, 1] = 0
    mdp = beopt.MDP(p, r, 2, unavailable="copy")

    def dimension(functions):
        return beopt.be_dimension(mdp, functions, "1/2", family="dirac").value

    assert dimension(beopt.TabularClass(mdp.shape, -9, 9)) == 4
    units = np.eye(4).reshape(4, 1, 2, 2)
    free = np.concatenate([np.zeros_like(units), units], axis=1) + mdp.optimal_q
    assert dimension(beopt.FiniteClass(free)) == 4
    free[:, :, 1, 1] = free[:, :, 1, 0]
    assert dimension(beopt.FiniteClass(free)) == 3
    shared = np.eye(3)[[0, 1, 2, 2]].reshape(2, 2, 3)
    assert dimension(beopt.LinearClass(shared, 9, "inf", horizon=2)) == 3


@pytest.mark.parametrize("seed", range(6))
def test_copies_with_equal_values_leave_the_dimension(seed):
    p, r = model(seed=seed)
    q, gap = np.random.default_rng(seed).integers(0, 3, (5, 2, 3, 2)), seed % 3
    plain = beopt.MDP(p, r, 2)
    padded = beopt.MDP(*(np.insert(x, gap, 0, axis=1) for x in (p, r)), 2, unavailable="copy")
    classes = beopt.FiniteClass(q), beopt.FiniteClass(np.insert(q, gap, q[..., 0], axis=3))
    for family, kind in itertools.product(("greedy", "dirac"), "qv"):
        before, after = (
            beopt.be_dimension(mdp, functions, "1/4", family=family, kind=kind).value
            for mdp, functions in zip((plain, padded), classes)
        )
        assert before == after


def law(row):
    return list(beopt.MDP([[row]] * len(row), [[0]] * len(row), 1).transitions[0, 0, 0])


def test_rounding_noise_is_zero_and_rare_events_are_not():
    for kind, (a, b) in itertools.product((float, np.float32), [(0.9, 0.1), (0.7, 0.3)]):
        row = [kind(a), kind(b), 1 - kind(a) - kind(b)]
        assert law(row) == [F(str(a)), F(str(b)), 0]
    assert law([2**-0.5, 1 - 2**-0.5 + 2**-53, 2.0**-54])[2] == 0
    assert law([F(1, 10**30), 1 - F(1, 10**30)])[0] == F(1, 10**30)
    assert law([1e-12, 1 - 1e-12])[0] > 0
    assert law([2**-0.5, 1 - 2**-0.5 + 2**-53, np.exp(-40)])[2] > 0
    with pytest.raises(beopt.InputError, match="negative"):
        law([-1e-9, 1 + 1e-9])


def test_rows_that_miss_one():
    assert law([0.3333333] * 3) == [F(1, 3)] * 3
    for third in (0.33333, 0.3333):
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            assert law([third] * 3) == [F(1, 3)] * 3
        assert ["3 rows in all" in str(warning.message) for warning in seen] == [True]
    with pytest.raises(beopt.InputError, match=r"sum to 0.999,"):
        law([0.333] * 3)
