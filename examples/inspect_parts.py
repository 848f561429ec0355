"""Pass or fail a folder of photographs, given one picture or drawing of each part.

    python examples/inspect_parts.py PARTS PHOTOGRAPHS REPORT.html [--good FOLDER] [--calibration CAMERA.json]

Prints each fault, writes a page with the failures first, and exits with 1 unless every photograph passes.
"""

import argparse
import sys

from shaperecall import Calibration, ShapeMemory, batch
from shaperecall.report.page import batch_report


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", help="a folder with a picture, DXF or SVG of each part, named after it")
    parser.add_argument("photographs")
    parser.add_argument("report")
    parser.add_argument("--good", help="a folder of photographs that show how good parts vary")
    parser.add_argument("--calibration", type=Calibration.load, help="from `shaperecall calibrate`, for millimetres")
    args = parser.parse_args()

    taught = batch.labelled(args.parts)
    memory = ShapeMemory(calibration=args.calibration).fit(taught.images, taught.labels, ignore=taught.ignore)
    if args.good:
        memory.learn_variation(batch.picture_files(args.good))

    passed = failed = 0
    with batch_report(args.report, title="Inspection") as add:
        for answer in batch.run("inspect", memory, args.photographs, previews=True):
            add(answer)
            passed += answer.status == "pass"
            failed += answer.status != "pass"
            for row in answer.rows:
                if row["status"] != "pass":
                    print(f"{answer.name}: {row['label'] or 'picture'}: {row['note']}")
    print(f"{passed} passed, {failed} did not")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
