"""How far parameters must shrink towards a region's centre in order to lie in the region."""

from fractions import Fraction

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE, ZERO, sqrt_above
from beopt._model.regions.region import Region


class Gauge:
    """A region in coordinates u of unit size about its centre: θ = centre + unit·u.

    The constraints read only `rows`·u. The rows are the coordinates, then the left sides of the
    inequalities, and then one block for each ellipsoid.
    """

    def __init__(self, region: Region) -> None:
        self.centre, self.unit = region.centre, region.normalised.unit
        self.region = region.substituted(self.centre, self.unit)
        limits = self.region.constraints
        matrix, ends = limits.inequalities or (arrays.zeros((0, region.width)), arrays.zeros(0))
        blocks = [np.eye(region.width, dtype=int), matrix, *(m for m, _ in limits.ellipsoids)]
        self.rows = np.vstack(blocks).astype(object)
        edges = np.cumsum([len(block) for block in blocks]).tolist()
        self.ellipsoids = list(map(slice, edges[1:], edges[2:]))
        self._ceilings, self._depths = np.concatenate([limits.high, ends]), -limits.low
        # An ellipsoid holds every u whose image is no longer than this.
        self._radii = [max(ZERO, 1 - _length(offset)) for _, offset in limits.ellipsoids]

    def parameters(self, u: Floats) -> tuple[Fraction, ...]:
        """A rational θ in the region, near the point with these coordinates."""
        return tuple(self.centre + self.unit * arrays.objects(self.region.rounded(u)))

    def binding(self, rises: Exact, falls: Exact) -> Exact:
        """Which of these bounds on rows·u and on −rows·u leave a constraint in doubt, (2, rows)."""
        doubtful = np.zeros((2, len(self.rows)), dtype=bool)
        doubtful[0, : len(self._ceilings)] = rises[: len(self._ceilings)] > self._ceilings
        doubtful[1, : len(self._depths)] = falls[: len(self._depths)] > self._depths
        for block in self.ellipsoids:
            doubtful[:, block] = np.stack([rises[block], falls[block]]) > 0
        return doubtful

    def share(self, rises: Exact, falls: Exact, lengths: list[Fraction] | None = None) -> Fraction:
        """A t in [0, 1] such that t·u is in the region whenever −falls ≤ rows·u ≤ rises.

        `lengths` may bound the norm of each ellipsoid's block more sharply.
        """
        sizes = np.maximum(rises, falls)
        norms = [_length(sizes[block]) for block in self.ellipsoids]
        needs = [
            *zip(self._ceilings, rises),
            *zip(self._depths, falls),
            *zip(self._radii, map(min, norms, lengths or norms)),
        ]
        return min((room / need for room, need in needs if need > room), default=ONE)

    def of(self, points: Floats) -> Floats:
        """For each row u, about the least t with u/t in the region. It only guides a search."""
        images = points @ arrays.floats(self.rows).T
        needs = [images[:, : len(self._ceilings)], -points]
        needs += [np.linalg.norm(images[:, part], axis=1)[:, None] for part in self.ellipsoids]
        rooms = arrays.floats([*self._ceilings, *self._depths, *self._radii])
        return (np.hstack(needs)[:, rooms > 0] / rooms[rooms > 0]).max(axis=1, initial=0)

    @property
    def longest(self) -> float:
        """A bound on ‖u‖₂ over the region."""
        limits = self.region.constraints
        bounds = [float(_length(np.maximum(-limits.low, limits.high)))]
        for matrix, offset in limits.ellipsoids:
            least = np.linalg.eigvalsh(arrays.floats(matrix.T.dot(matrix)))[0]
            if least > 1e-6:
                bounds.append(float(1 + _length(offset)) / least**0.5)
        return min(bounds)


def _length(vector: Exact) -> Fraction:
    return sqrt_above(Fraction(vector.dot(vector)))
