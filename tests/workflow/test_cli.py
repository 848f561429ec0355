import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import shaperecall as sr
from shaperecall import batch, samples
from shaperecall.batch import pages
from shaperecall.cli.terminal import guarded


def test_command_line_and_python_give_identical_results(cli, taught, photo):
    photo("scene.png", "key", "bracket", bitten=True)
    photo("one.png", "wingnut", bitten=True)
    assert cli("learn", taught, "-o", "m.shapes").status == 0
    paths = sorted(Path(taught).iterdir())
    memory = sr.ShapeMemory().fit(paths, [path.stem for path in paths])

    def same(rows, matches):
        got = [(r["label"], r["score"], r["x"], r["y"], r["angle"], r["scale"], r["x1"]) for r in rows]
        return got == [(m.label, m.score, m.pose.x, m.pose.y, m.pose.angle, m.pose.scale, m.box[2]) for m in matches]

    def rows(task, picture):
        return cli(task, "m.shapes", picture, "--format", "jsonl").rows

    assert same(rows("recognize", "one.png"), [memory.recognize("one.png")])
    assert len(memory.find("scene.png")) == 2
    assert same(rows("find", "scene.png"), memory.find("scene.png"))
    inspected = rows("inspect", "scene.png")
    defects = [[(d.kind, d.x, d.y, d.area) for d in part.defects] for part in memory.inspect("scene.png")]
    assert [[(d["kind"], d["x"], d["y"], d["area"]) for d in row["defects"]] for row in inspected] == defects
    assert inspected == list(batch.rows(batch.run("inspect", memory, "scene.png")))
    (repaired,) = rows("repair", "one.png")
    assert np.array_equal(np.asarray(Image.open(repaired["output"])) == 0, memory.repair("one.png").image)


@pytest.mark.parametrize(
    ("parts", "drawn", "options", "status", "said"),
    [
        (("key", "bracket"), {}, ["--expect", 2], 0, "pass"),
        (("key", "bracket"), {"bitten": True}, [], 1, "missing"),
        (("key",), {}, ["--expect", 2], 1, "expected: 2, found: 1"),
        (("wingnut",), {"x": 25}, [], 1, "partly outside"),
        ((), {}, [], 1, "no taught part"),
        (("key",), {"bitten": True}, ["gone.png"], 2, "gone.png"),
    ],
)
def test_inspect_exit_status(cli, model, photo, parts, drawn, options, status, said):
    photo("a.png", *parts, **drawn)
    ran = cli("inspect", model, "a.png", *options)
    assert ran.status == status
    assert said in ran.out


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ([], {"key", "bracket"}),
        (["--region", 128, 0, 256, 128], {"bracket"}),
        (["--angle-range", -20, 40], {"key", "bracket"}),
        (["--angle-range", 100, 120], {None}),
        (["--scale-range", 3, 4], {None}),
    ],
)
def test_search_options(cli, model, photo, options, labels):
    photo("a.png", "key", "bracket")
    assert {row["label"] for row in cli("find", model, "a.png", "--format", "jsonl", *options).rows} == labels


