import io
import os
import sqlite3
import time
from contextlib import closing
from itertools import count, islice
from pathlib import Path

import pandas as pd
import pytest

from shaperecall import ShapeMemory, ShapeRecallError, batch
from shaperecall.batch import pages, pools
from shaperecall.batch.tables import writer
from shaperecall.batch.worker import Worker


def named(answers):
    return [(answer.name, *(shape["label"] for shape in answer.shapes)) for answer in answers]


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that batches work on."""
    names, real = [], pages.open_pages
    monkeypatch.setattr(pages, "open_pages", lambda path: names.append(path.name) or real(path))
    return names


def test_files_folders_globs_and_pages_come_in_order(memory, photo):
    for name, label in {"z.png": "key", "in/b.png": "key", "in/a/c.png": "bracket", "g1.png": "wingnut"}.items():
        photo(name, label)
    photo(None, "key").save("two.tif", save_all=True, append_images=[photo(None, "bracket")])
    assert named(batch.run("recognize", memory, ["z.png", "in", "g?.png", "two.tif"], jobs=3)) == [
        ("z.png", "key"),
        (str(Path("in/a/c.png")), "bracket"),
        (str(Path("in/b.png")), "key"),
        ("g1.png", "wingnut"),
        ("two.tif page 1", "key"),
        ("two.tif page 2", "bracket"),
    ]


@pytest.mark.parametrize("name", ["a.gif", "a.tif", "a.pdf"])
def test_a_file_is_opened_once_a_thread_and_not_once_a_page(memory, photo, decoded, name):
    labels = ["key", "bracket", "wingnut"] * 4
    first, *rest = (photo(None, label) for label in labels)
    first.save(name, save_all=True, append_images=rest)
    assert [label for _, label in named(batch.run("recognize", memory, [name] * 2, jobs=1))] == labels * 2
    assert decoded == [name] * 2
    decoded.clear()
    assert [label for _, label in named(batch.run("recognize", memory, name, jobs=2))] == labels
    assert len(decoded) <= 2


def test_a_pattern_yields_each_file_once(photo):
    for name in ("in/a.png", "in/more/b.png"):
        photo(name, "key")
    assert list(batch.picture_files("in/**")) == [Path("in/a.png"), Path("in/more/b.png")]


@pytest.mark.parametrize("pattern", ["in", "in/**", "in/**/*", "in/**/*.png", "in/**/**/?.png", "{}/in/**/*.png"])
def test_loops_of_links_give_each_picture_once(photo, pattern):
    for name in ("in/a.png", "in/more/b.png", "elsewhere/c.png"):
        photo(name, "key")
    for link, target in {
        "in/loop": ".",
        "in/more/up": "..",
        "in/other": "../elsewhere",
        "elsewhere/back": "../in",
    }.items():
        Path(link).symlink_to(target)
    assert [path.name for path in batch.picture_files(pattern.format(Path.cwd()))] == ["a.png", "b.png", "c.png"]


def test_folders_as_people_keep_them(photo, caplog):
    pictures = [".hidden.png", "UPPER.PNG", "[old] é x.png", "no-extension", "really-png.jpg", "wrong.txt"]
    for name in [*pictures, ".cache/thumb.png"]:
        photo(f"[in]/{name}", "key")
    for name in (".DS_Store", "Thumbs.db", "._UPPER.PNG", "notes.txt", "scan.pdf"):
        Path("[in]", name).write_text("not a picture")
    Path("[in]/loop").symlink_to(".")
    assert [path.name for path in batch.picture_files("[in]")] == sorted([*pictures, "scan.pdf"])
    assert caplog.messages == ["[in]: passed over .cache, notes.txt"]


def test_each_bad_input_is_answered_and_the_rest_go_on(memory, photo):
    photo("good.png", "key")
    Path("cut.png").write_bytes(Path("good.png").read_bytes()[:200])
    Path("empty.png").touch()
    Path("folder").mkdir()
    causes = {"cut.png": "truncated", "empty.png": "empty", "gone.png": "No such", "folder": "no pic", "*.x": "pattern"}
    *bad, good = batch.run("find", memory, [*causes, "good.png"])
    assert [(answer.file, answer.status) for answer in bad] == [(name, "error") for name in causes]
    assert all(causes[answer.file] in answer.note for answer in bad)
    assert good.status == "found"


def test_an_unforeseen_error_stops_only_its_picture(memory, photo, monkeypatch):
    photo("a.png", "key")
    monkeypatch.setattr(ShapeMemory, "find", lambda *_, **__: 1 / 0)
    notes = [answer.note for answer in batch.run("find", memory, ["a.png"] * 2)]
    assert notes == ["ZeroDivisionError: division by zero"] * 2


@pytest.mark.parametrize("output", [None, "out"])
def test_an_endless_input_is_read_only_a_little_ahead(memory, photo, output):
    photo("a.png", "key")
    taken = count()
    endless = ("a.png" for _ in iter(lambda: next(taken), 1000))
    with closing(batch.run("recognize", memory, endless, jobs=2, output=output)) as answers:
        assert len(list(islice(answers, 5))) == 5
    assert next(taken) < 30


def test_threads_change_nothing_and_rows_go_into_pandas(memory, photo):
    for n in range(6):
        photo(f"in/{n}.png", *("key", "bracket")[: n % 3], angle=50 * n)
    one, four = (list(batch.run("inspect", memory, "in", jobs=jobs)) for jobs in (1, 4))
    assert one == four
    frame = pd.DataFrame(batch.rows(one))
    assert frame.label.value_counts().to_dict() == {"key": 4, "bracket": 2}
    assert frame.file.nunique() == 6


def test_a_long_batch_gains_a_process_and_survives_its_death(memory, photo, monkeypatch):
    for n, label in enumerate(("key", "bracket", "wingnut")):
        photo(f"{n}.png", label)
    expected = list(batch.run("recognize", memory, "?.png"))
    remote, real = [], Worker.__call__
    monkeypatch.setattr(Worker, "__call__", lambda worker, pages: (real(worker, pages), remote.append(worker))[0])
    monkeypatch.setattr(pools, "_PAGES_A_PROCESS", 1)
    with closing(batch.run("recognize", memory, (f"{n % 3}.png" for n in count()), jobs=2)) as answers:
        checked = (answer == expected[n % 3] for n, answer in enumerate(answers))
        for _ in range(3000):
            assert next(checked)
            if len(remote) > 2:
                break
            time.sleep(0.03)  # leave the cores to the process while it starts
        remote[0].kill()
        assert all(islice(checked, 100))


def test_a_journal_resumes_and_notices_what_changed(memory, model, photo, decoded):
    for n in range(4):
        photo(f"in/{n}.png", "key", angle=40 * n)
    with closing(batch.run("find", memory, "in", journal="j")) as stopped:
        first = list(islice(stopped, 3))
    photo("in/1.png", "bracket")
    decoded.clear()
    resumed = list(batch.run("find", model, "in", journal="j", jobs=1))
    assert decoded == ["1.png", "3.png"]
    assert resumed[0] == first[0]
    assert resumed == list(batch.run("find", memory, "in"))

    other = ShapeMemory().fit([photo(None, "key")], ["other"])
    assert named(batch.run("find", other, "in", journal="j"))[0][1:] == ("other",)


def test_no_other_file_is_taken_for_a_journal(memory, photo):
    photo("a.png", "key")
    with closing(sqlite3.connect("own.db")) as database:
        database.execute("CREATE TABLE own (x)")
    for path in map(Path, ("a.png", "own.db")):
        before = path.read_bytes()
        with pytest.raises(ShapeRecallError, match="journal"):
            list(batch.run("find", memory, "a.png", journal=path))
        assert path.read_bytes() == before


def test_same_named_inputs_keep_their_own_outputs_across_runs(memory, photo):
    for name in ("monday/a.png", "monday/a.jpg", "tuesday/a.png"):
        photo(name, "key")
    outputs = [answer.output for day in ("monday", "tuesday") for answer in batch.run("find", memory, day, output="o")]
    assert sorted(map(str, Path("o").iterdir())) == sorted(outputs)
    assert len(outputs) == 3


def test_outputs_beside_the_inputs_are_never_inputs(memory, photo):
    photo("in/a.png", "key")
    before = Path("in/a.png").read_bytes()
    (first,), (second,) = (list(batch.run("repair", memory, "in", output="in")) for _ in range(2))
    assert first == second
    assert Path("in/a.png").read_bytes() == before
    with pytest.raises(ShapeRecallError, match="could overwrite"):
        batch.run("repair", memory, ["in/a.png", first.output], output="in")


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [("seek", {}, "task"), ("find", {"jobs": 0}, "jobs"), ("find", {"expect": 2}, "expect")],
)
def test_bad_requests_are_refused_before_any_work(memory, task, options, cause):
    with pytest.raises(ShapeRecallError, match=cause):
        batch.run(task, memory, "a.png", **options)


def test_names_stay_text_in_csv_and_in_the_terminal():
    answer = batch.Answer("=cmd()\x1b[2J\r.png", status="found", shapes=[{"status": "found", "label": "@x", "x": -1.5}])
    csv, table = io.StringIO(), io.StringIO()
    writer("csv", csv)(answer)
    writer("table", table)(answer)
    row = pd.read_csv(io.StringIO(csv.getvalue())).iloc[0]
    assert (row.file, row.label, row.x) == ("'" + answer.file, "'@x", -1.5)
    assert table.getvalue().endswith("=cmd()\\x1b[2J\\r.png\n")


def test_labels_come_from_names_and_subfolders(photo, caplog):
    for name in ("in/key.png", "in/key.ignore.png", "in/cafe\u0301/1.png", "in/cafe\u0301/more/2.png"):
        photo(name, "key")
    Path("in/empty").mkdir()
    found = batch.labelled("in")
    assert found.labels == ["café", "café", "key"]
    assert [mask is not None for mask in found.ignore] == [False, False, True]
    assert f"in{os.sep}empty: no pictures" in caplog.text
    assert "files' names" not in caplog.text
    assert batch.labelled("in/**/?.png").labels == ["1", "2"]
    assert "files' names" in caplog.text
    Path("in/key.png").unlink()
    with pytest.raises(ShapeRecallError, match="don't-care mask"):
        batch.labelled("in")
