"""An instance on which coverability is small and the BE dimension is large."""

import itertools
from fractions import Fraction

import numpy as np

from beopt._instances.tables import HALF, size
from beopt._model.classes.finite import FiniteClass
from beopt._model.known import Known
from beopt._model.mdp import MDP
from beopt._model.problem import Problem


def coverability_separation(k: int = 3) -> Problem:
    """A bandit with 2ᵏ contexts: the greedy BE dimension is 2ᵏ − 1, and coverability is below 2.

    The context x is uniform on {0, 1}ᵏ, and both actions pay 1/2. Beside Q*, each j ≠ 0 has the
    function that is 1 at the action ⟨j, x⟩ mod 2 and 0 at the other. Its residual has mean 1/2
    under its own policy and 0 under any other, since two parities agree on half of the contexts.
    """
    k, eps = size(k, "k", most=8), HALF / 2
    contexts = np.array(list(itertools.product((0, 1), repeat=k)))
    count, words = len(contexts), ["".join(map(str, x)) for x in contexts]
    stay = np.eye(count, dtype=int)[:, None].repeat(2, axis=1)
    start = [Fraction(1, count)] * count
    mdp = MDP(stay[None], np.full((1, count, 2), HALF), start=start, state_names=words)
    q = np.eye(2, dtype=int)[contexts @ contexts.T % 2].astype(object)
    q[0] = HALF
    both = "some policy plays each action in each context, except that all play 0 at x = 0"
    known = (
        Known("be", count - 1, eps, reason="each residual is seen by its own policy alone"),
        Known("coverability", 2 - Fraction(1, count), reason=both),
        Known(
            "coverability", 2, family="policies", reason="each action can get its context's mass"
        ),
        Known("realizable", True, reason="Q* is the first member"),
    )
    names = ["Q*", *(f"f{word}" for word in words[1:])]
    return Problem(mdp, FiniteClass(q[:, None], names=names), eps=eps, known=known)
