"""From a PDF to a table of counts and a marked-up copy."""

import csv
from pathlib import Path

import pypdf
import pytest

from shaperecall import ShapeRecallError, batch
from shaperecall.batch.pages import PageRange

DPI = 144


@pytest.fixture
def plans(photo):
    """Three pages, each 64 points high: a key and a bracket, nothing, and two keys."""
    first, *rest = photo(None, "key", "bracket"), photo(None), photo(None, "key", "key")
    first.save("plans.pdf", save_all=True, append_images=rest, resolution=DPI, quality=95)
    return "plans.pdf"


def table(path):
    return list(csv.reader(Path(path).read_text("utf-8").splitlines()))


def subjects(path):
    return [
        sorted(note.get_object()["/Subj"] for note in page.annotations or ()) for page in pypdf.PdfReader(path).pages
    ]


@pytest.mark.parametrize(
    ("pages", "meant"),
    [
        (None, [1, 2, 3, 4]),
        (2, [2]),
        ("3-", [3, 4]),
        (" 4, 1 - 2,2", [1, 2, 4]),
        (range(2, 4), [2, 3]),
        ("1\N{EN DASH}2", [1, 2]),
    ],
)
def test_page_ranges(pages, meant):
    assert PageRange.of(pages).within(4) == meant


@pytest.mark.parametrize("pages", ["", "0", "3-2", "-1", "1,,2", "a", [], [1.5], "9" * 5000])
def test_bad_page_ranges_are_refused(pages):
    with pytest.raises(ShapeRecallError, match="counted from 1"):
        PageRange.of(pages)


@pytest.mark.parametrize("dpi", [DPI, 1.5 * DPI])
def test_places_on_the_page_do_not_depend_on_the_resolution(memory, plans, dpi):
    (answer,) = batch.run("find", memory, plans, pages=1, dpi=dpi)
    rows = sorted(answer.rows, key=lambda row: row["x"])
    assert [(row["label"], row["dpi"]) for row in rows] == [("key", dpi), ("bracket", dpi)]
    for row, x in zip(rows, (64.5, 192.5), strict=True):
        assert (row["page_x"], row["page_y"]) == pytest.approx((x / 2, 64 - 64.5 / 2), abs=0.3)
        assert row["page_x0"] < row["page_x"] < row["page_x1"]
        assert row["page_y0"] < row["page_y"] < row["page_y1"]


def test_a_region_on_paper_is_the_same_at_any_resolution(cli, model, plans):
    for dpi in (DPI, 1.5 * DPI):
        options = "--pages", 1, "--dpi", dpi, "--region", 64, 0, 128, 64, "--region-unit", "pt", "--format", "jsonl"
        assert [row["label"] for row in cli("find", model, plans, *options).rows] == ["bracket"]


def test_counts_and_a_marked_up_copy(cli, model, plans):
    before = Path(plans).read_bytes()
    Path("cut.pdf").write_bytes(before[:500])
    for _ in range(2):
        ran = cli("find", model, plans, "cut.pdf", "--counts", "counts.csv", "--overlay", ".", "--format", "jsonl")
    assert ran.status == 2
    assert table("counts.csv") == [
        ["file", "page", "total", "bracket", "key", "wingnut", "note"],
        [plans, "1", "2", "1", "1", "0", ""],
        [plans, "2", "0", "0", "0", "0", ""],
        [plans, "3", "2", "0", "2", "0", ""],
        ["cut.pdf", "1", "", "", "", "", "this PDF is truncated or damaged"],
        ["total", "", "4", "1", "3", "0", "leaves out the rows with an error (1)"],
    ]
    (copy,) = {row["output"] for row in ran.rows if row["file"] == plans}
    assert subjects(copy) == [["bracket", "key"], [], ["key", "key"]]
    assert Path(plans).read_bytes() == before
    assert {answer.file for answer in batch.run("find", model, "plans*.pdf", pages=2, output=".")} == {plans}


def test_a_copy_that_someone_edited_is_kept(memory, plans):
    (answer,) = batch.run("find", memory, plans, pages=1, output="out")
    pypdf.PdfWriter(clone_from=answer.output).write("edited.pdf")
    edited = Path("edited.pdf").replace(answer.output).read_bytes()
    again, failure = batch.run("find", memory, plans, pages=1, output="out")
    assert (again.status, again.output, failure.status) == ("found", None, "error")
    assert "edited" in failure.note
    assert Path(answer.output).read_bytes() == edited


def test_a_resumed_run_marks_up_every_page(memory, plans):
    stopped = batch.run("find", memory, plans, output="out", journal="j")
    next(stopped)
    stopped.close()
    *_, last = batch.run("find", memory, plans, output="out", journal="j")
    assert subjects(last.output) == [["bracket", "key"], [], ["key", "key"]]


def test_a_page_that_is_not_there_or_too_large_is_named_and_the_rest_go_on(cli, model, plans, photo):
    rows = cli("find", model, plans, "--pages", "2,7", "--format", "jsonl").rows
    assert [(row["page"], row["status"]) for row in rows] == [(2, "none"), (1, "error")]
    assert rows[1]["note"] == "it has 3 pages, so there is no page 7"
    photo("a.png", "key")
    large, picture = cli("find", model, plans, "a.png", "--pages", 1, "--dpi", 1e5, "--format", "jsonl").rows
    assert "limit" in large["note"]
    assert picture["status"] == "found"
