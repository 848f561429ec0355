"""Bend examples smoothly onto a query, as one writer's letter differs from another's."""

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.elastic.canvas import SIDE, edge_strength
from shaperecall.elastic.features import descriptors

_KNOTS = 3  # along a side, each with a bump that may move
_STEPS = 4  # more change little
_AFFINE = 0.7  # the strength of the affine modes beside a bump's
_DAMPING = 0.007  # of each step, in shares of a descriptor for a squared pixel of movement
_COST = 0.0012  # added to a distance, in the same unit; without it, a 0 would be bent into an O for nothing
# Members seldom differ by more than this RMS movement of their edges, in pixels; a / and a | do.
_USUAL = 3.3
_EXCESS_COST = 0.03  # for each squared pixel beyond that


def _modes() -> NDArray[np.float32]:
    """The fields, of shape (modes, pixels), whose sums move pixels along either axis: affine ones, and bumps."""
    y, x = (np.mgrid[:SIDE, :SIDE].reshape(2, -1) - (SIDE - 1) / 2) / (SIDE / 3)
    knots, pitch = np.linspace(-1, 1, _KNOTS, retstep=True)
    bumps = [np.exp(-(((x - u) ** 2 + (y - v) ** 2) / pitch**2)) for u in knots for v in knots]
    return np.array([*(_AFFINE * np.array([np.ones_like(x), x, y])), *bumps], np.float32)


MODES = _modes()
_PROBES = np.eye(2 * len(MODES), dtype=np.float32)


def register(
    query: NDArray[np.uint8], canvases: NDArray[np.uint8], maps: NDArray[np.float64]
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Bend each canvas so that its descriptor is nearest to the query's.

    This is inverse compositional Gauss-Newton (Baker and Matthews, 2004): the Jacobian is the query's alone, so all
    the canvases share it.

    Parameters
    ----------
    query : uint8 array of shape (SIDE, SIDE)
    canvases : uint8 array of shape (n, SIDE, SIDE)
    maps : array of shape (n, 3, 3)
        Where to start: from the query's pixels to each canvas's.

    Returns
    -------
    bent : uint8 array of shape (n, SIDE, SIDE)
    moves : array of shape (n, 2 * len(MODES))
        Each bending, as `bend` takes it.
    """
    count, target = len(_PROBES), descriptors(query[None])
    copies, unmoved = query[None].repeat(count, 0), np.eye(3)[None].repeat(count, 0)
    jacobian = (descriptors(bend(copies, unmoved, _PROBES)) - descriptors(bend(copies, unmoved, -_PROBES))) / 2
    solver = np.linalg.solve(jacobian @ jacobian.T + np.float32(_DAMPING) * _PROBES, jacobian).T
    moves = np.zeros((len(canvases), count), np.float32)
    for _ in range(_STEPS):
        moves += (target - descriptors(bend(canvases, maps, moves))) @ solver
    return bend(canvases, maps, moves), moves


def bending_costs(query: NDArray[np.uint8], moves: NDArray[np.float32]) -> NDArray[np.float32]:
    """What each bending onto this query adds to a distance."""
    edges, by_axis = edge_strength(query).ravel(), moves.reshape(len(moves), 2, -1)
    travelled = (by_axis @ ((MODES * edges) @ MODES.T) * by_axis).sum(axis=(1, 2)) / (edges.sum() + 1e-9)
    return np.asarray(_COST * (moves**2).sum(axis=1) + _EXCESS_COST * np.maximum(travelled - _USUAL**2, 0))


@kernel
def bend(canvases: NDArray[np.uint8], maps: NDArray[np.float64], moves: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Canvases whose pixel p shows the tone at ``map @ (p + move)``, interpolated; past the edge, that of the edge.

    A row of ``moves`` has the weights of the `MODES` along x, and then along y.
    """
    bent, sources = np.empty((len(canvases), SIDE * SIDE), np.uint8), canvases.reshape(len(canvases), SIDE * SIDE)
    xs, ys = np.empty(SIDE * SIDE, np.float32), np.empty(SIDE * SIDE, np.float32)
    corners, last = np.empty(SIDE * SIDE, np.uint32), np.float32(SIDE - 1.001)  # leaves a pixel beyond
    around = np.empty((4, SIDE * SIDE), np.uint8)
    for n in range(len(canvases)):
        (a, b, c), (d, e, f) = maps[n, 0].astype(np.float32), maps[n, 1].astype(np.float32)
        for i in range(SIDE * SIDE):
            xs[i], ys[i] = i % SIDE, i // SIDE
        for mode in range(len(MODES)):
            along_x, along_y = moves[n, mode], moves[n, len(MODES) + mode]
            for i in range(SIDE * SIDE):
                xs[i] += along_x * MODES[mode, i]
                ys[i] += along_y * MODES[mode, i]
        for i in range(SIDE * SIDE):
            x = min(max(a * xs[i] + b * ys[i] + c, np.float32(0)), last)
            y = min(max(d * xs[i] + e * ys[i] + f, np.float32(0)), last)
            corners[i] = np.int32(y) * SIDE + np.int32(x)
            xs[i], ys[i] = x - np.floor(x), y - np.floor(y)
        for i in range(SIDE * SIDE):  # the look-ups stand apart, as only the loops without them are vectorised
            at = np.uint64(corners[i])
            around[0, i], around[1, i] = sources[n, at], sources[n, at + np.uint64(1)]
            around[2, i], around[3, i] = sources[n, at + np.uint64(SIDE)], sources[n, at + np.uint64(SIDE + 1)]
        for i in range(SIDE * SIDE):
            above = np.float32(around[0, i]) + xs[i] * (np.float32(around[1, i]) - np.float32(around[0, i]))
            below = np.float32(around[2, i]) + xs[i] * (np.float32(around[3, i]) - np.float32(around[2, i]))
            bent[n, i] = np.int32(above + ys[i] * (below - above) + np.float32(0.5))
    return bent.reshape(canvases.shape)
