"""The `functions` of a model file: one record for each kind of class, which builds that class.

A class is written back under the same keys by its `definition`.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from beopt._formats.keys import Array, Numbers, Strict, described
from beopt._model.classes.continuous import LinearClass, TabularClass
from beopt._model.classes.finite import FiniteClass, ProductClass
from beopt._model.classes.polytope import PolytopeClass
from beopt._model.mdp import MDP

_FEATURES = "Shape (S, A, d) or (H, S, A, d)."
_BOUND = "One number, or shape (H,), (S, A) or (H, S, A)."


class Finite(Strict):
    kind: Literal["finite"]
    q: Array = Field(description="Shape (n, H, S, A).")
    names: list[str] | None = None

    def build(self, mdp: MDP) -> FiniteClass:
        return FiniteClass(self.q, names=self.names)


class Product(Strict):
    kind: Literal["product"]
    layers: Array = Field(description="H arrays of shape (n_h, S, A).")

    def build(self, mdp: MDP) -> ProductClass:
        return ProductClass(self.layers)


class Tabular(Strict):
    """A bound that is left out is that of the default box."""

    kind: Literal["tabular"]
    low: Numbers = Field(None, description=_BOUND)
    high: Numbers = Field(None, description=_BOUND)

    def build(self, mdp: MDP) -> TabularClass:
        low = TabularClass.for_mdp(mdp).low if self.low is None else self.low
        high = TabularClass.for_mdp(mdp).high if self.high is None else self.high
        return TabularClass(mdp.shape, low, high)


class Linear(Strict):
    kind: Literal["linear"]
    features: Array = Field(description=_FEATURES)
    radius: Numbers
    norm: Annotated[Any, described({"enum": [1, "1", 2, "2", "inf"]})] = 2

    def build(self, mdp: MDP) -> LinearClass:
        return LinearClass(self.features, self.radius, self.norm, mdp.shape[0])


class Polytope(Strict):
    """Linear functions whose parameters have Aθ ≤ b."""

    kind: Literal["polytope"]
    features: Array = Field(description=_FEATURES)
    A: Array = Field(description="Shape (m, d), or one such matrix for each step.")
    b: Array = Field(description="Shape (m,), or one such vector for each step.")

    def build(self, mdp: MDP) -> PolytopeClass:
        return PolytopeClass(self.features, self.A, self.b, mdp.shape[0])


class _Ranged(Strict):
    low: Numbers = Field(0, description=_BOUND)
    high: Numbers = Field(1, description=_BOUND)


class Bounded(_Ranged):
    """Linear functions with every value between low and high."""

    kind: Literal["bounded"]
    features: Array = Field(description=_FEATURES)

    def build(self, mdp: MDP) -> PolytopeClass:
        return PolytopeClass.bounded(self.features, self.low, self.high, mdp.shape[0])


class Aggregated(_Ranged):
    """Tables that are constant on groups of states or of pairs."""

    kind: Literal["aggregated"]
    groups: Array = Field(description="Labels, of shape (S,), (S, A) or (H, S, A).")

    def build(self, mdp: MDP) -> PolytopeClass:
        return PolytopeClass.aggregated(mdp.shape, self.groups, self.low, self.high)


class Monotone(_Ranged):
    """Tables that are monotone in the state."""

    kind: Literal["monotone"]
    order: Array = Field(None, description="A chain of states, or pairs [lesser, greater].")
    decreasing: bool = False

    def build(self, mdp: MDP) -> PolytopeClass:
        return PolytopeClass.monotone(
            mdp.shape, self.low, self.high, order=self.order, decreasing=self.decreasing
        )


class Lipschitz(_Ranged):
    """Tables that are Lipschitz in the state."""

    kind: Literal["lipschitz"]
    constant: Numbers
    distances: Array = Field(None, description="Positions on a line, or shape (S, S).")

    def build(self, mdp: MDP) -> PolytopeClass:
        return PolytopeClass.lipschitz(
            mdp.shape, self.constant, self.low, self.high, distances=self.distances
        )


AnyClass = (
    Finite | Product | Tabular | Linear | Polytope | Bounded | Aggregated | Monotone | Lipschitz
)
