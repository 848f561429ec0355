"""A shaded part's region is the part, and neither its shadow nor a piece of a scene."""

import cv2
import numpy as np
import pytest
from bench import GROUND, block, cover, exposed, local

import shaperecall as sr

BAR = block(130, 44)


def bar(ground, tone, shadow):
    """A bar with a highlight along it, and a soft shadow of some depth below it."""
    z, solid = local((200, 200), 100 + 100j, 0), cover(BAR)
    light = ground * (1 - shadow * cv2.GaussianBlur(cover(BAR, 100 + 114j), (0, 0), 10))
    tones = tone + 70 * np.exp(-(((z.imag + 8) / 6) ** 2)) + 12 * np.sin(z.real / 2)
    return exposed(light + (tones - light) * solid)


@pytest.mark.parametrize(("ground", "tone"), [(GROUND, 30), (90, 150)])
def test_the_box_and_the_ink_leave_out_the_shadow(ground, tone):
    picture = bar(ground, tone, 0.5)
    memory = sr.ShapeMemory().fit([picture], ["bar"])
    [example], solid = memory.examples_, cover(BAR) > 0.5
    assert example.kind == "part"
    assert ((example.ink > 127) ^ solid).sum() < 0.06 * solid.sum()
    assert memory.recognize(picture).box == pytest.approx((35, 78, 165, 122), abs=2)
    nominal = memory.nominal("bar")
    assert (nominal.length, nominal.width) == pytest.approx((130, 44), abs=1.2)
    assert nominal.holes == ()


@pytest.mark.parametrize(
    ("window", "kind"), [(np.s_[:, :120], "patch"), (np.s_[73:127, 30:170], "part"), (np.s_[:, :], "part")]
)
def test_a_thing_that_runs_out_of_its_picture_is_a_piece_of_a_photograph(window, kind):
    picture = bar(GROUND, 30, 0)
    picture[:20, :20] = 30  # the corner of a neighbour
    assert sr.ShapeMemory().fit([picture[window]], ["bar"]).examples_[0].kind == kind
