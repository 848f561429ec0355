"""Ranges of angles may wrap."""

import numpy as np
import pytest

from shaperecall.geometry.angles import sweep_of, within


@pytest.mark.parametrize(
    ("angle_range", "sweep", "inside"),
    [
        ((-20, 20), 40, [-10, 0, 20, 340, 370]),
        ((340, 20), 40, [-10, 0, 20, 340, 370]),
        ((20, 340), 320, [20, 180, 340]),
        ((180, 180), 0, [180]),
        ((0, 360), 360, [-10, 0, 20, 180, 340, 370]),
    ],
)
def test_a_range_runs_from_its_first_angle_to_its_last(angle_range, sweep, inside):
    angles = np.array([-10.0, 0, 20, 180, 340, 370])
    assert sweep_of(angle_range) == sweep
    assert angles[within(angles, angle_range)].tolist() == inside
