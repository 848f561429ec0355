"""Defects against one golden picture."""

import cv2
import numpy as np
import pytest
from bench import (
    DARK,
    GROUND,
    block,
    bracket,
    cover,
    exposed,
    kinds,
    local,
    minus,
    photo,
    place,
    plus,
    round_,
    shared,
    taught,
    threaded,
)

import shaperecall as sr

FLAWS = {
    "chip": (minus(bracket(), round_(3.5, -10 + 36j)), "missing", -10 + 35j),
    "burr": (plus(bracket(), round_(3.5, 60 + 5j)), "extra", 61 + 5j),
    "pinhole": (minus(bracket(), round_(1.1, 5)), "missing", 5),
    "speck": (plus(bracket(), round_(1.3, 10 + 60j)), "extra", 10 + 60j),
    "crack": (minus(bracket(), block(0.7, 40, 16j)), "missing", 16j),
    "broken crack": (minus(bracket(), *(block(1, 5, y * 1j) for y in (-8, 0, 8))), "missing", 0),
    "blocked hole": (plus(bracket(), round_(6, 34 + 16j)), "extra", 34 + 16j),
}


@pytest.mark.parametrize("name", FLAWS)
def test_one_flaw_is_one_defect_at_its_place(name):
    shape, kind, where = FLAWS[name]
    [part] = shared().inspect(photo(shape))
    [defect] = part.defects
    assert (defect.kind, (defect.x, defect.y)) == (kind, pytest.approx(place(where), abs=2))
    assert defect.area == getattr(part, kind).sum()
    assert part.deviation == defect.deviation == part.heat.max() > 1
    assert [(reason.kind, reason.box) for reason in part.reasons] == [("defect", defect.box)]


@pytest.mark.parametrize(("blur", "noise"), [(0.1, 0), (1.8, 2), (0.8, 14)])
@pytest.mark.parametrize("angle", [0, 133])
def test_a_good_part_passes_whatever_the_focus_and_noise(blur, noise, angle):
    verdict = shared().verdict(photo(bracket(), angle, blur=blur, noise=noise))
    assert verdict.passed
    assert verdict.parts[0].deviation < 0.8


LIGHTS = {
    "light on dark": lambda share, x: 30 + 190 * share,
    "faint": lambda share, x: 200 - 35 * share,
    "uneven": lambda share, x: (GROUND - (GROUND - DARK) * share) * (1.15 - 0.7 * x**2),
    "red on green": lambda share, x: (60, 150, 60) + share[..., None] * (150, -75, 0),
}


@pytest.mark.parametrize("name", LIGHTS)
def test_tones_and_light_change_no_verdict(name):
    good, chipped = (
        exposed(LIGHTS[name](cover(shape, angle=25), np.linspace(0, 1, 200))) for shape in (bracket(), FLAWS["chip"][0])
    )
    assert shared().verdict(good).reasons == ()
    assert [defect.kind for defect in shared().inspect(chipped)[0].defects] == ["missing"]


def test_parts_of_three_tones_pass_in_one_picture():
    shares = [cover(bracket(), x + 90j, x, (460, 180)) for x in (80, 230, 380)]
    verdict = shared().verdict(exposed(140 - 120 * shares[0] - 50 * shares[1] + 100 * shares[2]), expect=3)
    assert verdict.reasons == ()


def test_a_soft_shadow_is_no_extra_material():
    share = cover(round_(50))
    shadow = cv2.GaussianBlur(cover(round_(50), 108 + 108j), (0, 0), 6)
    assert taught(round_(50)).verdict(exposed(GROUND * (1 - 0.35 * shadow) * (1 - share) + DARK * share)).passed


def test_a_wrong_bore_is_not_taken_for_a_rough_camera():
    washer = lambda bore, at=0: minus(round_(50), round_(bore, at))  # noqa: E731
    memory = taught(washer(30))
    assert memory.verdict(photo(washer(30))).passed
    assert not any(memory.verdict(photo(shape)) for shape in (washer(32.5), washer(27.5), washer(30, 3.5)))


def test_the_least_area_and_the_tolerance_let_small_flaws_be():
    picture = photo(minus(FLAWS["pinhole"][0], round_(4, -10 + 36j)))
    assert len(shared().inspect(picture)[0].defects) == 2
    assert len(taught(min_defect_area=12).inspect(picture)[0].defects) == 1
    [part] = taught(min_defect_area=12, tolerance=5).inspect(picture)
    assert part.passed
    assert part.deviation <= 1


def test_dust_on_the_taught_picture_is_neither_wanted_nor_faulted():
    dusty = plus(bracket(), round_(2, 70 + 80j))
    memory = taught(dusty)
    assert memory.verdict(photo(dusty, 0, 100 + 100j, seed=0)).passed
    assert memory.verdict(photo(bracket())).passed


def test_a_mask_with_holes_of_one_pixel_passes_its_own_photograph():
    mask = cover(bracket()) > 0.5
    mask[80:130:5, 90:130:5] = False
    assert sr.ShapeMemory().fit([mask], ["bracket"]).verdict(exposed(GROUND - (GROUND - DARK) * mask, blur=0.3)).passed


def test_a_tightly_cropped_part_has_its_burrs_found():
    tee = plus(block(120, 24, -24j), block(30, 72, 10))
    memory = sr.ShapeMemory().fit([cover(tee, 59.5 + 35.5j, size=(120, 72)) > 0.5], ["tee"])
    assert memory.verdict(photo(tee)).passed
    [part] = memory.inspect(photo(plus(tee, round_(4, -36j))))
    assert ([defect.kind for defect in part.defects], part.dimensions.width) == (["extra"], pytest.approx(72, abs=0.1))


