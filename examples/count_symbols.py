"""Count symbols on a set of drawings, given a rough box around one copy of each.

python examples/count_symbols.py plans.pdf results toilet=5764,1273,5825,1324 basin=3660,1420,3712,1467

The boxes are x0,y0,x1,y1 on the first page, in pixels at 200 dpi. The results folder gets a table of counts, and a
marked-up copy of the drawings.
"""

import sys
from pathlib import Path

from shaperecall import ShapeMemory, batch, teaching

DPI = 200


def main(drawings, results, *symbols):
    memory = ShapeMemory(mirror=True)  # drawings flip symbols freely
    for symbol in symbols:
        label, _, box = symbol.rpartition("=")
        lesson = batch.labelled(drawings, label=label, box=[float(side) for side in box.split(",")], pages=1, dpi=DPI)
        (learned,) = teaching.check(teaching.teach(memory, lesson), lesson)
        print(f"{label}: {learned.copies} on the first page")
        for twin in learned.twins:
            print(f"{label} cannot be told from {twin}")

    counts = batch.Counts(memory.classes_)
    for answer in batch.run("find", memory, drawings, output=results):
        counts.add(answer)
        print(f"{answer.name}: {len(answer.shapes) or answer.note}")
    counts.save(Path(results) / "counts.csv")
    print("total:", ", ".join(f"{count} {label}" for label, count in counts.total.items()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
