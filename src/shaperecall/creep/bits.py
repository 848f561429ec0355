"""Count the bits in which packed words differ."""

import numpy as np

from shaperecall.compiled import inlined


@inlined
def differing(first: np.uint64, second: np.uint64) -> np.int64:
    """The Hamming distance. The compiler knows this form, and makes one instruction of it."""
    bits = first ^ second
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))
