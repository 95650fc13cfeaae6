"""Classic MDPs, each with a class."""

import itertools
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import choice
from beopt._exact import arrays, limits
from beopt._exact.numbers import positive
from beopt._instances.tables import size
from beopt._model.classes.continuous import TabularClass
from beopt._model.classes.finite import FiniteClass, ProductClass
from beopt._model.mdp import MDP
from beopt._model.problem import Known, Problem
from beopt._model.readers.wrappers import make_environment

_DEFAULT_BOX = tuple(
    Known(name, True, reason="the default box holds every backup")
    for name in ("realizable", "complete")
)
_LAKES = """
    SFFF,FHFH,FFFH,HFFG SHFH,FFHF,FFFF,FFFG SFHF,FFFF,FFFF,FFFG SFHF,FFFF,FFFF,FFFG
    SHFF,FHFF,FFFH,FFFG SHFF,FFFF,FHFF,FHHG SFHF,FFFF,FFFH,FFFG SHFF,FHFH,FFFF,FFFG
    SFFF,HFFF,FFFF,FFFG SFFF,FHHH,FFFF,FHHG SFFH,FHFH,FFFF,FFFG SFFF,FHFF,HFFF,FFFG
    SHFF,FFFF,HHFF,FFFG SFFF,FFFH,FFFF,FFFG SFFH,FFFF,FFFF,FFFG SHFF,FFFF,FHFH,FHFG
"""


def _lock(key: tuple[int, ...], actions: int) -> MDP:
    transitions = np.zeros((len(key), 2, actions, 2), dtype=int)
    rewards = np.zeros((len(key), 2, actions), dtype=int)
    transitions[..., 1] = 1
    transitions[np.arange(len(key)), 0, key] = 1, 0
    rewards[-1, 0, key[-1]] = 1
    return MDP(transitions, rewards, state_names=("open", "locked"))


def combination_lock(horizon: int = 4, actions: int = 2, functions: str = "finite") -> Problem:
    """One sequence of actions earns 1, and any other 0. The class is finite, product or tabular."""
    horizon, actions = size(horizon, "horizon"), size(actions, "actions", most=100, least=2)
    mdp = _lock(tuple(actions - 1 - h % 2 for h in range(horizon)), actions)
    known = [Known("optimal-value", 1, reason="the key opens the lock for certain")]
    if choice(functions, "functions", ("finite", "product", "tabular")) == "tabular":
        return Problem(
            mdp, TabularClass.for_mdp(mdp), eps=Fraction(1, 10), known=(*known, *_DEFAULT_BOX)
        )
    guesses = np.zeros((actions, 2, actions), dtype=int)
    guesses[:, 0] = np.eye(actions)
    known.append(Known("realizable", True, reason="the class has the Q* of every key"))
    known.append(Known("complete", True, reason="every guess is worth 1, so its backup is Q*"))
    listed: Any = ProductClass([guesses] * horizon)
    if functions == "finite":
        limits.at_most(actions**horizon, 20_000, "the number of keys")
        keys = list(itertools.product(range(actions), repeat=horizon))
        listed = FiniteClass(
            guesses[np.array(keys)], names=["-".join(map(str, key)) for key in keys]
        )
    return Problem(mdp, listed, eps=Fraction(1, 10), known=tuple(known))


def riverswim(states: int = 4, horizon: int = 6, eps: Any = "1/10") -> Problem:
    """A small reward on the near bank and a large one upstream, with the default box."""
    states, scale = size(states, "states", least=2), positive(eps, "eps")
    transitions, rewards = arrays.zeros((states, 2, states)), arrays.zeros((states, 2))
    for s in range(states):
        transitions[s, 0, max(s - 1, 0)] = 1
        twentieths = (0, 8, 12) if s == 0 else (8, 12, 0) if s == states - 1 else (1, 12, 7)
        for move, mass in enumerate(twentieths, start=-1):
            transitions[s, 1, min(max(s + move, 0), states - 1)] += Fraction(mass, 20)
    rewards[0, 0], rewards[-1, 1] = Fraction(1, 200), 1
    mdp = MDP(transitions, rewards, horizon, action_names=("left", "right"))
    # At step 0, f ranges over [0, H] and its target over [r, r + H − 1].
    count = sum(max(mdp.shape[0] - r, r + mdp.shape[0] - 1) > scale for r in rewards.flat)
    reason = "the pairs of step 0 whose residual can exceed ε, each with a witness of its own"
    known = (*_DEFAULT_BOX, Known("be", count, scale, "dirac", reason=reason))
    return Problem(mdp, TabularClass.for_mdp(mdp), eps=scale, known=known)


