"""Tell a part from its other-handed twin, which shares much of its outline without having been taught."""

from shaperecall.pictures.foreground import Foreground
from shaperecall.rigid.fits import Records, carried
from shaperecall.rigid.library import Library
from shaperecall.rigid.refine import FINE, refined
from shaperecall.rigid.search import Search
from shaperecall.rigid.weigh import weigh
from shaperecall.rigid.weights import UNITS

# A match that covers this much of its outline needs no second look.
WHOLE = 0.88
# The mirror image is what the picture shows if it matches this many times as much outline.
BETTER = 1.1
# How many ways of laying the mirror image on the shape are tried.
WAYS = 4


def _twin(library: Library, number: int) -> tuple[Library, Records]:
    """A shape's mirror image, and the poses, in the shape's frame, at which the two share the most outline."""
    pair = Library([library.examples[library.sources[number][0]]], mirror=True)
    shape, only_mirrored = pair.members[0], pair.shapes.copy()
    only_mirrored["least"], only_mirrored["most"] = 0.8 * shape.radius, (0, 1.25 * shape.radius)
    ink = Foreground(shape.ink, noiseless=True)
    poses = Search(pair, only_mirrored, ink, ink.sharp, one=False).fits[:WAYS].copy()
    poses["centre"] = (poses["centre"] - shape.centre) / shape.radius
    poses["turn"] /= shape.radius
    return pair, poses


def against_twin(search: Search, fit: Records) -> float:
    """The score of one fit, halved if the picture shows its shape's mirror image instead."""
    library, number, score = search.library, int(fit["shape"][0]), float(fit["score"][0])
    if library.mirror or fit["coverage"][0] >= WHOLE or score < 0.25:
        return score
    if number not in library.twins:
        library.twins[number] = _twin(library, number)
    pair, poses = library.twins[number]
    needed = BETTER * fit["seen"][0]
    poses = refined(pair.shapes, pair.points, search.edges, search.view, FINE, needed, carried(poses, fit))
    weigh(poses, pair.shapes, pair.points, pair.fields, UNITS, search.edges, search.view, 0.0)
    return score / 2 if (poses["seen"] * (poses["score"] > score) > needed).any() else score
