"""The kernels that propose, refine, verify and suppress poses, each beside plain NumPy."""

import json
from functools import cache
from types import SimpleNamespace

import cv2
import numba
import numpy as np
import pytest
from figures import LEVER, block, canvas, disc, drafted, filmed, paint, turn

from shaperecall.edges.chains import Chains, respace
from shaperecall.edges.noise import clean
from shaperecall.edges.pyramid import build_pyramid
from shaperecall.geometry.plane import heading
from shaperecall.matching import anchors, fragments, polish, refine, score, suppression, thresholds, tree, verify, votes
from shaperecall.matching.features import FEATURES, MEASURES
from shaperecall.matching.hypotheses import HYPOTHESIS, PROPOSAL, proposals_of
from shaperecall.matching.index import TemplateIndex
from shaperecall.matching.schedule import QUICK_STAGES
from shaperecall.matching.steps import AFFINE

# Fragments


def wandering(seed):
    """An open curve, 400 pixels long."""
    bends = np.convolve(np.random.default_rng(seed).normal(0, 0.03, 420), np.ones(21), "valid")
    return np.cumsum(np.exp(1j * np.cumsum(bends)))


def cut(curve, shortest=24.0, stride=2, bent=0.1):
    return fragments.cut_fragments(Chains(np.complex64(curve), np.array([0, len(curve)])), shortest, stride, bent)


def cosine_terms(stretches):
    terms = np.arange(fragments.TERMS + 1)
    cosines = np.cos(np.pi * np.outer(np.arange(fragments.POINTS) + 0.5, terms) / fragments.POINTS)
    return stretches @ cosines / fragments.POINTS * np.sqrt(np.maximum(terms, 1))


@pytest.mark.parametrize("is_closed", [False, True])
def test_cut(is_closed):
    curve, count, spacing = wandering(0), fragments.POINTS, 24 / fragments.POINTS
    if is_closed:
        curve = (60 + 14 * np.sin(np.linspace(0, 10 * np.pi, 401))) * turn(np.linspace(0, 360, 401))
        curve[-1] = curve[0]
    rung, terms = (np.complex64(curve), np.array([0, len(curve)])), []
    while len((rung := respace(*rung, spacing, fragments.GIVE, 12))[0]):
        starts = np.arange(0, len(rung[0]) - 1 if is_closed else len(rung[0]) + 1 - count, 2)
        terms.append(cosine_terms(rung[0][(starts[:, None] + np.arange(count)) % (len(rung[0]) - is_closed)]))
        spacing *= fragments.RUNG
    terms = np.vstack([cosine_terms(np.arange(count) + 0j), *terms])  # a straight line first
    axes = terms[:, 1] / np.abs(terms[:, 1]) * np.linalg.norm(terms[:, 1:], axis=1)
    codes = terms[:, 2:] / axes[:, None]
    kept = np.flatnonzero(np.linalg.norm(codes - codes[0], axis=1) > 0.1)[::-1]
    found = cut(curve)
    assert 100 < len(found) == len(kept) < len(terms) - 1
    np.testing.assert_allclose(found["place"], terms[kept, 0], atol=1e-3)
    np.testing.assert_allclose(found["axis"], axes[kept], atol=1e-3)
    np.testing.assert_allclose(found["code"], fragments.CODE_STEPS * codes[kept].view(float), atol=0.51)


def test_place_angle_and_size_drop_out_of_a_code():
    factor = 2.5 * turn(77)
    here, there = cut(wandering(1), bent=0.0), cut(factor * wandering(1) + 300j, 60.0, bent=0.0)
    np.testing.assert_allclose(there["code"], here["code"], atol=1)
    np.testing.assert_allclose(there["axis"], factor * here["axis"], rtol=1e-3)


# The tree


@cache
def random_tree(count):
    """Fragments with random codes and places, each of a template of its own, and their tree."""
    rng, taught = np.random.default_rng(count), np.zeros(count, fragments.FRAGMENT)
    taught["code"] = rng.normal(0, 25, taught["code"].shape).clip(-100, 100)
    taught["place"], taught["axis"] = rng.normal(0, 0.3, (count, 2)) @ [1, 1j], 0.2 * turn(rng.uniform(0, 360, count))
    return taught, tree.build_tree(taught, np.arange(count, dtype=np.int32))


