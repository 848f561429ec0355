"""Rerun the figures in the docs, and print them as a table."""

import argparse
import platform
from importlib import import_module
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.timing import written, yardstick

# Each is a module with `figures`, which takes the data folder and these options.
SECTIONS = {
    "recognition": ("linemod", "plot"),
    "scenes": ("linemod",),
    "poses": (),
    "handwriting": (),
    "calls": (),
    "extremes": (),
    "scaling": (),
    "papers": (),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default, all")
    parser.add_argument(
        "--data", type=Path, metavar="FOLDER", help="public data, as benchmarks/public_data.py lays out"
    )
    parser.add_argument("--linemod", type=Path, metavar="PYTHON", help="a Python that has OpenCV's contrib wheel")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw recognition's accuracy against time")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"expected sections among {', '.join(SECTIONS)}, but got {', '.join(sorted(unknown))}")
    for path in (options.data, options.linemod):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    cv2.setNumThreads(1)
    print(f"Python {platform.python_version()}, OpenCV {cv2.__version__}; one yardstick is {written(yardstick())}")
    for section in options.sections or SECTIONS:
        print(f"\n## {section}\n\n| Figure | Value |\n|---|---|")
        figures = import_module(f"benchmarks.{section}").figures
        try:
            with threadpool_limits(1):
                for name, value in figures(options.data, **{key: vars(options)[key] for key in SECTIONS[section]}):
                    print(f"| {name:<60} | {value} |", flush=True)
        except (ModuleNotFoundError, FileNotFoundError) as error:
            print(f"| the rest | skipped: {error} |")


if __name__ == "__main__":
    main()
