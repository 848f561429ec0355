"""Share a kernel's work on one large picture between threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from shaperecall.rigid.fits import FIT, Records, joined

# Less work than looking up this many fragments is done sooner than a thread starts.
LEAST_SHARE = 2000


def shared(work: Callable[[Records], Records], records: Records, cost: int = 1) -> Records:
    """The fits that ``work`` gives for the records, in their order, on as many threads as OpenCV is set to use.

    A record is ``cost`` times as much work as a fragment's look-up. No thread outlives the call, so a fork is safe.
    """
    shares = len(records) * cost // LEAST_SHARE
    if shares < 2 or cv2.getNumThreads() < 2:
        return work(records)
    first, *others = np.array_split(records, min(cv2.getNumThreads(), shares))
    with ThreadPoolExecutor() as pool:
        rest = pool.map(work, others)
        return joined([work(first), *rest], FIT)