def looked_up(count, seen, most=3, reach=0.25, polarity=1, radii=(0.0, np.inf)):
    templates = lever_index().tables.templates.repeat(count)
    return tree.look_up(random_tree(count)[1], templates, seen, np.array([polarity]), 0, *radii, most, reach)


def seen_again(taught, jitter):
    """Some fragments at a radius of 50 and a turn of 40 degrees, with their codes a little changed."""
    seen = taught.copy()
    seen["place"], seen["axis"] = 100 + 80j + 50 * turn(40) * taught["place"], 50 * turn(40) * taught["axis"]
    seen["code"] += np.random.default_rng(0).integers(-jitter, jitter + 1, seen["code"].shape, np.int8)
    return seen


def full_scan(taught, code):
    return ((taught["code"].astype(int) - code) ** 2).sum(1)


@pytest.mark.parametrize("count", [1, 33, 1000, 4096])
def test_split(count):
    taught, built = random_tree(count)
    filled = np.count_nonzero(built.entries["inverse"][0])
    codes, owners = built.codes[:, : tree.DIMENSIONS, :filled].transpose(0, 2, 1), built.entries["template"][:, :filled]
    np.testing.assert_array_equal(np.unique(owners), np.arange(count))
    np.testing.assert_array_equal(codes, taught["code"][owners])
    assert built.codes.shape[2] == tree.LEAF
    for node, (dimension, value) in enumerate(built.splits[1:], 1):
        row = 1 << node.bit_length() - 1
        left, right = codes[..., dimension].reshape(row, 2, -1)[node - row]
        assert left.max() <= value == right.min()


def test_fill():
    taught, built = random_tree(1000)
    filled = built.entries["inverse"] != 0
    entries, (sizes, handicaps) = built.entries[filled], built.codes.transpose(1, 0, 2)[tree.DIMENSIONS :]
    np.testing.assert_array_equal(entries["place"], taught["place"][entries["template"]])
    np.testing.assert_allclose(entries["inverse"], 1 / taught["axis"][entries["template"]], rtol=1e-6)
    np.testing.assert_array_equal(sizes[filled], np.rint(8 * np.log2(np.abs(entries["inverse"]))))
    np.testing.assert_array_equal(handicaps[filled], np.rint(tree.SLIGHT * np.abs(entries["inverse"])))
    assert set(sizes[~filled]) == {-128}


@pytest.mark.parametrize("jitter", [0, 1])
@pytest.mark.parametrize("count", [20, 4096])
def test_look_up_finds_every_twin_that_a_full_scan_does(count, jitter):
    taught = random_tree(count)[0]
    for fragment in seen_again(taught, jitter)[:400, None]:
        found = looked_up(count, fragment)
        best = found[found["distance"].argmin()]
        assert best["template"] == full_scan(taught, fragment["code"]).argmin()
        assert (best["centre"], best["turn"]) == pytest.approx((100 + 80j, 50 * turn(40)), abs=1e-3)


def test_look_up_in_one_leaf_has_the_nearest_of_a_full_scan_at_the_longest_reach():
    taught = random_tree(tree.LEAF)[0]
    for fragment in seen_again(taught, 13)[:, None]:
        found = looked_up(tree.LEAF, fragment, reach=9.0)
        assert found["template"][found["distance"].argmin()] == full_scan(taught, fragment["code"]).argmin()


