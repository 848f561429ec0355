"""Fine alignment of a taught picture with a seen one, and how much of it is a change of size or shape."""

import math

import cv2
import numpy as np

from shaperecall.geometry.homography import mapped, shift
from shaperecall.pictures.raster import Floats, Levels, Mask, blurred, gradients, spots

_BLUR = 1.0  # pixels: widens the edges, so that those a pixel or two off still pull
_SAMPLES = 3000
_STEPS = 12
_BEND = 32  # pixels: the deviation of the window within which a bend is even
_BENDING_STEPS = 3
_SETTLED = 0.01  # pixels
_OUTLYING = 0.25  # of the contrast: a larger difference is a flaw, and pulls less and less
_WORTHWHILE, _NEGLIGIBLE = 0.95, 0.002  # the loss must fall to this share, and by this much more
# A disc that is too large is also a disc with swollen edges. Resisting the second keeps it a matter of size.
_DAMPING = np.diag([1e-3] * 6 + [0.1])
# A turn, a change of size, two moves and the swelling, each in the six affine terms and the swelling.
_SIMILAR = np.array([[0, -1, 0, 1, 0, 0, 0], [1, 0, 0, 0, 1, 0, 0], *np.eye(7)[[2, 5, 6]]]).T


def refine(expected: Levels, seen: Levels, valid: Mask, *, may_stretch: bool = True) -> Floats | None:
    """The small affine map that lays one grey picture best on another, as a homography; None if it gains little.

    Both are in units of the part's contrast. This is the inverse compositional form of Lucas and Kanade's
    alignment, with robust weights and a term for edges that are all swollen or thinned.
    """
    expected, seen = blurred(expected, _BLUR), blurred(seen, _BLUR)
    dx, dy = gradients(expected)
    slope = np.asarray(cv2.magnitude(dx, dy)) * valid
    at = spots(slope > slope.max() / 4, _SAMPLES)
    if len(at[0]) < 4 * len(_DAMPING):
        return None
    points = np.column_stack(at[::-1]).astype(np.float64)
    centre = points.mean(0)
    reach = np.abs(points - centre).max()
    place = np.column_stack([(points - centre) / reach, np.ones(len(points))])
    terms = np.column_stack([dx[at][:, None] * place, dy[at][:, None] * place, slope[at]])
    layers = np.dstack([seen, *gradients(seen)])
    total, swelling, losses, free = np.eye(3), 0.0, [], np.eye(7) if may_stretch else _SIMILAR
    for _ in range(_STEPS):
        x, y = mapped(total, points).astype(np.float32).T[:, None].copy()
        tone, along_x, along_y = cv2.remap(layers, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0].T
        error = tone - expected[at] - swelling * slope[at]
        fit = 1 / (1 + (error / _OUTLYING) ** 2)
        losses.append(1 - fit.mean())
        # Where the edge is cut away or covered, nothing is there to align with.
        present = ((along_x * dx[at] + along_y * dy[at]) / slope[at] ** 2).clip(0, 1)
        weighted = terms * (present * fit**2)[:, None]
        normal = weighted.T @ terms
        damping = max(normal[-1, -1], 1e-9) * _DAMPING
        pull = weighted.T @ error - damping[-1] * swelling
        step = free @ np.linalg.solve(free.T @ (normal + damping) @ free, free.T @ pull)
        change = np.eye(3)
        change[:2] += step[:6].reshape(2, 3) / (reach, reach, 1)
        total = total @ shift(*centre) @ np.linalg.inv(change) @ shift(*-centre)
        swelling += step[6]
        if np.abs(step).max() < _SETTLED:
            break
    return total if losses[-1] < _WORTHWHILE * losses[0] - _NEGLIGIBLE else None


def bent(expected: Levels, seen: Levels, valid: Mask, limit: float) -> Levels:
    """A picture, bent gently towards another by at most a limit in pixels, as a scanner or a flexing sheet bends it.

    The flow is Lucas and Kanade's, in windows far wider than a flaw.
    """
    height, width = expected.shape
    half, coarse = ((math.ceil(width / step), math.ceil(height / step)) for step in (2, _BEND / 2))
    taught, found, weight = (_resized(picture, half) for picture in (expected, seen, valid.astype(np.float32)))
    taught, found, flow = blurred(taught, 1), blurred(found, 1), np.zeros((*coarse[::-1], 2), np.float32)
    for _ in range(_BENDING_STEPS):
        moved = _flowed(taught, flow * np.float32(0.5))
        (dx, dy), error = gradients((moved + found) / 2), moved - found
        terms = (dx * dx, dx * dy, dy * dy, dx * error, dy * error)
        xx, xy, yy, along_x, along_y = (blurred(_resized(term * weight, coarse), 2) for term in terms)
        damping = 0.05 * float((xx + yy).mean()) + 1e-9
        xx, yy = xx + damping, yy + damping
        step = np.dstack([yy * along_x - xy * along_y, xx * along_y - xy * along_x]) / (xx * yy - xy * xy)[..., None]
        flow = blurred((flow - 2 * step).clip(-limit, limit), 0.7)
    return _flowed(expected, flow)


def _resized(picture: Levels, size: tuple[int, int]) -> Levels:
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.float32)


def _flowed(picture: Levels, flow: Levels) -> Levels:
    """A picture whose pixels are each taken from as far away as a coarse flow says."""
    height, width = picture.shape
    x, y = cv2.split(cv2.resize(flow, (width, height)))
    x, y = x + np.arange(width, dtype=np.float32), y + np.arange(height, dtype=np.float32)[:, None]
    return np.asarray(cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32)


def nearest_rotation(linear: Floats, hull: Floats) -> tuple[Floats, float]:
    """The rotation, mirrored or not, and the scale that move centred points most nearly as a linear map does."""
    moments = hull.T @ hull
    left, values, right = np.linalg.svd(linear @ (moments + 1e-6 * np.trace(moments) * np.eye(2)))
    return left @ right, float(values.sum() / np.trace(moments))


def mismatch(first: Floats, second: Floats, hull: Floats) -> float:
    """How far apart two linear maps put any of the centred points, in pixels."""
    return float(np.hypot(*((first - second) @ hull.T)).max())
