"""Work that threads share."""

import cv2
import pytest

from shaperecall.threads import share


@pytest.fixture(autouse=True, params=[1, 3])
def _threads(request):
    before = cv2.getNumThreads()
    cv2.setNumThreads(request.param)
    yield
    cv2.setNumThreads(before)


def test_results_come_in_order():
    assert share(lambda n: sum(range(n * 997 % 5000)), range(200)) == [sum(range(n * 997 % 5000)) for n in range(200)]


@pytest.mark.parametrize("failing", [0, 1, 50])
def test_an_error_in_any_piece_reaches_the_caller(failing):
    with pytest.raises(ZeroDivisionError):
        share(lambda n: 1 / (n - failing), range(51))