def test_all_that_look_up_gives_is_exact_distinct_and_within_reach():
    taught, total = random_tree(4096)[0], 0
    for fragment in seen_again(random_tree(1000)[0], 0)[:, None]:
        found = looked_up(4096, fragment, most=4, reach=0.35)
        matched = taught[found["template"]]
        distances = full_scan(matched, fragment["code"])
        assert len(set(found["template"])) == len(found) <= 4
        assert (distances < (0.35 * fragments.CODE_STEPS) ** 2).all()
        handicaps = np.rint(tree.SLIGHT / np.abs(matched["axis"]))
        np.testing.assert_array_equal(found["distance"], (distances + handicaps) // 4 * 4)
        np.testing.assert_array_equal(found["anchor"], fragment["place"].repeat(len(found)))
        np.testing.assert_allclose(found["turn"] * matched["axis"] - fragment["axis"], 0, atol=1e-3)
        np.testing.assert_allclose(found["centre"] + found["turn"] * matched["place"] - fragment["place"], 0, atol=1e-3)
        total += len(found)
    assert total > 200


def test_look_up_keeps_to_its_radii():
    seen = seen_again(random_tree(20)[0], 0)
    counts = [len(looked_up(20, seen, most=1, radii=radii)) for radii in ((49.0, 51.0), (51.0, 99.0), (9.0, 49.0))]
    assert counts == [20, 0, 0]


def test_a_curve_that_is_walked_backwards_is_found_in_the_other_polarity():
    taught = cut(wandering(2), 40.0, 1)
    seen = cut(wandering(2)[::-1] * 1j + 9, 40.0, 1)
    taught["place"], taught["axis"] = taught["place"] / 50, taught["axis"] / 50
    built, templates = (
        tree.build_tree(taught, np.zeros(len(taught), np.int32), is_scaled=False),
        lever_index().tables.templates,
    )
    found = tree.look_up(built, templates, seen, np.array([-1]), 0, 0.0, np.inf, 1, 0.05)
    assert len(found) == len(seen)
    np.testing.assert_allclose(found["turn"], 50j, atol=0.05)
    np.testing.assert_allclose(found["centre"], 9, atol=0.1)


# Poses

PLACE, ANGLE = 110.3 + 99.6j, 32.0


@cache
def lever_index():
    return TemplateIndex(drafted({"lever": LEVER}).examples_, mirror=False)


def edges_of(*figures, noise=2.0):
    return build_pyramid(clean(filmed(paint(canvas(200, 330, 215), figures, 40), noise=noise)))


def true_pose(place=PLACE, angle=ANGLE, scale=1.0):
    """The hypothesis of a lever that was drawn so. Its polarity is that of dark ink."""
    example, pose = lever_index().examples[0], np.zeros(1, HYPOTHESIS)
    centroid = complex(*example.origin) - complex(*example.ink.shape[::-1]) / 2 + 0.5 + 0.5j
    pose["centre"], pose["turn"] = place + scale * turn(angle) * centroid, scale * example.radius * turn(angle)
    pose["polarity"] = -1
    return pose


def nudged(pose, shift, factor):
    moved = pose.copy()
    moved["centre"] += shift
    moved["turn"] *= factor
    return moved


def finest(edges):
    return edges.edgels[: edges.levels[0]["last"]]


def places_of(pose, points):
    shear = pose["shear"] if pose.dtype == HYPOTHESIS else 0
    return pose["centre"] + pose["turn"] * points["place"] + shear * points["place"].conj()


def correspondences(pose, points, edgels):
    """For each point, the nearest edge point that faces its way, its distance along the normal, and in all."""
    normals = pose["turn"] * points["normal"] - pose["shear"] * points["normal"].conj()
    normals, gaps = normals / np.abs(normals), edgels["place"] - places_of(pose, points)[:, None]
    facing = (edgels["normal"] * pose["polarity"] / normals[:, None]).real > thresholds.LEAST_COSINE
    apart = np.where(facing, np.abs(gaps), np.inf)
    nearest = apart.argmin(1)
    return nearest, normals, (gaps[np.arange(len(points)), nearest] / normals).real, apart.min(1)


def least_squares(pose, edges, *, stretched=False):
    """Iterated closest points, from point to tangent, with an edge offset."""
    pose, points = pose.copy(), lever_index().members[0].levels[0]
    points = points[points["bend"] < 4]
    for _ in range(5):
        _, normals, distances, apart = correspondences(pose, points, finest(edges))
        z = points["place"]
        moves = np.column_stack([z**0, z, z.conj()][: 2 + stretched])
        rows = np.column_stack([(normals[:, None] * moves.conj()).view(float), np.ones(len(z))])
        steps = np.linalg.lstsq(rows[apart < 4], distances[apart < 4])[0][:-1].view(complex)
        for name, step in zip(("centre", "turn", "shear"), steps, strict=False):
            pose[name] += step
    return pose


def apart(pose, other):
    """The farthest that two poses put one point from itself, in pixels."""
    points = lever_index().members[0].levels[0]
    return np.abs(places_of(pose, points) - places_of(other, points)).max()


def unexplained(edges):
    return np.zeros(len(edges.edgels), np.float32)


def screened(edges, proposals):
    return refine.screen(
        lever_index().tables,
        edges,
        QUICK_STAGES,
        0.0,
        thresholds.POSE_BIN,
        np.zeros((3, 1024), np.int64),
        proposals_of(proposals),
    )


def descended(edges, poses, stretch=0.2):
    freedom, seen = refine.Freedom(stretch, AFFINE), np.zeros((3, 1024), np.int64)
    return refine.descend(lever_index().tables, edges, freedom, 0.0, seen, unexplained(edges), poses)


def polished(edges, poses, stretch=0.2):
    return polish.polish(lever_index().tables, edges, refine.Freedom(stretch, AFFINE), poses)


def test_screen():
    edges, rough = (
        edges_of(LEVER.at(PLACE, ANGLE), disc(70).at(260 + 100j)),
        nudged(true_pose(), 2 - 1.5j, 1.03 + 0.03j),
    )
    wrong = [true_pose(260 + 100j), true_pose(angle=ANGLE + 100), true_pose(-200)]
    [kept] = screened(edges, np.concatenate([*wrong, rough, rough]))
    assert apart(kept, least_squares(true_pose(), edges)) < 0.3


def test_descend():
    edges, rough = edges_of(LEVER.at(PLACE, ANGLE)), nudged(true_pose(), 1.5 + 1j, 0.99 + 0.02j)
    rough["level"] = 1
    [kept] = descended(edges, np.concatenate([rough, nudged(rough, 150, 1)]))
    assert kept["level"] == 0
    assert apart(kept, least_squares(true_pose(), edges)) < 0.15


def test_polish():
    edges = edges_of(LEVER.at(PLACE, ANGLE))
    [exact] = polished(edges, nudged(true_pose(), 0.4 - 0.3j, 1.004 + 0.004j))
    assert exact["shear"] == 0
    assert apart(exact, least_squares(true_pose(), edges)) < 0.05
    assert apart(exact, true_pose()) < 0.1


def test_a_stretch_is_that_of_least_squares():
    edges = edges_of(LEVER.widened(1.06).at(PLACE, ANGLE))
    expected = least_squares(true_pose(), edges, stretched=True)
    poses = descended(edges, screened(edges, true_pose()))
    [exact] = polished(edges, poses[poses["shear"] != 0])
    assert abs(expected["shear"] / expected["turn"]) == pytest.approx(0.06 / 2.06, abs=0.002)
    assert apart(exact, expected) < 0.1
    assert not descended(edges, screened(edges, true_pose()), stretch=0.0)["shear"].any()


def swept(edges, trials, explained, rows=(0, 99), on_paper=False):
    tables = lever_index().tables
    return anchors.sweep(tables, trials, anchors.lay_out(tables, trials, 1.0), edges, 0, on_paper, *rows, explained)


def test_sweep():
    """Small levers: each is proposed, and by a full search most points of every proposal have an edge nearby."""
    truths = [(50.4 + 40.2j * n + 60 * n, 75.0 * n) for n in range(1, 4)]
    edges = edges_of(*(LEVER.at(place, angle, 0.25) for place, angle in truths), disc(24).at(40 + 150j))
    index, free = lever_index(), unexplained(edges)
    trials = np.array([(0, index.members[0].radius / 4, -1, anchor, 0) for anchor in range(4)], anchors.TRIAL)
    found = swept(edges, trials, free)
    bands = np.concatenate([swept(edges, trials, free, rows) for rows in ((0, 5), (5, 8), (8, 99))])
    np.testing.assert_array_equal(np.sort(bands["centre"]), np.sort(found["centre"]))
    for place, angle in truths:
        assert min(apart(pose, true_pose(place, angle, 0.25)) for pose in found) < 1.5
    for pose in found:
        distances = np.abs(places_of(pose, index.members[0].probes[4])[:, None] - finest(edges)["place"]).min(1)
        assert distances.min() < 1e-3
        assert np.mean(distances < 3) > 0.5
    assert len(swept(edges, trials, free + 1)) == 0


def pattern_of(patterns, step, n):
    """How far across and down from the anchor a trial's points lie at one turn, and their bits."""
    own = slice(n * anchors.CASCADE[-1][0], (n + 1) * anchors.CASCADE[-1][0])
    down, across = np.divmod(patterns.offsets[step, own].astype(int) + anchors._MARGIN, anchors._STRIDE)
    return across - anchors._MARGIN, down - anchors._MARGIN, patterns.bits[step, own].astype(int)


def test_sweep_gives_in_order_what_passes_on_a_map_of_the_whole_picture():
    """The picture is several times as wide as the sweep's own map, and the trials fill more than one set of lanes."""
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(128, 300, (190, 1000)), (0, 0), 2)
    edges, index = build_pyramid(clean(texture.clip(0, 255).astype(np.uint8))), lever_index()
    radii = index.members[0].radius * np.linspace(0.24, 0.27, 3)
    trials = np.array([(0, radius, -1, n, n % 2) for radius in radii for n in range(7)], anchors.TRIAL)
    patterns, edgels, margin = anchors.lay_out(index.tables, trials, 1.0), finest(edges), anchors._MARGIN
    pixels = np.floor(np.column_stack([edgels["place"].imag, edgels["place"].real]).astype(float) + 0.5).astype(int)
    directions = np.zeros((*np.add(texture.shape, 2 * margin), 2, anchors.BINS), bool)
    for (y, x), normal in zip(pixels + margin, edgels["normal"], strict=True):
        bins = (int(heading.py_func(complex(normal)) * anchors.BINS + 0.5) + np.arange(-1, 2)) % anchors.BINS
        directions[y - 1 : y + 2, x, :, bins] = directions[y, x - 1 : x + 2, :, bins] = True
        for k in (-2, 2):
            directions[(y, x + k, 1, bins) if abs(normal.real) > abs(normal.imag) else (y + k, x, 1, bins)] = True
    looks = np.array([[pattern_of(patterns, step, n) for n in range(len(trials))] for step in range(anchors.TURNS)])
    counts, needed = np.transpose(anchors.CASCADE)
    expected = []
    for n in edges.members[: len(edgels)]:
        normal, (y, x) = edgels["normal"][n], pixels[n]
        if (y if abs(normal.real) > abs(normal.imag) else x) % 2 or n == 0:
            continue
        near = edges.edgels[n - 1 : n + 2]
        normal = near["normal"][near["chain"] == edgels["chain"][n]].astype(complex).sum()
        across, down, bits = looks[int(heading.py_func(normal) * anchors.TURNS + 0.5) % anchors.TURNS].swapaxes(0, 1)
        hits = directions[y + margin + down, x + margin + across, bits // anchors.BINS, bits % anchors.BINS].cumsum(1)
        passed = (hits[:, counts - 1] >= needed - np.outer(trials["slack"], range(3))).all(1)
        turns = normal / abs(normal) * patterns.normals.conj() * trials["radius"]
        expected += list((edgels["place"][n] - turns * patterns.places)[passed])
    assert len(expected) > 100
    np.testing.assert_allclose(swept(edges, trials, unexplained(edges))["centre"], expected, atol=1e-3)


def test_lay_out():
    """Each point of a pattern is a probe, as it lies from the anchor when that faces along the pattern's turn."""
    member = lever_index().members[0]
    trials = np.array([(0, member.radius / 4, 1, anchor, 0) for anchor in range(3)], anchors.TRIAL)
    patterns, probes = anchors.lay_out(lever_index().tables, trials, 1.0), member.probes[4]
    for step, n in np.ndindex(anchors.TURNS, len(trials)):
        way = np.exp(2j * np.pi * step / anchors.TURNS) / patterns.normals[n]
        expected = (probes["place"] - patterns.places[n]) * way * member.radius / 4
        across, down, bits = pattern_of(patterns, step, n)
        gaps = np.abs((across + 1j * down)[:, None] - expected)
        bins = bits[:, None] - np.angle(probes["normal"] * way) * anchors.BINS / (2 * np.pi)
        assert ((gaps < 0.71) & (np.abs((bins + 8) % anchors.BINS - 8) < 0.55)).any(1).all()


def test_a_legend_is_swept_on_paper_but_not_on_a_texture():
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(128, 150, (200, 330)), (0, 0), 1.5)
    trials = np.array([(0, lever_index().members[0].radius / 4, -1, anchor, 1) for anchor in range(4)], anchors.TRIAL)
    paper, busy = edges_of(LEVER.at(PLACE, ANGLE, 0.25)), build_pyramid(clean(texture.clip(0, 255).astype(np.uint8)))
    on_paper, anywhere = (
        [len(swept(each, trials, unexplained(each), on_paper=only)) for each in (paper, busy)] for only in (True, False)
    )
    assert on_paper[0] == anywhere[0] > 0
    assert on_paper[1] < anywhere[1] / 20


