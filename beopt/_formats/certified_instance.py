"""The instance inside a certificate: how it is written, and whether it is the user's own."""

from collections.abc import Iterator
from typing import Any

from beopt._checker.checker import Claim
from beopt._errors import InputError
from beopt._exact.table import Table, as_table, entries
from beopt._formats.encode import encode_distributions, encode_functions, encode_mdp, plain
from beopt._model.classes.structure import FunctionClass
from beopt._model.distributions import Distributions
from beopt._model.mdp import MDP
from beopt._model.problem import Problem


def encode_instance(
    mdp: MDP | None, subject: Table | FunctionClass, family: Distributions | None = None
) -> dict[str, Any]:
    if isinstance(subject, Table):
        return {"table": plain(entries(subject))}
    instance = encode_mdp(mdp) if mdp else {}
    instance |= {"shape": list(subject.shape), "functions": encode_functions(subject)}
    return instance | ({"distributions": encode_distributions(family)} if family else {})


def difference(document: dict[str, Any], problem: Any) -> str | None:
    """The first way in which a valid certificate's instance is not `problem`, names aside."""
    mdp = family = None
    if isinstance(problem, tuple) and problem and isinstance(problem[0], MDP):
        problem = Problem(*problem)
    if isinstance(problem, Problem):
        mdp, family, problem = problem.mdp, problem.distributions, problem.functions
    subject = problem if isinstance(problem, FunctionClass) else as_table(problem, "problem")
    theirs = Claim(document)
    if theirs.is_table != isinstance(subject, Table):
        return "one is a table, and the other is not"
    if theirs.family and mdp is None:
        raise InputError("problem: a BE dimension is about an MDP too, so give a Problem")
    if theirs.family == "custom" and family is None:
        return "the certificate has its own distributions, and the model has none"
    instance = encode_instance(
        mdp if theirs.family else None, subject, family if theirs.family == "custom" else None
    )
    if instance == document["instance"]:
        return None
    ours = Claim(document | {"instance": instance, "base": None})  # it may have no such base
    parts = zip(_parts(theirs), _parts(ours))
    return next((f"they differ in {name}" for (name, a), (_, b) in parts if a != b), None)


def _parts(claim: Claim) -> Iterator[tuple[str, Any]]:
    """All that the dimension depends on. A size comes before the parts that it counts."""
    functions = claim.functions
    yield "shape", (claim.horizon, claim.states, claim.actions)
    yield "the kind of class", functions.kind
    if claim.family:
        yield "the start", claim.process.start
    for h in range(claim.horizon):
        for pair in range(claim.states * claim.actions) if claim.family else ():
            where = f"step {h}, state {pair // claim.actions} and action {pair % claim.actions}"
            yield f"the mean reward or the transitions at {where}", claim.process.row(h, pair)
        if claim.family == "custom":
            yield f"the distributions of step {h}", claim.laws(h)
        if not functions.is_listed:
            yield f"the features of step {h}", functions.design(h)
            yield f"the bounds on the parameters of step {h}", functions.region(h)
            continue
        yield f"the number of {'rows' if claim.is_table else 'functions'}", functions.count(h)
        for index in range(functions.count(h)):
            name = f"row {index}" if claim.is_table else f"function {index} at step {h}"
            yield name, functions.layer(h, index)
