"""When the stages of a continuous class, which know the 2-norm and one ε′, serve other conventions.

A closed form has witnesses that vanish on all other elements, and is bounded by counting elements,
so it holds in every convention. And if t·g is a witness whenever g is, for t in [0, 1], each
witness can be shrunk until its own ε′ is ε, so an ε′ for each element gains nothing.
"""

from collections.abc import Sequence

from beopt._errors import InputError
from beopt._measures.dimension.boxes import SpikeStage
from beopt._measures.dimension.continuous import one_scale_suffices
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.mdp import MDP
from beopt._sequences.sequence import Convention
from beopt._sequences.stage import Stage

_MOST_WORK = 200_000  # operations in fractions, which are done before the time limit applies


def require_direct(
    convention: Convention, stages: Sequence[Stage], functions: FunctionClass, mdp: MDP | None
) -> None:
    """Refuse a convention that `stages` do not answer. `mdp` is None for the eluder dimension."""
    searched = [h for h, stage in enumerate(stages) if not isinstance(stage, SpikeStage)]
    if searched and convention.norm == 1:
        raise InputError(
            "norm=1 is offered for tables and listed classes, and for a tabular class on point "
            "masses if it is complete or the question is its eluder dimension"
        )
    if searched and convention.scale == "each" and mdp and not _shrinks(mdp, functions, searched):
        raise InputError(
            f'scale="each": for a {functions.kind} class this needs a proof that a residual can '
            "always be shrunk toward 0, as under completeness, and beopt found none; "
            'scale="common" gives a lower bound'
        )


def _shrinks(mdp: MDP, functions: FunctionClass, steps: list[int]) -> bool:
    inner, (_, states, actions) = structure(functions), mdp.shape
    assert isinstance(inner, Parametric)
    per_pair = states + (1 if inner.entry_box(0) else inner.width**2)
    if len(steps) * states * actions * per_pair > _MOST_WORK:
        return False
    return all(one_scale_suffices(mdp, inner, h, range(states * actions)) for h in steps)