def test_thin_strokes_pass_whole_and_fail_broken():
    strokes = plus(minus(block(91, 61), block(89, 59)), block(1, 60, 20), block(30, 1, 35))
    memory = sr.ShapeMemory().fit([cover(strokes) > 0.5], ["symbol"])
    assert memory.verdict(photo(strokes)).passed
    assert [defect.kind for defect in memory.inspect(photo(minus(strokes, round_(4, 20 + 15j))))[0].defects] == [
        "missing"
    ]


def board(*, cuts=(), blobs=(), seed=None):
    """Tracks and pads that run out of the frame; with a seed, as a scanner gives them: rough, bent and stretched."""
    tracks = [block(400, 6, y * 1j) for y in (-110, -95, 20)] + [block(8, 170, x + 105j) for x in (-90, -30, 100)]
    pads = [minus(round_(14, at), round_(5, at)) for at in (-60 - 40j, 30 - 50j, 40 + 90j)] + [block(60, 50, 125 - 40j)]
    z = local((300, 300), 150 + 150j, 0)
    distance = minus(plus(*tracks, *pads, round_(7, 10 + 130j), *blobs), *cuts)
    if seed is None:
        return np.where(distance(z) < 0, 0, 255).astype(np.uint8)
    rough = 1.8 * cv2.GaussianBlur(np.random.default_rng(seed).normal(size=z.shape), (0, 0), 1.2)
    z = z + 0.008 * z.real + 1.5j * np.sin(z.real / 60)
    return np.where(distance(z) + rough < 0.4, 0, 255).astype(np.uint8)


def test_a_scanned_board_has_its_defects_and_no_others():
    memory = sr.ShapeMemory().fit([board()], ["board"])
    assert memory.verdict(board()).passed
    assert memory.verdict(board(seed=0)).passed
    [part] = memory.inspect(
        board(cuts=[block(4, 12, 20j), round_(2.5, 10 + 130j)], blobs=[block(4, 12, 60 - 102j)], seed=1)
    )
    found = sorted((defect.kind, round(defect.x / 10), round(defect.y / 10)) for defect in part.defects)
    assert found == [("extra", 21, 5), ("missing", 15, 17), ("missing", 16, 28)]
    assert part.dimensions is None


@pytest.mark.parametrize(
    ("flaw", "kind"),
    [
        ((round_(7, -30 + 15j), GROUND), "missing"),
        ((round_(7, -30 + 17j), 70), "extra"),
        ((round_(4, -30), 0), "surface"),
    ],
)
def test_a_shaded_part_has_defects_of_three_kinds(flaw, kind):
    memory = sr.ShapeMemory().fit([threaded(0)], ["rod"])
    turned = lambda picture: np.rot90(picture // 4 * 3)  # noqa: E731
    assert memory.verdict(turned(threaded(0))).passed
    assert [defect.kind for defect in memory.inspect(turned(threaded(0, flaw)))[0].defects] == [kind]


@pytest.mark.parametrize("ink", [(40, 160, 40), (40, 60, 160)], ids=["of a wrong colour", "missing"])
def test_light_does_not_explain_away_print(ink):
    def printed(ink, angle):
        body, mark = (cover(shape, angle=angle)[..., None] for shape in (bracket(), round_(20, 5 + 8j)))
        return exposed(200 + body * (-160, -140, -40) + mark * np.subtract(ink, (40, 60, 160)), angle)

    memory = sr.ShapeMemory().fit([printed((200, 40, 40), 0)], ["bracket"])
    assert memory.verdict(printed((200, 40, 40), 50)).passed
    assert [defect.kind for defect in memory.inspect(printed(ink, 50))[0].defects] == ["surface"]


def test_a_piece_of_a_photograph_has_surface_defects_only():
    blotches = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(220, 220, 3)), (0, 0), 4)
    scene = 128 + 90 * np.tanh(40 * blotches)
    memory = sr.ShapeMemory().fit([exposed(scene)], ["label"], boxes=[(50, 60, 170, 160)])
    assert memory.verdict(np.rot90(exposed(0.7 * scene + 20, 1))).passed
    stained = cv2.circle(scene.copy(), (110, 100), 5, (255 - scene[100, 110]).tolist(), -1)
    verdict = memory.verdict(exposed(stained, 1))
    [defect] = verdict.parts[0].defects
    assert (kinds(verdict), defect.kind, (defect.x, defect.y)) == (
        ["defect"],
        "surface",
        pytest.approx((110, 100), abs=3),
    )
    assert memory.nominal("label") is None


def ribbed(shape, angle, **camera):
    z = local((200, 200), 100 + 100j, angle)
    return exposed(GROUND + (80 + 45 * np.sin(z.real / 6) - GROUND) * np.clip(0.5 - shape(z), 0, 1), angle, **camera)


@pytest.mark.parametrize("draw", [photo, ribbed])
def test_neither_blur_nor_noise_lets_a_chip_pass(draw):
    memory, chipped = sr.ShapeMemory().fit([draw(bracket(), 0)], ["bracket"]), FLAWS["chip"][0]
    for camera in ({"blur": 1.8}, {"blur": 2.1}, {"noise": 45}):
        assert memory.verdict(draw(bracket(), 40, **camera))
        assert kinds(memory.verdict(draw(chipped, 40, **camera))) == ["defect"]
    for camera in ({"blur": 2.5}, {"blur": 3}, {"blur": 3.5}, {"noise": 60}):
        assert not memory.verdict(draw(chipped, 40, **camera))