def block_mdp(observations: int = 4) -> Problem:
    """Two hidden states: the V-type rank stays 2, while the Q-type rank grows."""
    n = size(observations, "observations", most=200)
    block = np.repeat([0, 1], n)
    emissions = np.eye(2, dtype=int)[:, block] * Fraction(1, n)
    rewards = arrays.zeros((2, 2 * n, 2))
    rewards[1, :, 0] = [Fraction(1, 2 + 2 * hidden) for hidden in block.tolist()]
    mdp = MDP(np.broadcast_to(emissions, (2, 2 * n, 2, 2 * n)), rewards)
    q = np.stack([mdp.optimal_q] * (2 * n + 1))
    for observation, hidden in enumerate(block):  # each rival hopes for a prize in one observation
        q[observation, 0, :, hidden] = q[observation, 1, observation, 1] = Fraction(1)
    known = (
        Known("rank", 2, kind="v", reason="every law on observations mixes the two emissions"),
        Known("rank", 2 * n, reason="each rival's policy alone meets that rival's error"),
        Known("realizable", True, reason="the last function is Q*"),
    )
    return Problem(mdp, FiniteClass(q), eps=Fraction(1, 10 * n), known=known)


def incomplete() -> Problem:
    """Realizable but not complete. GOLF keeps a wrong function for ever, and OLIVE does not.

    The wrong function promises 1 and then earns 0. No layer of step 0 fits those targets better
    than its own, so it has no excess loss, but its mean Bellman error is 1.
    """
    mdp = MDP(np.ones((2, 1, 2, 1), dtype=int), [[[0, 0]], [[0, 1]]], action_names=("idle", "work"))
    functions = FiniteClass([[[[1, 1]], [[0, 0]]], mdp.optimal_q], names=("wrong", "optimal"))
    known = (
        Known("realizable", True, reason="the second function is Q*"),
        Known("complete", False, reason="the backup of the wrong function's last layer is 0"),
    )
    return Problem(mdp, functions, eps=Fraction(1, 10), known=known)


def frozen_lake(maps: int = 16, horizon: int = 12, seed: int = 0) -> Problem:
    """Gymnasium's slippery FrozenLake, with the Q* of candidate maps. Beyond 16 they are random."""
    count, rng = size(maps, "maps"), np.random.default_rng(size(seed, "seed", 2**63, least=0))
    layouts = [layout.split(",") for layout in _LAKES.split()][:count]
    while len(layouts) < count:
        cells = "S" + "".join(rng.choice(["F", "H"], 14, p=[0.8, 0.2])) + "G"
        layouts.append([cells[row : row + 4] for row in range(0, 16, 4)])
    mdps = [
        MDP.from_gymnasium(
            make_environment("FrozenLake-v1", desc=layout, is_slippery=True).unwrapped,
            horizon,
            state_names=[f"r{row}c{column}" for row in range(4) for column in range(4)],
            action_names=("left", "down", "right", "up"),
        )
        for layout in layouts
    ]
    functions = FiniteClass.from_mdps(mdps, names=[f"map{i}" for i in range(count)])
    eps, known = (
        Fraction(1, 100),
        [Known("realizable", True, reason="the first map is the true one")],
    )
    if (count, horizon) == (16, 12):
        values = {("dirac", "q"): 14, ("dirac", "v"): 12, ("greedy", "q"): 7, ("greedy", "v"): 6}
        known += [Known("be", value, eps, *key) for key, value in values.items()]
        known.append(Known("optimal-value", "12133/177147"))
    return Problem(mdps[0], functions, eps=eps, known=tuple(known))
