"""Rerun the figures of docs/performance.md, and print them as tables."""

import argparse
import platform
import time
from importlib import import_module
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.cases import load_kernels
from benchmarks.timing import written, yardstick

# Each is a module with `figures`, which takes these options.
SECTIONS = {
    "extremes": (),  # first, as its process inherits the peak memory of this one
    "photographs": (),
    "drawings": ("data",),
    "inspection": ("data",),
    "silhouettes": ("data", "linemod"),
    "poses": ("data",),
    "handwriting": ("data",),
    "calls": (),
    "scaling": (),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default, all")
    parser.add_argument(
        "--data", type=Path, metavar="FOLDER", help="public data, as benchmarks/public_data.py lays out"
    )
    parser.add_argument("--linemod", type=Path, metavar="PYTHON", help="a Python that has OpenCV's contrib wheel")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"expected sections among {', '.join(SECTIONS)}, but got {', '.join(sorted(unknown))}")
    for path in (options.data, options.linemod):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    cv2.setNumThreads(1)
    load_kernels()
    print(f"Python {platform.python_version()}, OpenCV {cv2.__version__}; one yardstick is {written(yardstick())}")
    for section in (each for each in SECTIONS if each in (options.sections or SECTIONS)):
        print(f"\n## {section}\n\n| Figure | Value |\n|---|---|")
        try:
            figures = import_module(f"benchmarks.{section}").figures
            with threadpool_limits(1):
                for name, value in figures(**{key: vars(options)[key] for key in SECTIONS[section]}):
                    print(f"| {name:<60} | {value} |", flush=True)
        except (ModuleNotFoundError, FileNotFoundError) as error:
            print(f"| the rest | skipped: {error} |")
    print(f"\nThis process took {time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