def test_vote():
    """Twelve rough proposals among a thousand random ones give the pose that least squares fits to their anchors."""
    rng, proposals = np.random.default_rng(0), np.zeros(1012, PROPOSAL)
    taught, noise = (rng.normal(0, spread, (1012, 2)) @ [1, 1j] for spread in (0.4, 0.4))
    proposals["turn"] = rng.uniform(20, 60, 1012) * turn(rng.uniform(0, 360, 1012))
    proposals["anchor"] = rng.uniform(0, (330, 200), (1012, 2)) @ [1, 1j]
    proposals["turn"][:12] = 40 * turn(ANGLE) * (1 + noise[:12] / 8)
    proposals["anchor"][:12] = PLACE + 40 * turn(ANGLE) * taught[:12] + noise[-12:]
    proposals["centre"] = proposals["anchor"] - proposals["turn"] * taught
    expected = np.linalg.lstsq(np.column_stack([np.ones(12), taught[:12]]), proposals["anchor"][:12])[0]
    [pose] = votes.vote(rng.permutation(proposals), edges_of(LEVER.at(PLACE, ANGLE)), 0)
    assert pose["merit"] == 12
    np.testing.assert_allclose([pose["centre"], pose["turn"]], expected, atol=0.05)


def measured(edges, pose):
    return verify.verify(lever_index().tables, edges, score.network(), pose, True, 0.0).view(MEASURES)[0, 0]


