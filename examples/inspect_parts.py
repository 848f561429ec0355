"""Inspect a folder of part photographs, given one picture of each good part.

    python examples/inspect_parts.py GOOD_PARTS PHOTOGRAPHS REPORT.html

Prints each fault, writes a page with the failures first, and exits with 1 unless every photograph passes.
"""

import sys

from shaperecall import ShapeMemory, batch
from shaperecall.report.page import batch_report


def main(good_parts, photographs, report):
    taught = batch.labelled(good_parts)
    memory = ShapeMemory().fit(taught.images, taught.labels, ignore=taught.ignore)

    passed = failed = 0
    with batch_report(report, title="Inspection") as add:
        for answer in batch.run("inspect", memory, photographs, previews=True):
            add(answer)
            passed += answer.status == "pass"
            failed += answer.status != "pass"
            for row in answer.rows:
                if row["status"] != "pass":
                    print(f"{answer.name}: {row['label'] or 'picture'}: {row['note']}")
    print(f"{passed} passed, {failed} did not")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 4 else __doc__)
