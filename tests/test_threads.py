"""Work that threads share."""

import cv2
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from shaperecall.threads import serial_blas, share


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


def fewest_blas_threads():
    return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_callers_blas_threads_come_back_however_calls_overlap(order):
    with threadpool_limits(2, "blas"):
        before, calls = threadpool_info(), [serial_blas(), serial_blas()]
        for call in calls:
            call.__enter__()
            assert fewest_blas_threads() == 1
        for n in order:
            calls[n].__exit__(None, None, None)
        assert threadpool_info() == before
