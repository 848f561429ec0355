"""Every threshold of the search, with its unit and its reason. A *pixel* is one of the pyramid level at hand."""

# Proposing

# Pixels: a shape of a smaller radius cannot be told from a speck or a letter, unless it was taught as small.
LEAST_RADIUS, LEAST_RADIUS_TEXTURED = 7.0, 22.0
# One that was is sought down to this scale.
LEAST_OWN_SCALE = 0.75
# A part or patch is not sought below this scale, unless scale_range says: its surface is not there to see.
LEAST_SCALE = 0.2
# Pixels: a larger shape is proposed on a coarser level, where it has fewer edges and the look-up grid spans its errors.
PROPOSED_RADIUS = 80.0
# Pixels: a smaller one is left to a finer level, as it would fit anything.
COARSE_RADIUS = 11.0
# Pixels: a shorter fragment is too noisy to fix a pose.
SHORTEST_FRAGMENT = 22.0
# Pixels, as taught: a silhouette of a smaller radius has too few fragments, and is swept as well.
SWEPT_RADIUS = 34.0
# The scales at which it is swept, unless scale_range says. Symbols of one drawing have one size.
SWEPT_SCALES, SWEPT_SCALES_BOXED = (0.58, 1.7), (0.87, 1.15)
# A template that is this thin has strokes.
STROKE_SHARE = 0.2
# Pixels: a symbol of strokes is also swept between these radii, where wires cut all its fragments.
SWEPT_STROKE_RADII = 9.0, 17.0
# The ratio of one swept scale to the next, and the anchors at each.
SCALE_STEP, ANCHORS, ANCHORS_TEXTURED = 1.13, 5, 16
# Pixels: the radii at which a texture is looked up. So many edge points lie between two that are, and their codes may
# differ from taught ones by this much.
DESCRIPTOR_RADII, DESCRIPTOR_STRIDE, DESCRIPTOR_DISTANCE = (18.0, 64.0), 6, 0.36
# Radii: proposals that are this close agree. So many must, and their anchors count as spread at least this much.
VOTE_RADIUS, LEAST_VOTES, LEAST_VOTE_SPREAD = 0.4, 4, 0.02

# Refining

# Poses are followed this far beyond the ranges, as a share of the size and in radians, so that a copy that is just out
# of range explains its edges, and a part of it is not taken for one that is in range.
RANGE_MARGIN = 0.3
# Radii: poses that are closer than this are one, and are tried once. A hole may be all that tells two rivals apart.
POSE_BIN, RIVAL_POSE_BIN = 0.1, 0.02
# The cosine between two normals that may correspond.
LEAST_COSINE = 0.8
# The share of its outline that a pose must have within the picture, or else is counted against.
LEAST_VISIBLE = 0.4
# The chance that a probe finds an edge, for each pixel of reach and each edge point to a pixel.
CHANCE_RATE, CHANCE_RATE_EITHER_WAY = 0.25, 0.375
# Pixels: how far a point looks for its edge once a pose has settled.
REACH = 1.6
# The support above chance that a pose needs in order to go on, and that, with a wider reach, at which a stretch is
# tried.
LEAST_SUPPORT, FAIR_SUPPORT = 0.3, 0.55
# A part needs only this share of any support, as its highlights move. A patch needs more: one that is half hidden is
# found by its tones.
PART_SUPPORT, PATCH_SUPPORT = 0.8, 1.15
# So does a boxed symbol, as print does not come off.
SYMBOL_SUPPORT = 1.2
# A silhouette must allow for this many times the chance matches, as it has no tones to tell it from them.
CHANCE_MARGIN = 1.3
# How firmly a pose's edge offset is held at zero, beside the pull of its points. A solid that fits only in part
# would swell onto whatever lies near, so it is held by up to this much more, and at last looks only this share as far.
OFFSET_PRIOR, PARTIAL_OFFSET_PRIOR, FINAL_REACH = 0.06, 8.0, 0.7
# A hit's last steps hardly hold it.
FINAL_OFFSET_PRIOR = 0.01
# As firmly as by so many points, a step is held where the outline leaves a pose free, as it does a disc's angle.
DAMPING = 0.05
# A pose with this support is close to whole.
GOOD_SUPPORT = 0.85
# Pixels of the picture: a shorter match tells nothing, unless it has this support.
LEAST_LENGTH, SHORT_SUPPORT = 60.0, 0.46
# That length grows by this many times itself for each edge that chance gives a probe. At a size that is further than
# this share from the taught one, a short match needs this support.
LENGTH_PER_CHANCE, TAUGHT_SCALE_MARGIN, RESCALED_SUPPORT = 4.0, 0.45, 0.68
# A proposal is rough, and needs only this share of that support before its first step.
PROPOSAL_SUPPORT = 0.9
# A stretch must win this share of the support that a rigid pose lacks: while searching, and with all points.
STRETCH_GAIN, STRETCH_GAIN_EXACT = 0.4, 0.2
# Pixels: a rigid fit this close needs no stretch, and a stretch that moves nothing this far is none.
SUBPIXEL = 0.2
# A stretch is measured no more closely than this, so it may exceed its bound by as much.
STRETCH_MARGIN = 0.01
# Pixels: blur rounds off bends of this radius or less.
ROUNDED_RADIUS = 8.0
# Pixels: a pose is followed down to the finest level at which its radius is no more than this.
FINEST_RADIUS = 320.0
# Pixels: but textured copies differ in detail, and parts most, as their threads and highlights move. So they are judged
# where their radius is no more than this.
JUDGED_RADIUS_TEXTURED, JUDGED_RADIUS_PART = 64.0, 36.0
# A level is too fine if a taught pixel spans more of its pixels than this, or if edges are not this many times its
# noise.
MOST_ZOOM, NOISE_MARGIN = 4.0, 1.3
# Another turn of a symmetric shape fits clearly better if it has this share of the error.
TURN_ERROR = 0.8
# More points than this add nothing to a pose.
MOST_POINTS = 4096

