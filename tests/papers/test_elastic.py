import cv2
import numpy as np
import pytest
from PIL import Image

from shaperecall import samples
from shaperecall.elastic import edges, shortlist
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


def test_descriptors_against_numpy():
    canvases = np.random.default_rng(0).integers(256, size=(3, 32, 32), dtype=np.uint8)
    for canvas, described in zip(canvases, edges.descriptors(canvases), strict=True):
        x, y = slopes(canvas)
        turned = (x + 1j * y) * np.exp(-2j * np.pi * np.arange(8) / 8)[:, None, None]
        pooled = (edges.POOLS @ np.maximum(turned.real - abs(turned.imag), 0) @ edges.POOLS.T).ravel()
        assert described == pytest.approx(edges.TYPICAL * np.sqrt(pooled / pooled.mean()), abs=0.51)


def test_elastic_distances_against_numpy():
    def unit_edges(canvas):
        length = np.hypot(*slopes(canvas))
        return np.pad(slopes(canvas) / np.sqrt(length.sum() * np.hypot(length, 1)), ((0, 0), (6, 6), (6, 6)))

    canvases = np.pad(
        np.random.default_rng(0).integers(256, size=(3, 24, 24), dtype=np.uint8), ((0, 0), (4, 4), (4, 4))
    )
    for canvas, distance in zip(canvases, edges.elastic_distances(canvases[0], canvases), strict=True):
        shifted = [np.roll(unit_edges(canvas), (y - 2, x - 2), (1, 2)) for y, x in np.ndindex(5, 5)]
        misfits = [cv2.blur(((unit_edges(canvases[0]) - each) ** 2).sum(axis=0), (5, 5)) for each in shifted]
        assert distance == pytest.approx(np.min(misfits, axis=0)[6:-6, 6:-6].sum(), abs=1e-3)


def test_areas_move_each_their_own_way():
    def squares(gap):
        canvas = np.zeros((32, 32), np.uint8)
        canvas[13:19, 8 - gap : 12 - gap] = canvas[13:19, 20 + gap : 24 + gap] = 255
        return canvas

    within, beyond = edges.elastic_distances(squares(0), np.array([squares(2), squares(5)]))
    assert within == pytest.approx(0, abs=1e-6)
    assert beyond > 0.1


@pytest.mark.parametrize(("total", "wanted"), [(1, 5), (1500, 1), (1500, 40)])
def test_the_shortlist_against_numpy(total, wanted):
    rng = np.random.default_rng(0)
    stored, queries = (rng.integers(256, size=(*shape, edges.LENGTH), dtype=np.uint8) for shape in ((total,), (3, 2)))
    signatures, asked = shortlist._signatures(stored), shortlist._signatures(queries)
    for views, bits, row, length in zip(
        queries, asked, *shortlist._alike(asked, signatures.T.copy(), wanted), strict=True
    ):
        fewest = np.bitwise_count(bits[:, None] ^ signatures).sum(axis=2).min(axis=0)
        examples = np.flatnonzero(fewest <= np.sort(fewest)[:wanted][-1])
        assert row[:length].tolist() == examples.tolist()
        squared = ((stored[examples, None].astype(int) - views) ** 2).sum(axis=2)
        assert np.array_equal(shortlist._squared_distances(views, stored, examples), squared)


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
