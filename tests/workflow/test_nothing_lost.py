"""Results, reports and models survive mistakes, signals, pipes and each other."""

import errno
import io
import json
import os
import re
import signal
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
import pytest

import shaperecall as sr
from shaperecall import batch, teaching
from shaperecall.batch import journal
from shaperecall.cli import lessons, main
from shaperecall.evaluate import robustness


def test_lessons_given_at_once_are_all_kept(taught, monkeypatch):
    real = sr.ShapeMemory.save
    monkeypatch.setattr(sr.ShapeMemory, "save", lambda *args: time.sleep(0.1) or real(*args))
    files = sorted(map(str, Path(taught).iterdir()))
    with ThreadPoolExecutor(len(files)) as pool:
        list(pool.map(lambda file: lessons.learn([file], output=Path("m"), add=True), files))
    assert sr.load("m").classes_.tolist() == ["bracket", "key", "wingnut"]


def test_an_edit_that_fails_changes_nothing(model):
    Path("m").write_bytes(model.read_bytes())
    with pytest.raises(sr.ShapeRecallError, match="cannot forget"), teaching.editing("m") as memory:
        memory.forget("key").forget("unknown")
    assert Path("m").read_bytes() == model.read_bytes()


def test_a_run_that_answers_nothing_replaces_nothing(cli, model, taught):
    outputs = "-o", "out.csv", "--report", "r.html"
    cli("find", model, taught, *outputs)
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    ran = cli("find", model, "mistyped/", *outputs)
    assert ran.status == 2
    assert "mistyped" in ran.err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before

    cli("find", model, "mistyped/", taught, *outputs)
    assert pd.read_csv("out.csv").status.tolist() == ["error", "found", "found", "found"]


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_private_outputs_stay_private(cli, model, taught):
    command = "find", model, f"{taught}/key.png", "-o", "out/r.csv", "--report", "out/r.html", "--overlay", "out"
    cli(*command)
    for path in Path("out").iterdir():
        path.chmod(0o600)
    assert cli(*command).status == 0
    assert [path.stat().st_mode & 0o777 for path in Path("out").iterdir()] == [0o600] * 3


@contextmanager
def stdout_to(monkeypatch, stream):
    with stream, monkeypatch.context() as patched:
        patched.setattr(sys, "stdout", stream)
        with pytest.raises(SystemExit) as ended:
            yield ended


def test_a_closed_pipe_does_not_cost_the_report(model, monkeypatch):
    monkeypatch.setattr(robustness, "LEVELS", (0.0,))
    monkeypatch.setattr(robustness, "KINDS", {"cut": "cut"})
    reader, pipe = os.pipe()
    os.close(reader)
    with stdout_to(monkeypatch, os.fdopen(pipe, "w", buffering=1)) as ended:
        main(["evaluate", str(model), "--report", "r.html"])
    assert ended.value.code == 141
    assert "named rightly" in Path("r.html").read_text("utf-8")


def test_a_closed_pipe_is_quiet_on_windows(model, taught, monkeypatch, capsys):
    class Closed(io.TextIOWrapper):
        def write(self, text):
            monkeypatch.setattr(sys, "platform", "win32")
            raise OSError(errno.EINVAL, "Invalid argument")

    with stdout_to(monkeypatch, Closed(Path("pipe").open("wb"))) as ended:
        main(["find", str(model), taught])
    assert ended.value.code == 141
    assert "error" not in capsys.readouterr().err


def test_sigterm_winds_up_as_ctrl_c_does(cli, model, taught, monkeypatch):
    real = batch.run

    def run(*args, **options):
        with closing(real(*args, **options)) as answers:
            yield next(answers)
            signal.raise_signal(signal.SIGTERM)
            yield from answers

    monkeypatch.setattr(batch, "run", run)
    ran = cli("find", model, taught, "-o", "out.json", "--report", "r.html")
    assert ran.status == 143
    assert [row["label"] for row in json.loads(Path("out.json").read_text())] == ["bracket"]
    assert "stopped early" in Path("r.html").read_text("utf-8")
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_json_file_is_json_and_may_be_written_again(cli, model, memory, taught):
    for _ in range(2):
        assert cli("find", model, taught, "-o", "out.json").status == 0
    assert json.loads(Path("out.json").read_text()) == list(batch.rows(batch.run("find", memory, taught)))


def test_csv_shows_its_rows_on_a_terminal(model, taught, monkeypatch):
    class Terminal(io.StringIO):
        isatty = staticmethod(lambda: True)
        close = io.StringIO.flush

    screen = Terminal()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "2000")
    monkeypatch.setattr(sys, "stderr", screen)
    with stdout_to(monkeypatch, screen):
        main(["find", str(model), taught, "--format", "csv"])
    assert re.findall(r"png,1,found,(\w+)", screen.getvalue()) == ["bracket", "key", "wingnut"]


def test_csv_in_a_pipe_is_utf8_under_any_code_page(model, photo, monkeypatch):
    photo("ключ.png", "key")
    with stdout_to(monkeypatch, Path("piped.csv").open("w", encoding="cp1252")):
        main(["find", str(model), "ключ.png", "--format", "csv"])
    assert pd.read_csv("piped.csv").file.tolist() == ["ключ.png"]


@pytest.mark.parametrize("labels", [["007", "12"], ["NA", "null"]])
def test_the_manuals_pandas_calls_keep_labels_as_text(cli, photo, labels):
    sr.ShapeMemory().fit([photo("a.png", "key"), photo("b.png", "bracket")], labels).save("m")
    manual = (Path(__file__).parents[2] / "docs" / "batches.md").read_text("utf-8")
    calls = re.findall(r'pd\.read_\w+\("(hits\.\w+)"(.*)\)', manual)
    assert len(calls) == 2
    for name, options in calls:
        cli("find", "m", "a.png", "b.png", "-o", name)
        hits = eval(f"pd.read_{'csv' if name.endswith('csv') else 'json'}(name{options})")
        assert hits.label.tolist() == labels
        assert hits.score.dtype == float


def test_a_journal_in_use_says_so(memory, taught):
    with closing(batch.run("find", memory, taught, journal="j")) as first:
        next(first)
        with pytest.raises(sr.ShapeRecallError, match="another run is using it"):
            next(batch.run("find", memory, taught, journal="j"))


def test_a_journal_on_a_full_disk_says_so(memory, taught, monkeypatch):
    def connect(*args, real=sqlite3.connect, **options):
        database = real(*args, **options)
        database.execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(journal.sqlite3, "connect", connect)
    with pytest.raises(sr.ShapeRecallError, match="the disk is full"):
        list(batch.run("find", memory, taught, journal="j"))
