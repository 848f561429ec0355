from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from shaperecall import load, samples, store
from shaperecall.elastic import features, registration, shortlist
from shaperecall.elastic.comparison import Comparison
from shaperecall.elastic.memory import ElasticMemory

PARTS = {name: part < 128 for name, part in samples.parts(64).items()}
NAMES = ["bracket", "hook", "key", "wingnut", "wrench"]


def bent(name, rng):
    """A part under a smooth random warp, as members of one kind differ."""
    x, y = np.meshgrid(*[np.arange(80, dtype=np.float32) - 8] * 2)
    dx, dy = (
        cv2.resize(rng.normal(0, 2.5, (4, 4)).astype(np.float32), (80, 80), None, 0, 0, cv2.INTER_CUBIC) for _ in "xy"
    )
    return cv2.remap(PARTS[name].astype(np.float32), x + dx, y + dy, cv2.INTER_LINEAR) > 0.5


@pytest.fixture(scope="module")
def lesson():
    rng = np.random.default_rng(0)
    return [bent(name, rng) for name in NAMES * 12], NAMES * 12


@pytest.fixture(scope="module")
def memory(lesson):
    return ElasticMemory().fit(*lesson)


def slopes(canvas):
    return np.array([np.pad(cv2.Sobel(canvas, cv2.CV_64F, *order)[1:-1, 1:-1], 1) for order in ((1, 0), (0, 1))])


def fine(*canvases):
    return features.describe(np.array(canvases), features.FINE, features.DIRECTIONS)


@pytest.mark.parametrize(("pools", "directions"), [(features.COARSE, 8), (features.FINE, 8), (features.MEDIUM, 16)])
def test_descriptions_against_numpy(pools, directions):
    canvases = np.random.default_rng(0).integers(256, size=(3, 32, 32), dtype=np.uint8)
    for canvas, described in zip(canvases, features.describe(canvases, pools, directions), strict=True):
        x, y = slopes(canvas)
        turned = (x + 1j * y) * np.exp(-2j * np.pi * np.arange(0.5, directions) / directions)[:, None, None]
        pooled = pools @ np.maximum(turned.real - abs(turned.imag) / np.tan(2 * np.pi / directions), 0) @ pools.T
        assert described.transpose(1, 2, 0) == pytest.approx(np.sqrt(pooled / pooled.sum()), abs=1e-4)


def test_elastic_distances_against_numpy():
    def one_way(first, second):
        first, second = (np.pad(each, ((6, 6), (0, 0), (6, 6))) for each in (first, second))
        shifted = [np.roll(second, (y - 1, x - 1), (0, 2)) for y, x in np.ndindex(3, 3)]
        return np.min([cv2.blur(((first - each) ** 2).sum(axis=1), (5, 5)) for each in shifted], axis=0).sum()

    described = fine(*np.random.default_rng(0).integers(256, size=(3, 32, 32), dtype=np.uint8))
    expected = [(one_way(described[0], each) + one_way(each, described[0])) / 2 for each in described]
    assert features.elastic_distances(described[0], described) == pytest.approx(expected, abs=1e-5)


def test_bending_against_numpy():
    rng = np.random.default_rng(0)
    canvas, moves = rng.integers(256, size=(32, 32), dtype=np.uint8), rng.normal(size=(2, 12)).astype(np.float32)
    turn = np.vstack([cv2.getRotationMatrix2D((15, 16), 25, 1.1), (0, 0, 1)])
    places = np.mgrid[:32, :32][::-1].reshape(2, -1) + moves @ registration.MODES
    x, y = turn[:2, :2] @ places + turn[:2, 2:]
    across, down = (np.maximum(1 - abs(at.clip(0, 31)[:, None] - np.arange(32)), 0) for at in (x, y))
    bent = registration.bend(canvas[None], turn[None], moves.reshape(1, -1))
    assert bent.ravel() == pytest.approx(np.einsum("py,yx,px->p", down, canvas, across), abs=1)


def test_registration_undoes_a_smooth_bend():
    canvas = cv2.resize(np.pad(PARTS["key"], 6) * np.uint8(255), (32, 32), interpolation=cv2.INTER_AREA)
    moves = np.random.default_rng(0).normal(0, 0.7, (4, 24)).astype(np.float32)
    unmoved = np.eye(3)[None].repeat(4, 0)
    others = registration.bend(canvas[None].repeat(4, 0), unmoved, moves)
    registered, undoing = registration.register(canvas, others, unmoved)
    before, after = (((fine(*each) - fine(canvas)) ** 2).sum(axis=(1, 2, 3)) for each in (others, registered))
    assert (after < before / 2).all()
    assert after.sum() < before.sum() / 4
    assert (registration.bending_costs(canvas, undoing) > 0).all()
    assert ((undoing * moves).sum(axis=1) < 0).all()