SCENES = {
    "whole": (LEVER, PLACE),
    "cut": (LEVER - block(40, 90).at(45), PLACE),
    "hidden": (LEVER | disc(56).at(-41 + 40j), PLACE),
    "drilled": (LEVER - disc(12).at(-41 + 20j) - disc(12).at(-10), PLACE),
    "with a stranger": (LEVER | disc(12).at(-12 + 25j), PLACE),
    "across the border": (LEVER, 20 + 100j),
}


@pytest.mark.parametrize("scene", SCENES)
def test_verify(scene):
    (figure, place), member = SCENES[scene], lever_index().members[0]
    edges, pose, points = edges_of(figure.at(place, ANGLE), noise=0), true_pose(place), member.levels[0]
    seen, edgels, places = measured(edges, pose), finest(edges), places_of(pose, points)
    _, _, distances, gaps = correspondences(pose, points, edgels)
    lengths, visible = points["span"] * points["weight"], places.real > 0.75
    matched = visible & (gaps < 1.5) & (np.abs(distances) < member.radius / seen["size"])
    lengths *= visible | (places.real < -2)  # an edge along the very border is neither seen nor missed
    assert seen["truncated"] == pytest.approx(np.average(~visible, weights=lengths), abs=1e-3)
    assert seen["unmatched"] == pytest.approx(np.average(~matched[visible], weights=lengths[visible]), abs=0.015)
    assert pose["coverage"] == pytest.approx(np.average(matched, weights=lengths), abs=0.015)
    assert seen["length"] == pytest.approx(lengths @ matched, rel=0.02)
    assert pose["error"] == pytest.approx(np.sqrt(np.mean(distances[matched] ** 2)), abs=0.05)

    def in_ink(shape, where):
        return shape.distance((where - place) / turn(ANGLE)) < 0

    outside = places + 2 * turn(ANGLE) * points["normal"]
    covered = visible & ~matched & in_ink(figure, outside)
    assert seen["occluded"] == pytest.approx(np.average(covered[visible], weights=lengths[visible]), abs=0.02)
    stray = np.abs(edgels["place"][:, None] - places).min(1) > 2
    share = 1.12 / (lengths @ visible * member.radius)  # of the outline, for one edge point
    assert seen["inner_edges"] == pytest.approx(share * np.sum(stray & in_ink(LEVER, edgels["place"])), abs=0.02)
    if scene != "hidden":  # where the stray edges leave the hull
        assert seen["added_edges"] == pytest.approx(share * np.sum(stray & ~in_ink(LEVER, edgels["place"])), abs=0.02)
    samples = places_of(pose, member.samples)
    inside = (member.samples["depth"] > 0.03) & (samples.real > 0.75)
    assert seen["missing"] == pytest.approx(np.mean(~in_ink(figure, samples[inside])), abs=0.04)


