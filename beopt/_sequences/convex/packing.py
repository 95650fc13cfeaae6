"""The pieces of a class as the kernel's arrays, for one window of scales.

Being independent at some scale s in [a, b] is being independent at the scale 1 for the witnesses
τ·g/a, with τ = a/s in [a/b, 1]. Those form a convex set again, in the variables (τ·x, τ). So the
kernel needs to know only the scale 1, and only witnesses that are linear in their variables.
"""

from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats
from beopt._sequences.convex.compiled.state import Rule, Space
from beopt._sequences.convex.pieces import Body

_NEAR = 8  # how far from a piece its new origin may lie


class _Linear(NamedTuple):
    """g = map·y, for y in `box`, with rows·(y, 1) ≤ 0 and each cone·(y, 1) in the Lorentz cone."""

    map: Floats
    box: Floats
    rows: Floats
    cones: list[Floats]


def packed(
    points: Floats,
    to_witness: Floats,
    bodies: list[Body],
    least_share: float,
    shape: int,
    signs: int,
    rules: Rule,
) -> Space:
    """`least_share` is a/b, and `points` are already divided by a."""
    pieces = [_linear(body, to_witness, least_share) for body in bodies]
    widest = max([1, *(piece.box.shape[1] for piece in pieces)])
    maps, boxes = (
        np.zeros((len(pieces), widest, len(to_witness))),
        np.zeros((len(pieces), 2, widest)),
    )
    blocks, cones, layout, end = [np.zeros((0, widest + 1))], list[list[int]](), [], 0
    for k, piece in enumerate(pieces):
        width = piece.box.shape[1]
        maps[k, :width], boxes[k, :, :width] = piece.map.T, piece.box
        layout.append(
            [width, end, end + len(piece.rows), len(cones), len(cones) + len(piece.cones)]
        )
        end += len(piece.rows)
        for cone in piece.cones:
            cones.append([end, end + len(cone)])
            end += len(cone)
        blocks += [np.pad(b, ((0, 0), (0, widest - width))) for b in (piece.rows, *piece.cones)]
    return Space(
        np.ascontiguousarray(points),
        maps,
        boxes,
        np.ascontiguousarray(np.vstack(blocks)),
        np.array(cones, np.int64).reshape(-1, 2),
        np.array(layout, np.int64).reshape(-1, 5),
        shape,
        signs,
        int(rules),
    )


def _linear(body: Body, to_witness: Floats, least_share: float) -> _Linear:
    """Without the variables that nothing depends on, and without τ where that is possible."""
    affine = to_witness @ body.expand
    needed = np.count_nonzero(np.vstack([affine, body.rows, *body.balls]), axis=0) > 0
    needed[-1] = True
    box = np.stack([body.low, body.high])[:, needed[:-1]]
    affine, rows = affine[:, needed], body.rows[:, needed]
    constant = np.eye(1, box.shape[1] + 1, box.shape[1])
    cones = [np.vstack([constant, ball[:, needed]]) for ball in body.balls]
    origin = np.linalg.lstsq(affine[:, :-1], -affine[:, -1], rcond=1e-6)[0]
    miss = np.abs(affine @ np.append(origin, 1)).max()
    if least_share == 1 and box.size and miss < 1e-15 and np.abs(origin).max() < _NEAR:
        move = np.eye(len(origin) + 1)
        move[:-1, -1] = origin
        return _Linear(affine[:, :-1], box - origin, rows @ move, [cone @ move for cone in cones])
    axes = np.eye(box.shape[1])
    sides = np.column_stack([-axes, box[0]]), np.column_stack([axes, -box[1]])
    rows, *cones = (np.pad(b, ((0, 0), (0, 1))) for b in (np.vstack([rows, *sides]), *cones))
    reach = np.stack(
        [np.minimum(box[0], least_share * box[0]), np.maximum(box[1], least_share * box[1])]
    )
    return _Linear(affine, np.column_stack([reach, [least_share, 1]]), rows, cones)