def test_learn_from_a_crop_and_add_with_a_mask(cli, photo):
    photo("tray.png", "key", "bracket")
    mask = np.zeros((128, 256), np.uint8)
    mask[:20, 128:148] = 255
    Image.fromarray(mask).save("mask.png")
    assert cli("learn", "tray.png", "--crop", 0, 0, 128, 128, "--label", "key", "-o", "m").status == 0
    add = "--crop", 128, 0, 256, 128, "--label", "bracket", "--ignore", "mask.png", "--add"
    assert cli("learn", "tray.png", *add, "-o", "m").status == 0
    memory = sr.load("m")
    assert sorted(match.label for match in memory.find("tray.png")) == ["bracket", "key"]
    assert np.array_equal(memory.examples_[1].ignore, mask[:, 128:] > 0)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("learn taught -o m", "--add"),
        ("learn taught -o m --add --replace", "not both"),
        ("learn taught -o m --add --method elastic", "not the elastic method"),
        ("learn taught blank.png -o m --replace", "blank.png"),
        ("learn taught gone.png -o m --add", "gone.png"),
        ("learn blank.png --crop 0 0 50 50 -o m --add", "blank.png"),
        ("learn blank.png --crop 0 0 500 50 -o m --add", "128 x 128"),
        ("learn taught -o m --replace --rotation", "rotation"),
        ("learn taught -o blank.png --replace", "no shaperecall model"),
        ("find blank.png taught", "not a shaperecall model"),
        ("find m taught --min-score 7", "min_score"),
        ("find m taught -o m", "no shaperecall results"),
        ("find m taught --report blank.png", "no shaperecall report"),
        ("find m taught --report same --results same", "same"),
        ("find m taught -o old.csv --scheduler nonsense://127.0.0.1", "no Dask scheduler"),
        ("find m taught --overlay blank.png", "blank.png"),
        ("evaluate m --report m", "no shaperecall report"),
        ("show m -o blank.png", "no shaperecall picture"),
        ("demo -o blank.png", "no shaperecall picture"),
    ],
)
def test_mistakes_get_one_line_and_lose_nothing(cli, model, taught, photo, command, cause):
    photo("blank.png")
    Path("m").write_bytes(model.read_bytes())
    Path("old.csv").write_text("file,page,status,label\na.png,1,found,key\n")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    ran = cli(*command.split())
    (line,) = [line for line in ran.err.splitlines() if not line.startswith(("Compiling", "note: "))]
    assert ran.status == 2
    assert line.startswith("error: ")
    assert cause in line
    after = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.suffix != ".lock"}
    assert after == before


@pytest.mark.parametrize("method", ["elastic", "arcs", "creep"])
def test_other_methods_learn_show_and_recognize_but_do_not_find(cli, letters, method):
    assert cli("learn", letters, "-o", "m", "--method", method).status == 0
    rows = cli("recognize", "m", letters, "--format", "jsonl").rows
    assert [row["label"] for row in rows] == sr.load("m").predict([row["file"] for row in rows]).tolist()
    Image.new("L", (64, 64), 255).save("blank.png")
    assert cli("recognize", "m", "blank.png", "--format", "jsonl").rows[0]["status"] == "none"
    assert "3 labels" in cli("show", "m").out
    assert "cannot find" in cli("find", "m", letters).err


def test_an_elastic_memory_says_none_and_names_the_nearest_examples(cli, letters, photo):
    cli("learn", letters, "-o", "m", "--method", "elastic")
    photo("gear.png", "gear")
    known, other = cli(
        "recognize", "m", f"{letters}/T/0.png", "gear.png", "--format", "jsonl", "--report", "r.html"
    ).rows
    assert (known["status"], known["label"], known["nearest"][0]["example"]) == ("found", "T", 6)
    assert (other["status"], other["label"], len(other["nearest"])) == ("none", None, 3)
    assert other["note"].startswith(f"closest: {other['nearest'][0]['label']} at a distance of")
    assert f"T {known['distance']:.2f}" in Path("r.html").read_text("utf-8")
    assert cli("recognize", "m", "gear.png", "--format", "jsonl", "--max-distance", 9).rows[0]["status"] == "found"


def test_learn_advises_the_elastic_method_only_where_members_differ(cli, photo):
    for n, (varied, same) in enumerate(zip(("key", "gear", "bolt"), ["key"] * 3, strict=True)):
        photo(f"varied/part/{n}.png", varied)
        photo(f"same/part/{n}.png", same, angle=70 * n)
    assert "--method elastic" in cli("learn", "varied", "-o", "a").err
    assert "elastic" not in cli("learn", "same", "-o", "b").err


def test_show_keeps_labels_as_text_and_may_replace_its_own_picture(cli, photo):
    sr.ShapeMemory().fit([photo(None, "nut")], ["[red]nut[/red]"]).save("m")
    for _ in range(2):
        ran = cli("show", "m")
        assert ran.status == 0
    assert "[red]nut[/red]" in ran.out
    assert "6-fold" in ran.out
    assert np.asarray(Image.open("m.png")).std() > 20