def test_verify_gives_a_pose_on_nothing_no_merit():
    pose = true_pose(250 + 100j)
    assert measured(edges_of(LEVER.at(PLACE, ANGLE)), pose)["unmatched"] == pytest.approx(1)
    assert (pose["merit"], pose["coverage"]) == (0, pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize("scene", SCENES)
def test_the_pretest_changes_no_score_that_matters(scene):
    edges = edges_of(SCENES[scene][0].at(SCENES[scene][1], ANGLE), disc(60).at(260 + 100j))
    rng = np.random.default_rng(0)
    poses = np.concatenate(
        [true_pose(SCENES[scene][1] + rng.normal(0, n / 10), ANGLE + rng.normal(0, n / 8)) for n in range(80)]
    )
    thorough = poses.copy()
    verify.verify(lever_index().tables, edges, score.network(), poses, False, 0.0)
    verify.verify(lever_index().tables, edges, score.network(), thorough, True, 0.0)
    matters = thorough["score"] > thresholds.NEAR_MISS_SHARE / 2
    assert 0 < matters.sum() < len(poses)
    np.testing.assert_array_equal(poses[matters], thorough[matters])


def test_suppress():
    """Two levers that cross, one apart, and a second pose on two of them."""
    drawn = [(PLACE, ANGLE), (PLACE + 8j, ANGLE + 80), (255 + 100j, 200.0)]
    edges, points = (
        edges_of(*(LEVER.at(*each) for each in drawn), disc(30).at(190 + 30j)),
        lever_index().members[0].levels[0],
    )
    hits = np.concatenate([true_pose(*drawn[n]) for n in (0, 0, 1, 2, 2)])
    hits["centre"][[1, 4]] += 0.5
    hits["merit"] = 500, 400, 300, 200, 100
    taken, expected = np.zeros(len(finest(edges)), bool), []
    for hit in hits:
        nearest, _, _, gaps = correspondences(hit, points, finest(edges))
        expected.append(taken[nearest[gaps < 1.5]].mean() < thresholds.MOST_SHARED)
        taken[nearest[gaps < 1.5]] |= expected[-1]
    explained = unexplained(edges)
    assert (
        suppression.suppress(lever_index().tables, edges, hits, explained, True).tolist() == expected == [1, 0, 1, 1, 0]
    )
    assert set(explained) == {0, 500, 300, 200}
    marked = explained[: len(taken)] > 0
    assert np.mean(marked[taken]) > 0.98
    assert np.abs(finest(edges)["place"][marked, None] - finest(edges)["place"][taken]).min(1).max() < 3


# The score


@cache
def shipped():
    return json.loads(score.WEIGHTS.read_text("utf-8"))


def test_the_shipped_weights_name_the_features_that_are_measured():
    assert [name for name, entry in shipped().items() if "weights" in entry] == list(FEATURES)
    units = len(shipped()["biases"])
    assert {len(shipped()[name]["weights"]) for name in FEATURES} == {len(shipped()["outputs"])} == {units}
    assert min(shipped()[name]["scale"] for name in FEATURES) > 0
    assert shipped()["command"] == "python -m training"
    assert all(0 < figures["right_accepted"] <= figures["right"] for figures in shipped()["held_out"].values())


def random_features(count):
    scales = [shipped()[name]["scale"] for name in FEATURES]
    return np.random.default_rng(0).exponential(1, (count, len(scales))) * scales


def network(table):
    totals = np.array(shipped()["biases"])
    for name, column in zip(FEATURES, table.T, strict=True):
        totals = totals + np.outer(np.log1p(column / shipped()[name]["scale"]), shipped()[name]["weights"])
    return totals / np.hypot(1, totals) @ shipped()["outputs"]


@numba.njit
def compiled_odds(features, units):
    return score.log_odds(features, units, np.empty(units.shape[1], np.float32))


def test_log_odds():
    table = random_features(200)
    found = [compiled_odds(row, score.network()) for row in np.float32(table)]
    np.testing.assert_allclose(found, network(table), atol=1e-4)


@numba.njit
def compiled_scores(template, hypotheses, seen, odds):
    for n in range(len(hypotheses)):
        score.score(template[0], hypotheses[n], seen[n], odds[n])


@pytest.mark.parametrize(("exact", "is_cut"), [(True, False), (True, True), (False, True)])
def test_score(exact, is_cut, monkeypatch):
    """The rules are formulas, so here Python's interpreter works them out, and NumPy joins them."""
    table = np.float32(random_features(300) * np.linspace(0, 1, 300)[:, None])
    templates = lever_index().tables.templates.copy()
    seen, hypotheses = table.view(MEASURES)[:, 0], np.zeros(len(table), HYPOTHESIS)
    for share in ("truncated", "unmatched", "unmatched_across", "chance"):
        seen[share] = seen[share].clip(0, 0.95)
    seen["occluded"] = np.minimum(seen["occluded"], seen["unmatched"])
    templates["exact"], templates["cut"], hypotheses["merit"] = exact, is_cut, np.arange(len(table))
    compiled_scores(templates, hypotheses, seen, network(table))
    for rule in (
        "_over",
        "_ratio",
        "_line_piece",
        "_whole",
        "_out_of_true",
        "_precise",
        "_damaged",
        "_lesser_part",
        "_doubt",
    ):
        monkeypatch.setattr(score, rule, getattr(score, rule).py_func)
    rows = [SimpleNamespace(**dict(zip(FEATURES, row.tolist(), strict=True))) for row in table]
    by_silhouette = np.array([score._silhouette.py_func(*each) for each in zip(rows, network(table), strict=True)])
    by_chance, by_tones = (np.array([*map(rule.py_func, rows)]) for rule in (score._beyond_chance, score._alike))
    expected = np.maximum(by_silhouette if exact else by_tones, by_chance * is_cut) * (np.arange(len(table)) > 0)
    if not exact:
        expected = np.minimum(expected, 1 - seen["truncated"] / thresholds.MOST_TRUNCATED / 2).clip(0)
        faithful = (
            (1 - np.array([seen["dissimilarity"], seen["unmatched_outer"] / 2]) / thresholds.MOST_DISSIMILARITY)
            .clip(0)
            .mean(0)
        )
        faithful *= (10 * (expected - 0.5)).clip(0, 1)
        ranked = 0.5 + thresholds.FIDELITY_WEIGHT * faithful / 2 + (1 - thresholds.FIDELITY_WEIGHT) * (expected - 0.5)
        expected = np.where(expected > 0.5, ranked, expected)
    np.testing.assert_allclose(hypotheses["score"], expected, atol=1e-6)
    assert 0 == expected.min() < 0.9 < expected.max() <= 1
    doubts = thresholds.SCALE_PENALTY * seen["rescaled"]
    doubts += thresholds.STRETCH_PENALTY * seen["stretch"] + thresholds.OFFSET_PENALTY * seen["offset"]
    merits = np.arange(len(table)) * (thresholds.MERIT_FLOOR + expected) / (1 + doubts)
    np.testing.assert_allclose(hypotheses["merit"], merits, atol=1e-3)


@pytest.mark.parametrize(
    "name", ["unmatched", "truncated", "error", "near_missed", "inner_edges", "added_edges", "missing", "stretch"]
)
def test_the_network_never_rewards_a_fault(name):
    table = random_features(200)
    worse = table + 0.1 * (np.array(FEATURES) == name)
    assert (network(worse) <= network(table) + 1e-9).all()
