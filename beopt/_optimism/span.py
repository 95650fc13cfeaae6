"""The span of a step's features on the visited pairs, and the projection onto it.

GOLF's excess loss is the squared length of the Bellman errors' projection onto that span, where a
pair weighs as much as its count.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._model.classes.parametric import Parametric
from beopt._runtime.tolerances import FEATURE_NOISE

_WELL_CONDITIONED = 1e3


class Span:
    """All of the functions on the pairs, as for a tabular class."""

    def rows(self, weights: Floats) -> Floats:
        """R with ‖R·e‖² the excess loss of the errors e. The weights are roots of counts."""
        return np.diag(weights)

    def excess(self, counts: Exact, errors: Exact) -> Fraction:
        return Fraction((counts * errors).dot(errors))

    def basis(self, count: int) -> Iterator[Exact]:
        """Functions on the `count` pairs that span it."""
        return (arrays.objects(int(i == j) for j in range(count)) for i in range(count))


def span_of(functions: Parametric, h: int, pairs: Indices) -> Span:
    if functions.entry_box(h) is None and len(pairs):
        span = _ProperSpan(functions, h, pairs)
        if span.rank < len(pairs):
            return span
    return Span()


class _ProperSpan(Span):
    def __init__(self, functions: Parametric, h: int, pairs: Indices) -> None:
        self._design = functions.design(h)[pairs]
        features = functions.design_on(h, np.arange(len(functions.design(h))))
        by_column = features[pairs] / np.maximum(np.abs(features).max(axis=0), 1e-300)
        lengths = np.abs(by_column).max(axis=1, keepdims=True)
        self._balanced = by_column / np.maximum(lengths, 1e-300)
        singular = np.linalg.svd(self._balanced, compute_uv=False)
        self.rank = int((singular > FEATURE_NOISE * singular[0]).sum())
        left, singular, _ = np.linalg.svd(by_column, full_matrices=False)
        self._orthonormal = left[:, : self.rank]
        self._easy = singular[0] <= _WELL_CONDITIONED * singular[self.rank - 1]
        self._basis: list[int] = []

    @cached_property
    def _columns(self) -> Exact:
        """Independent features that span the rest."""
        from scipy.linalg import qr

        return self._design[:, qr(self._balanced, mode="r", pivoting=True)[1][: self.rank]]

    def rows(self, weights: Floats) -> Floats:
        if not self.rank:
            return np.zeros((0, len(weights)))
        if self._easy and weights.max() <= _WELL_CONDITIONED * weights.min():
            return np.linalg.qr(weights[:, None] * self._orthonormal)[0].T * weights
        weighted = self._in_heaviest_basis(weights)
        # The lightest come first, so that a heavy pair's rounding stays out of their rows.
        weighted = weighted[:, np.argsort(weights[self._basis], kind="stable")]
        rows = weighted.T * weights
        factor = np.linalg.cholesky(weighted.T @ weighted)
        for i in range(self.rank):
            rows[i] = (rows[i] - factor[i, :i] @ rows[:i]) / factor[i, i]
        return rows

    def basis(self, count: int) -> Iterator[Exact]:
        return iter(self._columns.T if self.rank else ())

    def _in_heaviest_basis(self, weights: Floats) -> Floats:
        """Each weighted pair as a combination of `rank` of them, with no coefficient above 2.

        The coefficients are found in rationals, so this is accurate for any counts and features.
        """
        from beopt._exact import linalg

        if not self._basis:
            order = np.argsort(-weights, kind="stable")
            self._rebase(order[linalg.independent_rows(self._columns[order])].tolist())
        while True:
            weighted = weights[:, None] * self._coordinates / weights[self._basis]
            pair, place = divmod(int(np.abs(weighted).argmax()), self.rank)
            if abs(weighted[pair, place]) <= 2:
                return weighted
            self._rebase([*self._basis[:place], pair, *self._basis[place + 1 :]])

    def _rebase(self, basis: list[int]) -> None:
        from beopt._exact import linalg

        inverse = linalg.pseudo_inverse(self._columns[basis])
        self._basis = basis
        self._coordinates = arrays.floats(linalg.product(self._columns, inverse))

    def excess(self, counts: Exact, errors: Exact) -> Fraction:
        from beopt._exact import linalg

        if not self.rank:
            return Fraction(0)
        weighted = self._columns.T * counts
        pull = weighted.dot(errors)
        return pull.dot(linalg.pseudo_inverse(linalg.product(weighted, self._columns)).dot(pull))
