"""Share a kernel's work on one large picture between threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from shaperecall.rigid.fits import FIT, Records, joined

# Fewer records than this are done sooner than a thread starts.
LEAST_SHARE = 2000


def shared(work: Callable[[Records], Records], records: Records) -> Records:
    """The fits that ``work`` gives for the records, in their order, on as many threads as OpenCV is set to use.

    No thread outlives the call, so a fork is safe.
    """
    if len(records) < 2 * LEAST_SHARE:
        return work(records)
    first, *others = np.array_split(records, max(min(cv2.getNumThreads(), len(records) // LEAST_SHARE), 1))
    with ThreadPoolExecutor() as pool:
        rest = pool.map(work, others)
        return joined([work(first), *rest], FIT)
