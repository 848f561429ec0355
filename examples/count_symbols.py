"""Count the symbols on a set of drawings, given the legend as one picture of each symbol.

python examples/count_symbols.py LEGEND DRAWINGS
"""

import sys
from collections import Counter

from shaperecall import ShapeMemory, batch


def main(legend, drawings):
    taught = batch.labelled(legend)
    memory = ShapeMemory(mirror=True).fit(taught.images, taught.labels)  # drawings flip symbols freely

    total = Counter()
    for answer in batch.run("find", memory, drawings):
        counts = Counter(shape["label"] for shape in answer.shapes)
        total += counts
        print(f"{answer.name}: {listed(counts) or answer.note}")
    print(f"total: {listed(total)}")


def listed(counts):
    return ", ".join(f"{count} {label}" for label, count in sorted(counts.items()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
