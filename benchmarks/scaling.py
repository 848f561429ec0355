"""How quickly commands start, and how a batch scales from one core to two. Needs a quiet machine."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.timing import Figures, timed
from shaperecall import ShapeMemory, batch, samples, synthetic

SCENES, SINGLES, ROUNDS = 400, 4000, 7


def figures() -> Figures:
    """Wall-clock figures by name, on files made from the samples."""
    parts = samples.parts()
    memory = ShapeMemory().fit(list(parts.values()), list(parts))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        memory.save(folder / "parts.shapes")
        singles, scenes = write_pictures(parts, folder)
        yield "`shaperecall --help`", f"{command_seconds('--help'):.2f} s"
        seconds = command_seconds("recognize", str(folder / "parts.shapes"), str(singles[0]))
        yield "`shaperecall recognize`, one picture, start to exit", f"{seconds:.2f} s"
        yield "find, one sheet of 19 megapixels: 1 and 2 threads", one_sheet()
        yield f"find, {SCENES} files of 640 x 480: 1 and 2 jobs", scaling("find", memory, scenes)
        yield f"recognize, {SINGLES:,} files of 128 x 128: 1 and 2 jobs", scaling("recognize", memory, singles)


def write_pictures(parts: dict, folder: Path) -> tuple[list[Path], list[Path]]:
    """A few different files of each kind, each listed many times."""
    singles, scenes = [], []
    for seed, part in enumerate(parts.values()):
        alone = synthetic.place(part, synthetic.random_pose(part, (128, 128), rng=seed), (128, 128))
        for paths, cover in ((singles, alone), (scenes, synthetic.scene(parts, rng=seed)[0])):
            paths.append(folder / f"{len(cover)}-{seed}.png")
            Image.fromarray(synthetic.photograph(cover, rng=seed)).save(paths[-1])
    return (singles * SINGLES)[:SINGLES], (scenes * SCENES)[:SCENES]


def median_seconds(call: Callable[[], object], runs: int) -> float:
    """After one run that fills the caches."""
    times = []
    for _ in range(1 + runs):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def one_sheet() -> str:
    """Beside it, what two threads gain on a sheet each, with no work in common. That is the most the machine gives."""
    symbols, times = samples.symbols(), []
    memory = ShapeMemory().fit(list(symbols.values()), list(symbols))
    sheet = synthetic.sheet(symbols, (3600, 5200), count=400, rng=0)[0] > 0.5
    memory.find(sheet)
    with ThreadPoolExecutor(2) as pool:
        calls = (2, [sheet], map), (1, [sheet] * 2, pool.map), (1, [sheet], map)  # one thread last, as others need it
        for threads, sheets, mapped in calls * ROUNDS:
            cv2.setNumThreads(threads)
            start = time.perf_counter()
            list(mapped(memory.find, sheets))
            times.append((time.perf_counter() - start) / len(sheets))
    shared, apart, alone = np.reshape(times, (ROUNDS, -1)).T
    gain, most = np.median(alone / shared), np.median(alone / apart)
    return f"{np.median(alone):.2f} and {np.median(shared):.2f} s ({gain:.2f} times; on a sheet each, {most:.2f} times)"


def command_seconds(*args: str) -> float:
    command = [sys.executable, "-m", "shaperecall", *args]
    return median_seconds(lambda: subprocess.run(command, check=True, capture_output=True), runs=3)


def scaling(task: str, memory: ShapeMemory, paths: list[Path]) -> str:
    """One run each, which includes the start of any processes."""
    seconds = (timed(partial(list, batch.run(task, memory, paths, jobs=jobs)), time.perf_counter)[1] for jobs in (1, 2))
    one, two = (len(paths) / each for each in seconds)
    return f"{one:,.0f} and {two:,.0f} pictures a second ({two / one:.2f} times)"
