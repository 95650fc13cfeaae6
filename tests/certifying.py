"""Certificates built without the solvers, and their true answers by brute force."""

import copy
import itertools
import json
from fractions import Fraction

import numpy as np
import reference

from beopt._checker import checker
from beopt._formats.certified_instance import encode_instance
from beopt._proofs.upper import prove_upper
from beopt._runtime.budget import Budget

CONVENTIONS = [
    {"norm": norm, "scale": scale} for norm in (1, 2) for scale in ("common", "fixed", "each")
]


def dimension(table, eps, norm=2, scale="common"):
    """Extend every valid sequence in every way."""
    costs = [[abs(Fraction(x)) ** norm for x in row] for row in table]
    least = Fraction(eps) ** norm
    states, length = {(frozenset(), least, None)}, -1
    while states:
        length, longer = length + 1, set()
        for (used, level, weakest), row in itertools.product(states, costs):
            load = max(level, sum(row[j] for j in used))
            for j, own in enumerate(row):
                if scale == "common" and load < (lowest := min(weakest or own, own)):
                    longer.add((used | {j}, load, lowest))
                elif scale != "common" and load < own and (scale == "each" or load == least):
                    longer.add((used | {j}, least, None))
        states = longer
    return length


def table_dimension(document):
    table = [list(map(Fraction, row)) for row in document["instance"]["table"]]
    options = {key: document[key] for key in ("norm", "scale") if key in document}
    base, tables = document.get("base"), [table]
    if document["question"] == "eluder":
        bases = table if base in (None, "any") else [table[base]]
        tables = [[list(np.subtract(f, g)) for f in table] for g in bases]
        tables = [list(itertools.chain(*tables))] if base is None else tables
    return max(dimension(rows, document["eps"], **options) for rows in tables)


def bellman_dimension(problem, eps, family, kind, laws=None, **options):
    """For a listed class. `laws` are those of the family "custom"."""
    mdp, (horizon, states, actions) = problem.mdp, problem.mdp.shape
    choices = itertools.product(np.eye(actions, dtype=int), repeat=horizon * states)
    policies = [np.reshape(choice, mdp.shape) for choice in choices]
    found = []
    for h in range(horizon):
        direct = family if family == "greedy" else "dirac"
        rows = reference.bellman_table(mdp, problem.functions, h, direct, kind)
        if family != direct:
            pairs = [reference.state_law(mdp, pi, h)[:, None] * pi[h] for pi in policies]
            pairs = laws[h] if family == "custom" else pairs
            columns = {tuple(law.flat if kind == "q" else law.sum(axis=1)) for law in pairs}
            if family == "reachable":
                reached = np.flatnonzero(np.sum(list(columns), axis=0))
                columns = np.eye(len(rows[0]), dtype=int)[reached].tolist()
            rows = [[np.dot(row, column) for column in columns] for row in rows]
        found.append(dimension(rows, eps, **options))
    return max(found)


def bare(instance, eps, question, family=None, kind=None, **conventions):
    """A certificate of the lower bound 0."""
    document = {"format": "beopt-certificate", "version": 2, "instance": instance, **conventions}
    document |= {"question": question, "family": family, "kind": kind, "eps": str(eps)}
    document |= {"step": None if "table" in instance else 0, "lower": 0, "sequence": []}
    return resealed(document | {"witnesses": [], "upper": None, "upper_proof": None})


def for_table(table, eps, question="de", **conventions):
    rows = [[str(Fraction(x)) for x in row] for row in table]
    return bare({"table": rows}, eps, question, **conventions)


def for_class(functions, eps, **conventions):
    return bare(encode_instance(None, functions), eps, "eluder", **conventions)


def for_problem(problem, eps, family=None, kind="q", laws=None, **conventions):
    """The BE dimension, or without a family the eluder dimension."""
    if family is None:
        return for_class(problem.functions, eps, **conventions)
    instance = encode_instance(problem.mdp, problem.functions, laws)
    return bare(instance, eps, "be", family, kind, **conventions)


def resealed(document):
    """What a forger would do after an edit."""
    if not document["lower"]:
        document["scale_squared"] = str(Fraction(document["eps"]) ** 2)
    return document | {"instance_sha256": checker.fingerprint(document["instance"])}


def proven(document, aim=0, time_limit=None):
    """The document with the least upper bound that the writers find, as read back from JSON."""
    upper, proof, _ = prove_upper(document, aim, Budget(time_limit), 10**8)
    return json.loads(json.dumps(document | {"upper": upper, "upper_proof": proof}))


def claiming(document, upper):
    """A copy that claims another bound, throughout."""
    changed = copy.deepcopy(document) | {"upper": upper}
    for case in changed["upper_proof"]["cases"]:
        case["bound"] = min(case["bound"], upper)
    return changed


def random_table(rng, most=6):
    """Full of ties. Some are sparse, and some are nearly triangular."""
    shape = rng.integers(1, most + 1, 2)
    table = rng.integers(-4, 5, shape) * (rng.random(shape) < rng.choice([0.3, 0.6, 1]))
    if rng.random() < 0.4:
        table = table // 2 + rng.integers(2, 6, shape) * np.eye(*shape, dtype=int)
    return (table * Fraction(1, 4)).tolist()


def places(value):
    """Every (container, key) inside parsed JSON."""
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])
