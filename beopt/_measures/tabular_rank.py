"""The Bellman rank of a tabular class in which every entry can move, with no matrix on pairs.

Its residuals span all functions on pairs, so a step's rank is the dimension of the span of its
laws. Let U be the span of the laws on states. Each visited state chooses its action alone, so the
laws on pairs span U, played with one fixed action in each state, and one more direction for each
other action of each visited state. The next U is the image of those under the transitions.
"""

import itertools
from collections.abc import Iterable, Iterator

from flint import fmpq

from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import Structure
from beopt._model.dynamics import Dynamics
from beopt._model.mdp import MDP, dynamics_of, start_of
from beopt._runtime.budget import Budget

Vector = dict[int, fmpq]  # its entries that are not zero, by state
Basis = dict[int, Vector]  # in reduced echelon form, by pivot, so that equal spans are equal


def every_entry_moves(inner: Structure) -> bool:
    if not isinstance(inner, Parametric):
        return False
    boxes = map(inner.entry_box, range(inner.shape[0]))
    return all(box is not None and (box.low < box.high).all() for box in boxes)


def tabular_ranks(mdp: MDP, inner: Structure, budget: Budget) -> Iterator[int]:
    """The rank of each step in turn, in rationals."""
    start = {s: fmpq(mass.numerator, mass.denominator) for s, mass in start_of(mdp).items()}
    span, last_input = _echelon([start], len(start), budget), None
    for h, step in enumerate(dynamics_of(mdp)):
        visited = sorted({s for vector in span.values() for s in vector})
        pairs = {s: playable_pairs(inner, h, s, budget) for s in visited}
        yield len(span) + sum(len(choices) - 1 for choices in pairs.values())
        if h + 1 < mdp.shape[0] and (step, pairs, span) != last_input:
            last_input = step, pairs, span
            span = _following(step, pairs, span, budget)


def playable_pairs(inner: Structure, h: int, state: int, budget: Budget) -> list[int]:
    """The pairs s·A + a of one state whose action is greedy for some layer of step h."""
    actions, box = inner.shape[2], inner.entry_box(h) if isinstance(inner, Parametric) else None
    if box and len(box.low) == len(box.high) == 1 and box.low[0] < box.high[0]:
        return list(range(state * actions, (state + 1) * actions))
    return sorted(state * actions + a for (a,), _ in inner.greedy_patterns(h, [state], budget))


def _following(step: Dynamics, pairs: dict[int, list[int]], span: Basis, budget: Budget) -> Basis:
    def image(weights: Iterable[tuple[int, fmpq]]) -> Vector:
        total: Vector = {}
        for pair, weight in weights:
            for state, mass, _ in step.rows[pair]:
                total[state] = total.get(state, 0) + weight * fmpq(mass.numerator, mass.denominator)
        return {state: value for state, value in total.items() if value}

    changes = (
        image([(other, fmpq(1)), (first, fmpq(-1))])
        for first, *others in pairs.values()
        for other in others
    )
    carried = (image((pairs[s][0], x) for s, x in vector.items()) for vector in span.values())
    reached = {
        outcome[0] for pair in itertools.chain(*pairs.values()) for outcome in step.rows[pair]
    }
    return _echelon(itertools.chain(carried, changes), len(reached), budget)


def _echelon(vectors: Iterable[Vector], most: int, budget: Budget) -> Basis:
    """Gauss–Jordan elimination on sparse vectors. It stops once the basis has `most` of them."""
    basis: Basis = {}
    for vector in vectors:
        for pivot in vector.keys() & basis.keys():
            budget.check()
            _subtract(vector, vector[pivot], basis[pivot])
        if not vector:
            continue
        pivot = min(vector)
        new = {state: value / vector[pivot] for state, value in vector.items()}
        for other in basis.values():
            if pivot in other:
                budget.check()
                _subtract(other, other[pivot], new)
        basis[pivot] = new
        if len(basis) == most:
            break
    return basis


def _subtract(vector: Vector, factor: fmpq, other: Vector) -> None:
    for state, value in other.items():
        if difference := vector.get(state, 0) - factor * value:
            vector[state] = difference
        else:
            del vector[state]
