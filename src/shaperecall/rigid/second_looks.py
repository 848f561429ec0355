"""Other views of a picture that its first search shows to be worth a search of their own."""

from itertools import islice

from shaperecall.pictures.foreground import SHARPEST, View
from shaperecall.rigid.bridges import thin_share
from shaperecall.rigid.edges import roughness
from shaperecall.rigid.search import SMALL, Search

# A drawing is of hairlines if this share of its outline runs along lines of less than this many pixels.
MOSTLY, HAIRLINE = 0.6, 1.9
# Enlarging takes four times the memory, so it stops at this many pixels and outline points.
MOST_PIXELS, MOST_POINTS = 20_000_000, 400_000
# Outlines that stray from a smooth curve by this many pixels are rougher than pixels and fine detail make them.
RAGGED = 0.38


def finer(search: Search) -> View | None:
    """An enlarged view, if the picture is a clean drawing of hairlines."""
    view, edges = search.view, search.edges
    affordable = 0 < len(edges.points) <= MOST_POINTS and view.image.size <= MOST_PIXELS
    if affordable and view.blur == SHARPEST and thin_share(edges, view, HAIRLINE) > MOSTLY:
        return search.foreground.enlarged()
    return None


def plainer(search: Search) -> View | None:
    """A smoother view that may be the truer one, if most of the outline is fine texture, or is ragged."""
    if search.untextured is not None:
        return search.untextured
    if len(search.edges.points) <= SMALL and (rough := roughness(search.edges)) > max(RAGGED, 1.5 * search.view.jitter):
        return next((view._replace(jitter=rough) for view in islice(search.foreground.views(), 1, 2)), None)
    return None