# Aligning on tones

# A textured pose is aligned if its edges alone give it this score.
ALIGNED_SCORE = 0.25
# A tile has no say up to the first correlation, its full say from the second, and full fidelity from the third.
LEAST_CORRELATION, GOOD_CORRELATION, FULL_CORRELATION = 0.4, 0.7, 0.975
# What even a perfect copy's tile lacks of a correlation of 1.
TONE_NOISE = 0.005
# A pose is judged on so many tiles, of which this share must correlate.
JUDGED_TILES, LEAST_AGREEMENT = 64, 0.35
# A pose is polished in at most so many steps a level, until one moves it less than this many pixels.
MOST_STEPS, CONVERGED_STEP = 12, 0.03
# Log odds: the surprise from which a surface is the very thing taught, and the likelihood that a stretch must gain.
SAME_SURFACE_ODDS, STRETCH_GAIN_TONES = 8.0, 4.0

# Verifying

# A silhouette's edge strays by this many of the picture's pixels and of the taught one's, and this share of the radius.
TOLERANCE, TAUGHT_TOLERANCE, TOLERANCE_SHARE = 0.65, 0.4, 0.008
# Pixels: the same for a part or a patch. A part has height, so its edges also move by this share of its radius.
TEXTURED_TOLERANCE, PART_TOLERANCE_SHARE = 1.2, 0.03
# In multiples of that distance: an edge is explained, and is a near miss.
EXPLAINED_DISTANCE, NEAR_MISS_DISTANCE = 1.6, 3.0
# An unexplained edge counts in full from this share of the strength of the matched ones.
STRONG_SHARE = 0.7
# An edge is straight if its normals have this cosine four points apart. Only then is it followed out of the hull.
STRAIGHT_COSINE = 0.95
# So many points of an outline are followed like that.
RULED_SAMPLES = 20
# Matches whose strength is this uneven lie on a busy ground, and the edges that show through a shape are the ground's.
BUSY_SPREAD = 0.27
# An outline is symmetric while the moments that break its symmetry are about this share of its size.
SYMMETRY_TOLERANCE = 0.05
# A stretch of outline is close while its mean distance is under this share of a match distance.
CLOSE_BIAS = 0.3
# The coverage below which a pose is nothing.
LEAST_COVERAGE = 0.22
# A pose has a pretest on about so many points and tones. A silhouette with a lower score than this ends there.
PRETEST_POINTS, TEXTURED_POINTS, PRETEST_SCORE = 48, 128, 0.07
# A legend is drawn at any size, with any pen: this share of a difference in either is excused.
LEGEND_ALLOWANCE = 0.6

# Scoring