def test_areas_move_each_their_own_way():
    def squares(gap):
        canvas = np.zeros((32, 32), np.uint8)
        canvas[13:19, 7 - gap : 9 - gap] = canvas[13:19, 23 + gap : 25 + gap] = 255
        return canvas

    within, beyond = features.elastic_distances(fine(squares(0))[0], fine(squares(2), squares(-5)))
    assert within == pytest.approx(0, abs=0.005)
    assert beyond > 0.1


@pytest.mark.parametrize(("total", "wanted"), [(1, 5), (1500, 1), (1500, 40)])
def test_the_shortlist_against_numpy(total, wanted):
    rng = np.random.default_rng(0)
    stored, queries = (
        rng.integers(256, size=(*shape, features.LENGTH), dtype=np.uint8) for shape in ((total,), (3, 2))
    )
    signatures, asked = shortlist._signatures(stored), shortlist._signatures(queries)
    for views, bits, row, length in zip(
        queries, asked, *shortlist._alike(asked, signatures.T.copy(), wanted), strict=True
    ):
        fewest = np.bitwise_count(bits[:, None] ^ signatures).sum(axis=2).min(axis=0)
        examples = np.flatnonzero(fewest <= np.sort(fewest)[:wanted][-1])
        assert row[:length].tolist() == examples.tolist()
        squared = ((stored[examples, None].astype(int) - views) ** 2).sum(axis=2)
        assert np.array_equal(shortlist._nearest_views(views, stored, examples), (squared.min(1), squared.argmin(1)))


@pytest.mark.parametrize("telling", ["residuals", "moves"])
def test_the_vote_finds_where_look_alikes_differ(telling):
    """Class 0 lies about the query and class 1 to one side, with more examples and the nearest one."""
    rng, voters = np.random.default_rng(0), np.repeat([0, 1], [20, 30])
    rows = {name: rng.normal(size=(50, 24)).astype(np.float32) for name in ("residuals", "moves")}
    rows[telling][:, 0] += 6 * voters
    distances = np.r_[np.full(49, 0.2), 0.18]
    assert Comparison(distances, **rows).chances(voters, 3) == pytest.approx([1, 0, 0], abs=0.2)


def test_a_pinhole_in_a_small_drawing_is_not_taken_for_noise():
    nine = np.zeros((20, 20), np.uint8)
    nine[3:8, 6:11], nine[8:17, 9:11], nine[5, 8] = 255, 255, 0
    assert np.array_equal(ElasticMemory().fit([nine], [9]).examples_[0], np.pad(nine[3:17, 6:11], 2))


def test_members_that_were_never_taught_are_named(memory):
    rng = np.random.default_rng(1)
    chances = memory.predict_proba([bent(name, rng) for name in NAMES * 4])
    assert memory.classes_[chances.argmax(axis=1)].tolist() == NAMES * 4
    assert chances.max(axis=1).min() > 0.8


def test_size_place_tone_dust_and_noise_change_nothing(memory, tmp_path):
    rng = np.random.default_rng(1)
    key = bent("key", rng)
    large = np.pad(key.repeat(8, 0).repeat(8, 1), ((200, 60), (30, 530)))
    large[20:23, 1100:1103] = True
    Image.fromarray(~large).convert("RGB").save(tmp_path / "large.png")
    pictures = [tmp_path / "large.png", key[::3, ::3], key * np.uint8(90), key ^ (rng.random(key.shape) < 0.1)]
    assert memory.predict(pictures).tolist() == ["key"] * 4


