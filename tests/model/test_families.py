import itertools
import json
from fractions import Fraction

import hulls
import kinds
import numpy as np
import pytest
import reference

import beopt
from beopt import Distributions

EPS = Fraction(1, 4)
FAMILIES = ["reachable", "policies", "custom"]


def occupancy(mdp, shares):
    """From the definition, for (H, S, A) probabilities."""
    laws, states = [], mdp.start
    for h, step in enumerate(shares):
        laws.append(states[:, None] * step)
        states = np.tensordot(laws[-1], mdp.transitions[h], 2)
    return np.array(laws)


def random_shares(shape, seed):
    weights = np.random.default_rng(seed).integers(3, size=shape)
    weights[..., -1] += weights.sum(axis=-1) == 0
    return kinds.exact(weights) / weights.sum(axis=-1, keepdims=True).astype(object)


def family_and_laws(mdp, name):
    """The argument, and for each step its laws by the definition, (n, S, A)."""
    horizon, states, actions = mdp.shape
    if name == "custom":
        shares = [random_shares(mdp.shape, seed) for seed in range(3)]
        laws = np.stack([occupancy(mdp, policy) for policy in shares], axis=1)
        return Distributions.from_policies(mdp, shares), laws
    choices = itertools.product(np.eye(actions, dtype=int), repeat=horizon * states)
    laws = np.stack([occupancy(mdp, np.reshape(c, mdp.shape)) for c in choices], axis=1)
    if name == "policies":
        return name, laws
    points = np.eye(states * actions, dtype=int).reshape(-1, states, actions)
    return name, [points[step.astype(bool).any(axis=0).ravel()] for step in laws]


@pytest.mark.parametrize("seed", range(5))
def test_stochastic_policies_follow_the_definition(seed):
    mdp = reference.random_problem("finite", seed, horizon=3, states=3).mdp
    shares = random_shares(mdp.shape, seed)
    laws = occupancy(mdp, shares)
    assert (mdp.occupancy(shares) == laws).all()
    assert mdp.policy_value(shares) == mdp.policy_value(shares.astype(float))
    assert mdp.policy_value(shares) == (laws * mdp.rewards).sum()
    assert mdp.policy_value(np.eye(2)[mdp.optimal_policy]) == mdp.optimal_value


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("kind", "qv")
@pytest.mark.parametrize("seed", range(6))
def test_a_listed_class_has_the_dimension_of_its_table(name, kind, seed, tmp_path):
    mdp, functions, _ = kinds.case(["formula", "product"][seed % 3 == 0], seed)
    family, laws = family_and_laws(mdp, name)
    found = beopt.be_dimension(mdp, functions, EPS, family, kind, by_step=True)
    for h, step in enumerate(found.steps):
        rows = set()
        for f in reference.members(functions):
            g = reference.residual(mdp, f, h)
            if kind == "v":  # the same value under every action, so only the state's law counts
                g = np.repeat(np.take_along_axis(g, f[h].argmax(axis=1)[:, None], 1), 2, axis=1)
            rows.add(tuple(g.flat))
        columns = np.array(list({tuple(law.flat) for law in laws[h]}), dtype=object)
        assert step.value == reference.dimension(np.array(list(rows)).dot(columns.T), EPS)
        table = beopt.bellman_table(mdp, functions, h, family, kind)
        assert beopt.de_dimension(table, EPS).value == step.value
        assert (len(table.row_labels), len(table.column_labels)) == table.shape
    assert found.family == name
    assert beopt.be_profile(mdp, functions, family, kind).at(EPS).value == found.value
    found.save_certificate(tmp_path / "proof.json", upper=True)
    check = beopt.check_certificate(tmp_path / "proof.json")
    assert check.lower == check.upper == found.value


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("kind", ["box", "box by pair", "1-norm", "polytope"])
def test_a_continuous_class_has_the_dimension_of_its_hull(name, kind, tmp_path):
    mdp, functions, corners = kinds.case(kind, 2)
    family, laws = family_and_laws(mdp, name)
    found = beopt.be_dimension(mdp, functions, "6/11", family, by_step=True)
    for h, step in enumerate(found.steps):
        pieces, scales = hulls.residual_pieces(mdp, corners, h), {6 / 11, step.scale_squared**0.5}
        assert step.value == max(hulls.dimension_at(pieces, laws[h], x) for x in scales)
    found.save_certificate(tmp_path / "proof.json")
    assert beopt.check_certificate(tmp_path / "proof.json").lower == found.value


