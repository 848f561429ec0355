"""Random shapes to teach, and their look-alikes. A solid is a mask; a symbol is a list of strokes."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

SIDE = 320  # of the canvas on which solids are drawn
Curve = NDArray[np.complex128]
Canvas = NDArray[np.uint8]
Family = Callable[[Canvas, Generator], None]


def circle(radius: float, at: complex = 0, sides: int = 64) -> Curve:
    """A closed regular polygon."""
    return at + radius * np.exp(2j * np.pi * np.arange(sides + 1) / sides)


def rectangle(length: float, width: float, at: complex = 0) -> Curve:
    """A closed one."""
    return at + (np.array([-1, 1, 1, -1, -1]) * length + np.array([-1j, -1j, 1j, 1j, -1j]) * width) / 2


def fixed(curve: Curve) -> NDArray[np.int32]:
    """A curve as OpenCV draws it, with four bits of fraction."""
    return np.rint(16 * np.column_stack([curve.real, curve.imag])).astype(np.int32)


def _fill(canvas: Canvas, curve: Curve, tone: int = 255) -> None:
    cv2.fillPoly(canvas, [fixed(curve * SIDE / 2.4 + SIDE / 2 * (1 + 1j))], (tone,), shift=4)


def _blob(canvas: Canvas, rng: Generator) -> None:
    turns, orders = np.linspace(0, math.tau, 400), np.arange(2, 24)[:, None]
    waves = (
        rng.normal(size=orders.shape)
        / orders ** rng.uniform(1.1, 2.2)
        * np.cos(orders * turns + rng.uniform(0, 7, orders.shape))
    )
    radii = np.exp(rng.uniform(0.4, 1) * waves.sum(0))
    _fill(canvas, radii / radii.max() * (np.cos(turns) + 1j * rng.uniform(0.45, 1) * np.sin(turns)))


def _creature(canvas: Canvas, rng: Generator) -> None:
    body = rng.uniform(0.3, 0.6), rng.uniform(0.12, 0.35)
    _fill(canvas, body[0] * circle(1).real + 1j * body[1] * circle(1).imag)
    for _ in range(rng.integers(2, 9)):
        way = np.exp(2j * np.pi * rng.random())
        at, width, bend = (
            0.8 * complex(body[0] * way.real, body[1] * way.imag),
            rng.uniform(0.015, 0.12),
            rng.normal(0, 0.05),
        )
        for _ in range(rng.integers(8, 28)):
            _fill(canvas, circle(width, at, 16))
            at, way, width = at + 0.02 * way, way * np.exp(1j * (bend + rng.normal(0, 0.08))), max(width * 0.97, 0.015)


def _rosette(canvas: Canvas, rng: Generator) -> None:
    turns, order = np.linspace(0, math.tau, 1200), rng.choice([3, 4, 5, 5, 6, 8, 10, 14])
    wave = np.abs(np.sin(order * turns / 2)) ** rng.choice([0.3, 1, 3, 12])
    _fill(canvas, (1 - rng.uniform(0.1, 0.7) * rng.choice([wave, 1 - wave])) * np.exp(1j * turns))


def _lathed(canvas: Canvas, rng: Generator) -> None:
    """Bottles, bolts, bones and pencils."""
    knots, along = rng.integers(3, 9), np.linspace(-1, 1, 200)
    half = np.interp(along, np.sort(rng.uniform(-1, 1, knots)), rng.uniform(0.2, 1, knots)) * rng.uniform(0.08, 0.6)
    half = cv2.GaussianBlur(half[None], (0, 0), rng.choice([0.5, 3, 10]))[0]
    _fill(canvas, 0.9 * np.r_[along + 1j * half, (along - 1j * half)[::-1]])


def _tool(canvas: Canvas, rng: Generator) -> None:
    """A head on a thin shaft: hammers, spoons and keys."""
    _fill(canvas, rectangle(1.7, rng.uniform(0.05, 0.16)))
    head = circle(1, 0, rng.choice([3, 4, 5, 64])) * np.exp(1j * rng.choice([0, np.pi / 4]))
    _fill(
        canvas,
        0.7 + rng.uniform(0.08, 0.3) * head.real + 1j * (rng.uniform(0.1, 0.4) * head.imag + rng.choice([0, 0.08])),
    )


def _polygon(canvas: Canvas, rng: Generator) -> None:
    sides = rng.integers(3, 12)
    _fill(
        canvas,
        rng.uniform(0.45, 1, sides) * np.exp(2j * np.pi * (np.arange(sides) + rng.uniform(0, 0.7, sides)) / sides),
    )


def _plain(canvas: Canvas, rng: Generator) -> None:
    kind = rng.integers(5)
    _fill(
        canvas,
        rectangle(1.6, rng.choice([0.15, 0.5, 1, 1.6]))
        if kind < 2
        else circle(1, 0, [64, 64, rng.integers(3, 7)][kind - 2]),
    )
    if rng.random() < 0.3 and kind >= 2:
        _fill(canvas, circle(rng.uniform(0.2, 0.45)), 0)


def _rounded(canvas: Canvas, rng: Generator) -> None:
    """Fruit, lids, bowls and cams: round or boxy, perhaps cut off, with a stalk or some pips."""
    turns, power = circle(1, 0, 240), rng.choice([2, 2, 2, 2.5, 4, 12])
    rim = 0.8 * turns / (np.abs(turns.real) ** power + np.abs(turns.imag) ** power) ** (1 / power)
    rim = rim.real + 1j * np.minimum(rim.imag * rng.choice([1, 1, rng.uniform(0.5, 1)]), rng.choice([1, 1, 1, 0.3, 0]))
    _fill(canvas, rim)
    for at in rim[:: rng.choice([241, 241, 40, 20, 8])][: rng.choice([0, 30, 30])]:
        _fill(
            canvas, at + rectangle(rng.choice([0.08, 0.08, 0.4]), 0.05) * at / abs(at), rng.choice([0, 255, 255]).item()
        )


def _machined(canvas: Canvas, rng: Generator) -> None:
    if rng.random() < 0.5:
        _plain(canvas, rng)
    else:
        for _ in range(rng.integers(2, 4)):
            _fill(
                canvas,
                rectangle(rng.uniform(0.9, 1.5), rng.uniform(0.2, 0.5), complex(*rng.uniform(-0.3, 0.3, 2)))
                * 1j ** rng.integers(2),
            )
    for _ in range(rng.integers(0, 5)):
        at = complex(*rng.uniform(-0.8, 0.8, 2))
        _fill(
            canvas,
            circle(rng.uniform(0.06, 0.2), at) if rng.random() < 0.5 else rectangle(*rng.uniform(0.1, 0.6, 2), at),
            0,
        )


def _frame(canvas: Canvas, rng: Generator) -> None:
    """Brackets, wheels and clips: a line symbol in a broad pen."""
    strokes = [fixed(each * SIDE / 2.8 + SIDE / 2 * (1 + 1j)) for each in symbol(rng)]
    cv2.polylines(canvas, strokes, False, (255,), int(rng.integers(5, 26)), shift=4)


def _wire(canvas: Canvas, rng: Generator) -> None:
    """Hooks, springs and worms: a line whose curvature wanders."""
    along, knots = np.linspace(0, 1, 300), rng.integers(2, 7)
    bends = np.interp(along, np.linspace(0, 1, knots), rng.normal(0, rng.choice([0.015, 0.04, 0.08]), knots))
    path = np.cumsum(np.exp(1j * np.cumsum(bends)))
    path = (path - path.mean()) / np.abs(path - path.mean()).max()
    for at, width in zip(path, np.interp(along, [0, 0.5, 1], rng.uniform(0.02, 0.13, 3)), strict=True):
        _fill(canvas, circle(width, at, 16))


ANY = (
    _frame,
    _wire,
    _blob,
    _blob,
    _creature,
    _creature,
    _creature,
    _rosette,
    _lathed,
    _lathed,
    _tool,
    _polygon,
    _machined,
    _plain,
    _rounded,
)
PLAIN = (_plain, _plain, _machined)
SIMPLE = (_rounded, _rounded, _rounded, _plain, _lathed, _tool, _polygon, _blob)


def solid(rng: Generator, families: tuple[Family, ...] = ANY) -> Canvas:
    """A silhouette, light on dark."""
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    while np.count_nonzero(canvas) < 2500:
        canvas[:] = 0
        families[rng.integers(len(families))](canvas, rng)
    left, top, width, height = cv2.boundingRect(canvas)
    zoom = 1 if families is PLAIN else max(0.8 * SIDE / math.hypot(width, height), 1)  # so that a creature's limbs show
    shift = SIDE / 2 - zoom * np.array([left + width / 2, top + height / 2])
    return cv2.warpAffine(canvas, np.column_stack([zoom * np.eye(2), shift]), (SIDE, SIDE)) if zoom > 1 else canvas


def bent(picture: Canvas, share: float, rng: Generator) -> Canvas:
    """A picture warped smoothly, by about this share of half its side."""
    knots, size = rng.integers(4, 8), picture.shape[::-1]
    moves = [
        cv2.resize(rng.normal(size=(knots, knots)).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
        for _ in range(2)
    ]
    rows, columns = np.indices(picture.shape, np.float32)
    return cv2.remap(
        picture, columns + moves[0] * share * max(size) / 2, rows + moves[1] * share * max(size) / 2, cv2.INTER_LINEAR
    )


def limbed(picture: Canvas, rng: Generator) -> Canvas:
    """A solid with legs, a handle or a stem on one side, which make it another thing."""
    canvas = np.pad(picture, len(picture) // 3)
    rim = np.vstack(cv2.findContours((canvas > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])
    rim, count = rim.reshape(-1, 2) @ (1, 1j), rng.choice([1, 2, 4, 6, 8])
    middle, reach, bend = rim.mean(), len(picture) * rng.uniform(0.15, 0.35), rng.normal(0, 0.12)
    for at in np.roll(rim, rng.integers(len(rim)))[:: max(int(len(rim) * rng.uniform(0.03, 0.06)), 1)][:count]:
        path = at + np.cumsum(np.exp(1j * (np.angle(at - middle) + bend * np.arange(12)))) * reach / 12
        cv2.polylines(canvas, [fixed(np.r_[at, path])], False, (255,), len(picture) // 25, shift=4)
        if count <= 2:
            cv2.polylines(
                canvas, [fixed(circle(reach / 2, path[-1], 2 * count**4))], False, (255,), len(picture) // 20, shift=4
            )
    return canvas


def eyed(rng: Generator) -> tuple[Canvas, Canvas]:
    """A ring or disc on a shank, as a rod, a key or an eye bolt has; and that head alone, as a washer."""
    whole, head = np.zeros((2, SIDE, SIDE), np.uint8)
    outer, at = rng.uniform(0.25, 0.42), -0.55
    _fill(whole, rectangle(1.4, rng.uniform(0.1, 0.3), 0.15))
    _fill(whole, circle(rng.uniform(0.1, 0.25), 0.75))
    inner = outer * rng.choice([0, rng.uniform(0.4, 0.8)], p=[0.2, 0.8])
    for canvas in (whole, head):
        _fill(canvas, circle(outer, at))
        _fill(canvas, circle(inner, at), 0 if inner else 255)
    return whole, head


def recut(picture: Canvas, share: float) -> Canvas:
    """A solid that is made longer or shorter, by this share, near its two ends."""
    left, _, width, _ = cv2.boundingRect(picture)
    knots = left + width * np.array([-1, 0.05, 0.15, 0.85, 0.95, 2])
    columns = np.interp(np.arange(picture.shape[1]), knots + width * share / 2 * np.array([-1, -1, 0, 0, 1, 1]), knots)
    return picture[:, np.rint(columns).astype(int).clip(0, picture.shape[1] - 1)]


def stroke(rng: Generator) -> Curve:
    """A line, arc, circle or triangle on the lattice that draughtsmen keep to."""
    at, other, third = (complex(*rng.integers(-4, 5, 2)) / 5 for _ in range(3))
    arc = circle(rng.uniform(0.25, 0.6), at / 2)[: rng.choice([17, 33, 65, 65])]
    straight = np.array([at, complex(-at.real - 0.2, at.imag)]) * 1j ** rng.integers(2)
    return [np.array([at, other]), straight, straight, arc, np.array([at, other, third, at])][rng.integers(5)]


def symbol(rng: Generator) -> list[Curve]:
    """The strokes of a line symbol, within a radius of about 1."""
    frames = [
        rectangle(1.6, rng.uniform(0.5, 1.6)),
        circle(0.9),
        circle(1, 0, rng.integers(3, 5)),
        rectangle(1.6, 1)[[0, 2, 1, 3, 0]],
    ]
    if rng.random() < 0.25:
        return [stroke(rng) for _ in range(rng.integers(3, 6))]
    return [frames[rng.integers(len(frames))], *(stroke(rng) for _ in range(rng.choice([0, 0, 1, 2, 3, 5])))]


def stroked(
    strokes: list[Curve], radius: float, width: float, turn: complex = 1, shift: complex = 0, filled: int = 0
) -> Canvas:
    """A symbol, light on dark, in the middle of a square. Its first few strokes are ``filled`` in."""
    side = 2 * math.ceil(1.55 * radius + width + 3)
    fine = np.zeros((4 * side, 4 * side), np.uint8)
    curves = [fixed(4 * (each * radius * turn + shift + side / 2 * (1 + 1j))) for each in strokes]
    cv2.fillPoly(fine, curves[:filled], (255,), shift=4)
    cv2.polylines(fine, curves, False, (255,), max(round(4 * width) - 1, 2), shift=4)
    return cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA)


def lettered(text: str, height: float, shift: complex = 0) -> Canvas:
    """Some text, light on dark."""
    size = math.ceil(height * (0.7 * len(text) + 0.6)), math.ceil(1.6 * height)
    fine = Image.new("L", (4 * size[0], 4 * size[1]))
    middle = 2 * size[0] + 4 * shift.real, 2 * size[1] + 4 * shift.imag
    ImageDraw.Draw(fine).text(middle, text, 255, ImageFont.load_default(round(4 * height)), "mm")
    return np.array(fine.reduce(4))