def test_slant_and_elongation_still_tell_shapes_apart():
    def stroke(axes, angle):
        return cv2.ellipse(np.zeros((50, 50), np.uint8), (25, 25), axes, angle, 0, 360, 1, 2)

    shapes = {"|": ((0, 20), 0), "/": ((0, 20), 30), "-": ((20, 0), 0), "O": ((20, 20), 0), "0": ((12, 20), 0)}
    memory = ElasticMemory().fit([stroke(*shape) for shape in shapes.values()], list(shapes))
    smaller = [stroke((a * 3 // 4, b * 3 // 4), angle + 3) for (a, b), angle in shapes.values()]
    assert memory.predict(smaller).tolist() == list(shapes)


def test_rotation_names_shapes_at_any_angle(lesson):
    rng = np.random.default_rng(1)
    turned = [
        np.array(Image.fromarray(bent(name, rng)).rotate(rng.uniform(60, 300), expand=True)) for name in NAMES * 2
    ]
    memory = ElasticMemory().fit(*lesson)
    assert memory.score(turned, NAMES * 2) < 0.8
    assert memory.set_params(rotation=True).score(turned, NAMES * 2) == 1


@pytest.mark.parametrize("rotation", [False, True])
def test_mirror_images_differ_unless_asked(rotation):
    memory = ElasticMemory(rotation=rotation).fit([PARTS["hook"]], ["hook"])
    assert memory.nearest(PARTS["hook"][:, ::-1])[0].distance > 0.03
    assert memory.set_params(mirror=True).nearest(PARTS["hook"][:, ::-1])[0].distance < 0.005


def test_the_nearest_examples_explain_an_answer(memory, lesson):
    nearest = memory.nearest(lesson[0][7], count=4)
    assert (nearest[0].example, nearest[0].distance) == (7, 0)
    assert [each.label for each in nearest] == [lesson[1][7]] * 4
    assert nearest[1].distance <= nearest[2].distance <= nearest[3].distance


@pytest.mark.parametrize("step", [1, 3])
def test_repair_of_a_noisy_picture_that_was_never_taught(memory, step):
    rng = np.random.default_rng(1)
    whole = bent("wingnut", rng)[::step, ::step]
    noisy = whole ^ (rng.random(whole.shape) < 0.1)
    repair = memory.repair(noisy)
    assert repair.label == "wingnut"
    assert (repair.image != whole).mean() < 0.03
    assert np.array_equal(noisy & ~repair.extra | repair.missing, repair.image)


def test_repair_closes_lost_lines_and_spares_a_whole_shape(memory):
    whole = bent("wingnut", np.random.default_rng(1)).repeat(3, 0).repeat(3, 1)
    lined = whole & (np.arange(len(whole)) % 5 > 0)[:, None]
    assert (memory.repair(lined).image != whole).sum() < 0.3 * (lined != whole).sum()
    assert (memory.repair(whole).image != whole).sum() < 0.01 * whole.sum()


def test_hairlines_in_a_large_picture_are_named_and_kept():
    def outline(corners, width):
        points = 400 + 380 * np.exp(2j * np.pi * np.arange(corners) / corners)
        points = np.column_stack([points.real * width, points.imag]).astype(np.int32)
        return cv2.polylines(np.zeros((800, 800), np.uint8), [points], True, 1) > 0

    repair = ElasticMemory().fit([outline(3, 1), outline(5, 1)], [3, 5]).repair(outline(3, 0.9))
    assert repair.label == 3
    assert (repair.extra | repair.missing).sum() < 0.05 * outline(3, 0.9).sum()


def test_a_blank_picture_has_no_repair(memory):
    assert memory.repair(np.zeros((20, 20), bool)) is None


def test_one_example_a_label_serves():
    rng = np.random.default_rng(0)
    memory = ElasticMemory().fit([bent(name, rng) for name in PARTS], list(PARTS))
    assert memory.score([bent(name, rng) for name in list(PARTS) * 3], list(PARTS) * 3) > 0.9


def echo(name, side, rng):
    """A part as sonar shows it: a highlight on one side and a shadow on the other, in speckle."""
    cover = cv2.GaussianBlur(bent(name, rng).astype(np.float32), (0, 0), 1.2)
    speckle = cv2.GaussianBlur(rng.normal(1, 0.4, cover.shape), (0, 0), 0.7)
    relief = side * (np.roll(cover, -2, axis=1) - np.roll(cover, 2, axis=1))
    return (rng.uniform(60, 110) * (1 + 0.7 * relief) * speckle).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("tint", [1, [[[0.9, 0.5, 0.2]]]], ids=["grey", "colour"])
def test_highlights_and_shadows_count(tint, tmp_path):
    def pictures():
        return [(echo(*kind, rng)[..., None] * tint).squeeze().astype(np.uint8) for kind in kinds]

    rng, kinds = np.random.default_rng(0), [(name, side) for name in NAMES for side in (-1, 1)]
    ElasticMemory().fit(pictures() + pictures(), [*range(10)] * 2).save(tmp_path / "model")
    assert load(tmp_path / "model").predict(pictures()).tolist() == [*range(10)]


def coin(name, rng):
    """A dark disc with a darker mark, anywhere on a large ground that is lit from either side."""
    picture, (x, y) = np.full((300, 400), 200, np.float32), rng.integers(60, 240, 2).tolist()
    cv2.circle(picture, (x, y), 50, 90, -1)
    if name:
        face = picture[y - 40 : y + 40, x - 40 : x + 40]
        face -= 30 * bent(name, rng) * (face < 200)
    light = np.linspace(*rng.permutation([0.8, 1.1]), 400)
    return rng.normal(cv2.GaussianBlur(picture, (0, 0), 1) * light, 3).clip(0, 255).astype(np.uint8)


def test_things_of_one_outline_differ_by_their_marks():
    rng, names = np.random.default_rng(0), ["", *NAMES]
    memory = ElasticMemory().fit([coin(name, rng) for name in names], names)
    assert memory.predict([coin(name, rng) for name in names * 2]).tolist() == names * 2


def test_ink_among_tones_keeps_either_polarity():
    rng = np.random.default_rng(0)
    memory = ElasticMemory().fit([PARTS["key"], PARTS["hook"]], ["key", "hook"])
    taught = echo("wrench", 1, rng)
    memory.partial_fit([taught], ["echo"])
    key = bent("key", rng) * np.uint8(255)
    assert memory.predict([key, ~key, echo("wrench", 1, rng)]).tolist() == ["key", "key", "echo"]
    assert sorted(each.example for each in memory.nearest(key)) == [0, 1, 2]
    assert memory.recognize(taught).distance == pytest.approx(0, abs=1e-6)
    assert memory.repair(~key).label == "key"


def test_noise_is_not_taken_for_tones():
    rng = np.random.default_rng(0)
    scans = [rng.normal(200 - 150.0 * np.pad(PARTS[name], 60), 25).clip(0, 255).astype(np.uint8) for name in NAMES]
    assert ElasticMemory().fit(scans, NAMES).predict([~scan for scan in scans]).tolist() == NAMES


@pytest.mark.parametrize("taught", [5, 60], ids=["one example", "twelve"])
def test_members_are_accepted_and_strangers_refused(lesson, taught):
    rng, memory = np.random.default_rng(1), ElasticMemory().fit(lesson[0][:taught], lesson[1][:taught])
    members = [memory.recognize(bent(name, rng)) for name in NAMES * 4]
    strangers = [memory.recognize(bent(name, rng)) for name in sorted(PARTS.keys() - NAMES) * 3]
    assert (
        np.mean([found is not None and found.label == name for found, name in zip(members, NAMES * 4, strict=True)])
        >= 0.9
    )
    assert np.mean([found is None for found in strangers]) >= 0.7
    assert memory.recognize(rng.random((60, 60))) is None
    assert memory.recognize(np.zeros((20, 20), bool)) is None


def test_a_recognition_agrees_with_the_other_answers(memory, lesson):
    key = bent("key", np.random.default_rng(1))
    found = memory.recognize(key)
    assert (found.label, found.score) == ("key", memory.predict_proba([key]).max())
    assert list(found.nearest) == memory.nearest(key)
    assert (found.example, found.distance) == (found.nearest[0].example, found.nearest[0].distance)
    assert ElasticMemory(max_distance=found.distance / 2).fit(*lesson).recognize(key) is None
    assert ElasticMemory(max_distance=100).fit(*lesson).recognize(PARTS["gear"]) is not None


def test_the_threshold_follows_the_examples_but_not_their_order_or_copies(memory, lesson):
    images, labels = lesson
    other = ElasticMemory().fit(images[:4:-1], labels[:4:-1])
    assert other.threshold_ != memory.threshold_
    assert other.partial_fit(images[:5], labels[:5]).threshold_ == memory.threshold_
    once, twice = (ElasticMemory().fit(images[:5] * n, labels[:5] * n).threshold_ for n in (1, 2))
    assert twice == pytest.approx(once, rel=0.1)


def test_a_single_example_can_refuse():
    memory = ElasticMemory().fit([PARTS["key"]], ["key"])
    assert memory.recognize(bent("key", np.random.default_rng(0))).label == "key"
    assert memory.recognize(PARTS["gear"]) is None


def test_a_model_of_format_1_is_migrated_whole(tmp_path):
    path = Path(__file__).parents[1] / "fixtures" / "format-1" / "ElasticMemory.shapes"
    memory = load(path)
    kept = np.concatenate([example[2:-2, 2:-2].ravel() for example in memory.examples_])
    assert np.array_equal(kept, store.read(path).arrays["ink"])
    memory.save(tmp_path / "again")
    for n, example in enumerate(load(tmp_path / "again").examples_):
        assert np.array_equal(example, memory.examples_[n])
        assert memory.recognize(example, polarity="light").example == n