def test_names_label_the_sequence():
    mdp, functions, _ = kinds.case("formula")
    laws = [np.eye(4).reshape(4, 2, 2)] * 2
    found = beopt.be_dimension(mdp, functions, EPS, Distributions(laws, names=["a", "b", "c", "d"]))
    assert found.sequence_labels == tuple("abcd"[j] for j in found.sequence)
    assert found.value == beopt.be_dimension(mdp, functions, EPS, "dirac").value > 0


@pytest.mark.parametrize("suffix", ["json", "toml", "npz"])
def test_a_model_file_keeps_its_own_family(suffix, cli, tmp_path):
    problem, path = beopt.load("families"), tmp_path / f"model.{suffix}"
    beopt.save(path, problem)
    assert beopt.load(path) == problem
    for known in problem.known:
        found = cli("dim", path, "--family", known.family, "--json").json
        assert (found["family"], found["lower"]) == (known.family, known.value)
    assert cli("profile", path, "--family", "custom", "--grid", "1/100").code == 0
    assert (
        cli("dim", path, "--family", "custom", "--certificate", tmp_path / "proof.json").code == 0
    )
    assert cli("check", tmp_path / "proof.json", "--model", path).code == 0


def test_a_file_may_give_policies_for_its_laws(write):
    mdp = beopt.load("families").mdp
    beopt.save(path := write("model.json", ""), mdp, beopt.TabularClass.for_mdp(mdp))
    policies = [[[0, 1, 2]], [[["1/2", 0, "1/2"]] * 3]]
    document = json.loads(path.read_text()) | {
        "version": 2,
        "distributions": {"policies": policies},
    }
    loaded = beopt.load(write("own.json", json.dumps(document)))
    assert loaded.distributions == Distributions.from_policies(mdp, policies)


def test_a_model_without_its_own_family_says_so(cli):
    outcome = cli("dim", "separation", "--family", "custom")
    assert outcome.code == 2
    assert "it has none" in outcome.err


BANDIT = beopt.MDP([[[1], [1]]], [[0, 1]], 1)
BOX = beopt.TabularClass.for_mdp(BANDIT)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Distributions([]), "laws is empty"),
        (lambda: Distributions([[[1, 0]]]), r"laws\[0\] must have shape \(n, S, A\)"),
        (lambda: Distributions([[[[1, 1]]]]), r"laws\[0\]\[0\]: the probabilities sum to 2"),
        (lambda: Distributions([[[[2, -1]]]]), "pair 1 is negative"),
        (lambda: Distributions([[[[1, 0]]], [[[1]]]]), r"laws\[1\] has \(S, A\)"),
        (lambda: Distributions([[[[1, 0]]]], names=["a", "b"]), "expected 1 names"),
        (lambda: Distributions.from_policies(BANDIT, [[[2]]]), r"policies\[0\]\[0\]\[0\] is 2"),
        (lambda: Distributions.from_policies(BANDIT, [[0]]), r"policies\[0\] must have shape"),
        (lambda: BANDIT.occupancy([[[0.5, 0.4]]]), r"policy\[0\]\[0\].*sum to 0.9"),
        (lambda: BANDIT.policy_value([[[2, -1]]]), "action 1 is negative"),
        (lambda: beopt.be_dimension(BANDIT, BOX, 1, Distributions([[[[1]]]])), "family has shape"),
        (lambda: beopt.be_dimension(BANDIT, BOX, 1, [[[[1, 0]]]]), r"Distributions\(laws\)"),
        (lambda: beopt.be_dimension(BANDIT, BOX, 1, "policy"), "did you mean 'policies'"),
        (lambda: beopt.Problem(BANDIT, BOX, known=[beopt.Known("be", 1, 1, "custom")]), "custom"),
    ],
)
def test_bad_input_names_the_cause(build, message):
    with pytest.raises(beopt.InputError, match=message):
        build()
