"""What is measured of a posed template."""

import numpy as np

# Shares are of the template's visible outline, unless they say otherwise.
FEATURES = (
    "unseen",  # the share of the whole outline that lies beyond the picture
    "unmatched",
    "lopsided",  # the same in the direction that is matched least: parallel edges alone are hatching
    "hidden",  # the share that lies under other ink
    "erased",  # the share whose ink is not there; on a drawing, wires and text only ever add ink
    "outline",  # the share of a part's outer edges that is not matched
    "drift",  # the share that has an edge near it but not on it, as a look-alike has; damage breaks off at once
    "error",  # the root mean square distance of the matches, over the distance that still is one
    "bowed",  # the same of their mean over a stretch of outline: noise cancels there, and another shape does not
    "glides",  # how often a chain leaves the outline without a corner
    "reversed",  # the share that is matched in the other polarity
    "uneven",  # the deviation of the logarithm of the matches' strength, over the taught strength
    "faded",  # the logarithm of how much weaker they are
    "breaks",  # how often the match is interrupted, for each radius of length
    "run",  # the longest unbroken match, in radii
    "length",  # all that is matched, in radii
    "turning",  # the radians that the matched outline turns through
    "snug",  # the length, in match distances, along which the mean distance is next to none
    "snug_turning",  # the radians that this length turns through
    "blunted",  # the share of the outline's turning that is not matched
    "ruled",  # the share of the matches that lie on straight lines which run on beyond the shape
    "spill",  # how far the matched chains go on unexplained
    "regular",  # how symmetric the longest of those chains is: damage is lopsided, and another shape often is not
    "twofold",  # the same under a half turn, if the template is not: damage makes nothing more symmetric
    "flaws",  # unexplained edges within the ink
    "additions",  # unexplained edges on the ground within the hull
    "crossings",  # those of either sort that run straight on out of the hull
    "crowd",  # edges around it that are as strong as its own, for each pixel
    "missing",  # the share of the ink that looks like ground
    "filled",  # the share of the ground within the hull that looks like ink
    "unlike",  # 1 less the correlation of the taught tones with the picture's
    "chance",  # the share that the edges around it would match in any pose
    "offset",  # the edge offset, over the distance that still is a match
    "stretch",
    "size",  # the radius, over the distance that still is a match
    "girth",  # the same of the least width
    "rescaled",  # the absolute logarithm of the scale
    "thin",  # the share of the template that is strokes
    "boxed",  # 1 if it was taught from the sort of picture that is searched
    "askew",  # the radians from the nearest right angle
    "inverted",  # 1 if the polarity is not the taught one
    "blur",  # the despeckling blur, in pixels
    "two_tone",  # 1 if the picture has no other
)
MEASURES = np.dtype([(name, np.float32) for name in FEATURES])
