"""Fit the network that scores matches, and write it to ``src/shaperecall/rigid/weights.py``.

The matches to learn from come from a search with the present weights. After a change to the clues, run it twice.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import cases, public_data
from training import network
from training.matches import matches

WEIGHTS = Path(__file__).parents[1] / "src/shaperecall/rigid/weights.py"
ROUNDS = 500  # each teaches one library: a fifth are silhouettes, and the rest are drawn
MEMBERS = 20  # of each MPEG-7 class. Every second one is learned from, so the benchmarks' shapes stay unseen.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, metavar="FOLDER", help="public data, as benchmarks/public_data.py lays out")
    masks, labels = public_data.mpeg7(parser.parse_args().data)
    libraries = [
        {str(label): cases.centred(mask) for label, mask in zip(labels[n::MEMBERS], masks[n::MEMBERS], strict=True)}
        for n in range(1, MEMBERS, 2)
    ]
    rounds = [None if seed % 5 else libraries[seed // 5 % len(libraries)] for seed in range(ROUNDS)]
    with ProcessPoolExecutor() as pool:
        clues, truths, costs = map(np.concatenate, zip(*pool.map(matches, rounds, range(ROUNDS)), strict=True))
    WEIGHTS.write_text(network.as_source(network.committee(clues, truths, costs)))
    print(f"Learned from {len(truths):,} matches, of which {truths.mean():.0%} were true")


if __name__ == "__main__":
    main()