# Above the least score, this share of a part's or patch's is its fidelity. A patch needs this much fidelity.
FIDELITY_WEIGHT, LEAST_FIDELITY = 0.8, 0.3
# It fits more places by chance, and needs up to this much more, if its matched edges turn through fewer radians than
# this. It also needs this much more for each unit of log scale.
PLAIN_FIDELITY, PATCH_TURNING, RESCALED_FIDELITY = 0.3, 6.0, 0.2
# With this share of it beyond the picture, it is no hit unless it is the very thing taught.
MOST_TRUNCATED = 0.36
# A copy is whole while its flaws, as shares of its outline, add up to less than this; at a size not taught, it needs a
# radius and a width of so many match distances.
WHOLE_FLAWS, WHOLE_SIZE, WHOLE_WIDTH = 0.15, 20.0, 12.0
# From a radius and width of so many match distances, an edge that is a few of them off is a fault, not another shape.
GAUGED_SIZE = 60.0
# A match is distinctive if the radians that it turns through, times its radius in match distances, come to this.
DISTINCTIVE_TURNING = 300.0
# Even so, it loses this much score for each unit of the network's log odds against it.
NETWORK_WEIGHT = 0.04
# A silhouette with more unexplained edges inside it than this share of its outline is a patterned thing, and not it.
# A large one is allowed fewer, unless its close outline turns through this many radians.
MOST_INNER_EDGES, INTRICATE_TURNING = 0.85, 15.0
# Match distances: a shape of a smaller radius is of the size of lettering.
LETTER_SIZE = 25.0
# One with crossings of this share of its outline, and this share of it ruled, is some cells of a grid.
GRID_CROSSINGS, GRID_RULED = 0.15, 0.28
# Radians: a boxed symbol that is this far off square, and half as much again ruled, has borrowed a line for a stroke.
GRID_ANGLE = 0.25
# At a size that was not taught, a radius of fewer match distances than this is a speck or a letter.
SPECK_SIZE = 11.8
# A plain shape that lacks some outline, at a size that is off by this logarithm, is one end of something larger.
PROTRUSION_SCALE = 0.9
# A shape that lacks this share of its outline may be only the lesser part of a match.
LESSER_PART = 0.45
# It is another thing if this share of it lies in ink, and the match turns through fewer radians than this; or if this
# share of it has an edge just beside it.
EMBEDDED_SHARE, PLAIN_TURNING, MOST_NEAR_MISSED = 0.28, 10.0, 0.19
# A symbol of strokes with more added edges than this is another. So is a shape that has more point symmetry than this.
MOST_ADDED, MOST_POINT_SYMMETRY = 0.25, 0.6
# Print does not come off: a boxed symbol that lacks this share of its ink is another symbol.
MOST_ERASED = 0.105
# A part or patch needs edges that chance would match once in e to this power times; or tones, or an outline, that
# are less unlike than this.
LEAST_SURPRISE, MOST_DISSIMILARITY = 10.5, 0.33

# Rivals and suppression

# Merit is matched length, less this share of it for each squared error. So much of the length that is gone is taken off
# too, up to this share of the outline.
ERROR_PENALTY, UNMATCHED_PENALTY, MOST_PENALISED = 1.2, 0.5, 0.08
# A pose keeps this share of its merit however low its score.
MERIT_FLOOR = 0.04
# Merit is divided by 1 and: this for each unit of log scale; this for each unit of stretch; and this for each match
# distance of edge offset. Other things being equal, the taught size and shape win.
SCALE_PENALTY, STRETCH_PENALTY, OFFSET_PENALTY = 0.1, 0.8, 0.04
# Two boxes of a label show one thing if they have this share of outline in common, and differ in this share of ink
# and by less than this share of their size.
COMMON_OUTLINE, DIFFERENT_INK, DIFFERENT_SIZE = 0.45, 0.04, 0.08
# A confusable template matches this share of its own outline, and of the other's, on the other's picture. It is laid on
# a hit unless that has this much more coverage than the two have in common.
RIVAL_COVERAGE, RIVAL_MARGIN = 0.45, 0.25
# So many are kept for each template. They may stretch this much, and are tried in so many turns on a disc.
MOST_RIVALS, RIVAL_STRETCH, RIVAL_TURNS = 128, 0.2, 90
# Pixels: they are laid on a hit where its radius is no more than this.
RIVAL_RADIUS = 64.0
# A textured template passes for another if it has this score on its picture.
RIVAL_SCORE = 0.4
# A part with this fidelity is the very thing that was taught. Else, of the parts that pass within this many radii of
# its pose, that wins whose size is right, give or take this logarithm.
SAME_FIDELITY, SAME_PLACE, SIZE_SPREAD = 0.7, 0.35, 0.1
# A template is its own mirror image if they have this share of their outline in common, or nearly.
ACHIRAL_COVERAGE = 0.975
# A mirror image fits clearly better if it matches this many more pixels, and this share more. The hit then keeps this
# share of its score.
MIRROR_GAIN, MIRROR_GAIN_SHARE, MIRRORED_FACTOR = 12.0, 0.02, 0.45
# A hit that shares more of its edges than this with a better one is the same thing.
MOST_SHARED = 0.36
# A hit with this score takes its edges at once, which spares later passes that part of the picture.
SURE_SCORE = 0.6
# Radii: an outline that is shorter than this is little but two sides, which fit many things.
SHANK_OUTLINE = 5.2
# Where one shape is wanted, a sure hit whose merit is this share of all edges ends the search at once. One of this
# score is likely to be it.
DOMINANT_SHARE, LIKELY_SCORE = 0.2, 0.45
# With this share, it does not even wait for the rest of its batch of proposals.
DECISIVE_SHARE = 0.45
# A pose that cannot reach this share of the best merit so far gets only the pretest.
CONTENDING_MERIT = 0.6
# Where one shape is wanted and none has this score, a rough picture is searched again, smoothed by so many pixels.
CONVINCING_SCORE, SMOOTHING = 0.65, 1.6
# It is rough if its finest level has this many times the edge points of the next, where clean outlines have twice, and
# small print or a sharp photograph up to 2.85 times; or if a good candidate has this many breaks.
ROUGH_POINTS, ROUGH_BREAKS = 2.9, 10.0
# A near miss has at least this share of the least score.
NEAR_MISS_SHARE = 0.4
