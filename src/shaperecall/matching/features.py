"""What is measured of a posed template."""

import numpy as np

# Shares are of the template's visible outline, unless they say otherwise.
FEATURES = (
    "truncated",  # the share of the whole outline that lies beyond the picture
    "unmatched",
    "unmatched_across",  # the same in the direction that is matched least: parallel edges alone are hatching
    "occluded",  # the share that lies under other ink
    "erased",  # the share whose ink is not there; on a drawing, wires and text only ever add ink
    "unmatched_outer",  # the share of a part's outer edges that is not matched
    "near_missed",  # the share that has an edge near it but not on it, as a look-alike has; damage breaks off at once
    "error",  # the root mean square distance of the matches, over the distance that still is one
    "bias",  # the same of their mean over a stretch of outline: noise cancels there, and another shape does not
    "tangent_exits",  # how often a chain leaves the outline without a corner
    "reversed",  # the share that is matched in the other polarity
    "contrast_spread",  # the deviation of the logarithm of the matches' strength, over the taught strength
    "contrast_loss",  # the logarithm of how much weaker they are
    "breaks",  # how often the match is interrupted, for each radius of length
    "run",  # the longest unbroken match, in radii
    "length",  # all that is matched, in radii
    "turning",  # the radians that the matched outline turns through
    "close_length",  # the length, in match distances, along which the mean distance is next to none
    "close_turning",  # the radians that this length turns through
    "lost_turning",  # the share of the outline's turning that is not matched
    "ruled",  # the share of the matches that lie on straight lines which run on beyond the shape
    "overrun",  # how far the matched chains go on unexplained
    "mirror_symmetry",  # that of the longest of those chains: damage has none, and another shape often has
    "point_symmetry",  # the same under a half turn, if the template is not: damage makes nothing more symmetric
    "inner_edges",  # unexplained edges within the ink
    "added_edges",  # unexplained edges on the ground within the hull
    "crossings",  # those of either sort that run straight on out of the hull
    "edge_density",  # edges around it that are as strong as its own, for each pixel
    "missing",  # the share of the ink that looks like ground
    "filled",  # the share of the ground within the hull that looks like ink
    "dissimilarity",  # 1 less the correlation of the taught tones with the picture's
    "chance",  # the share that the edges around it would match in any pose
    "offset",  # the edge offset, over the distance that still is a match
    "stretch",
    "size",  # the radius, over the distance that still is a match
    "width",  # the same of the least width
    "rescaled",  # the absolute logarithm of the scale
    "thin",  # the share of the template that is strokes
    "boxed",  # 1 if it was taught from the sort of picture that is searched
    "off_square",  # the radians from the nearest right angle
    "inverted",  # 1 if the polarity is not the taught one
    "blur",  # the despeckling blur, in pixels
    "two_tone",  # 1 if the picture has no other
)
MEASURES = np.dtype([(name, np.float32) for name in FEATURES])