def test_ctrl_c_keeps_what_was_done_and_the_same_command_resumes(cli, model, photo, monkeypatch):
    for n in range(5):
        photo(f"in/{n}.png", "key", angle=30 * n)
    worked, real, stop = [], pages.open_pages, {"3.png"}

    def open_pages(path):
        if path.name in stop:
            raise KeyboardInterrupt
        worked.append(path.name)
        return real(path)

    monkeypatch.setattr(pages, "open_pages", open_pages)
    command = "find", model, "in", "-o", "out.csv", "--report", "r.html", "--jobs", 1
    assert cli(*command).status == 130
    assert len(pd.read_csv("out.csv")) == 3
    assert "stopped early" in Path("r.html").read_text("utf-8")

    worked.clear()
    stop.clear()
    assert cli(*command).status == 0
    assert worked == ["3.png", "4.png"]
    assert [Path(file).name for file in pd.read_csv("out.csv").file] == [f"{n}.png" for n in range(5)]
    assert "Pictures: 5" in Path("r.html").read_text("utf-8")
    assert sorted(path.name for path in Path().iterdir()) == ["in", "out.csv", "r.html"]


def test_progress_goes_to_a_terminal_and_not_into_the_results(cli, model, taught, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    ran = cli("recognize", model, taught, "--format", "jsonl")
    assert len(ran.rows) == 3
    assert "3/3" in ran.err


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ([], (None, [])),
        (["new.shapes", "a.pdf"], (Path("new.shapes"), ["a.pdf"])),
        (["m"], (Path("m"), [])),
        (["a.pdf"], (None, ["a.pdf"])),
    ],
)
def test_open_tells_a_model_from_pictures(cli, model, monkeypatch, args, expected):
    Path("m").write_bytes(model.read_bytes())
    calls = []
    monkeypatch.setattr("shaperecall.workbench.serve", lambda *args, **options: calls.append((args, options)))
    assert cli("open", *args, "--no-browser").status == 0
    assert calls == [(expected, {"port": 0, "browser": False})]


def test_demo(cli):
    ran = cli("demo")
    assert ran.status == 0
    said = {cells[0]: cells[2] for line in ran.out.splitlines() if len(cells := re.split("  +", line.strip())) > 2}
    assert all(said[label] == label for label in samples.parts())
    assert "found 12 of 12 on a tray, with 0 false hits" in ran.out
    assert "found 8 of 8 in a colour scene, with 0 false hits" in ran.out
    assert Image.open("demo.png").width > 1000


def test_a_compile_is_announced_once(capsys):
    guarded(lambda: [numba.njit(lambda: 1)() for _ in range(2)])()
    assert capsys.readouterr().err.count("Compiling") == 1


def imported_by(*args, **streams):
    """Run a command in a new process, and give its status, what it said and the packages it imported."""
    script = (
        "import atexit, json, runpy, sys; "
        "atexit.register(lambda: print(json.dumps(list(sys.modules)), file=sys.stderr)); "
        "runpy.run_module('shaperecall', run_name='__main__')"
    )
    ran = subprocess.run([sys.executable, "-c", script, *args], stderr=subprocess.PIPE, text=True, **streams)
    *said, modules = ran.stderr.splitlines()
    return ran.returncode, said, set(json.loads(modules))


def test_help_imports_nothing_heavy(cli):
    status, _, modules = imported_by("--help", stdout=subprocess.DEVNULL)
    assert status == 0
    assert not modules & {"numpy", "numba", "rich.console"}
    assert cli("--version").out.startswith("shaperecall ")


def test_a_closed_pipe_is_quiet_and_recognize_imports_little(cli, model, taught):
    cli("recognize", model, taught)  # so that all is compiled
    reader, pipe = os.pipe()
    os.close(reader)
    status, said, modules = imported_by("recognize", model, taught, stdout=pipe)
    os.close(pipe)
    assert (status, said) == (141, [])
    assert not modules & {"sklearn", "scipy.ndimage", "scipy.spatial", "jinja2", "distributed", "pandas"}
