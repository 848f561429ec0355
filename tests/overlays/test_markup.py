"""A marked-up PDF has real annotations, in the right places, that another renderer draws."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from pypdf import PdfReader, PdfWriter, annotations
from pypdf.generic import RectangleObject

from shaperecall.overlays.colours import DEFECTS, FAULT, label_colours
from shaperecall.overlays.pdf import is_marked_up, marked_up

LABELS = ["valve", ") /JS (app.alert\\(1\\)) 歯車"]
MEMORY = SimpleNamespace(examples_=[SimpleNamespace(label=label) for label in LABELS])


def row(label, x, status="found", **more):
    return {"label": label, "status": status, "score": 0.9, "x0": x, "y0": 40, "x1": x + 50, "y1": 70} | more


@pytest.fixture
def plans(tmp_path):
    """Three pages: plain with a note of the user's, turned and cropped, and plain."""
    Image.new("L", (400, 300), 255).save(tmp_path / "page.pdf", resolution=72)
    writer = PdfWriter()
    for _ in range(3):
        writer.append(tmp_path / "page.pdf")
    writer.add_annotation(0, annotations.Text(rect=(0, 0, 1, 1), text="mine"))
    writer.pages[1].rotate(90).cropbox = RectangleObject((30, 20, 380, 290))
    writer.write(tmp_path / "plans.pdf")
    return tmp_path / "plans.pdf"


def box_of(copy, page, colour):
    with closing(pypdfium2.PdfDocument(copy)) as document:
        pixels = document[page].render(scale=2, rev_byteorder=True).to_numpy()[..., :3].astype(int)
    y, x = np.nonzero(abs(pixels - colour).max(axis=2) < 12)
    return x.min(), y.min(), x.max(), y.max()


@pytest.mark.parametrize("page", [1, 2])
def test_each_hit_is_ringed_in_its_labels_colour(plans, page):
    before = plans.read_bytes()
    copy = marked_up(plans, {page: (144, [row(LABELS[0], 20), row(LABELS[1], 200)])}, MEMORY)
    for x, colour in zip((20, 200), label_colours(MEMORY).values(), strict=True):
        np.testing.assert_allclose(box_of(copy, page - 1, colour), (x - 2, 38, x + 52, 72), atol=1)
    assert plans.read_bytes() == before


def test_labels_stay_text_and_a_second_run_replaces_only_its_own_marks(plans, tmp_path):
    copy = tmp_path / "copy.pdf"
    copy.write_bytes(marked_up(plans, {1: (144, [row("valve", 100)])}, MEMORY))
    rows = [row(LABELS[1], 20, decided="added", score=None), row("valve", 200, "near")]
    copy.write_bytes(marked_up(copy, {1: (144, rows)}, MEMORY))
    mine, added, near = (note.get_object() for note in PdfReader(copy, strict=True).pages[0].annotations)
    assert mine["/Contents"] == "mine"
    assert (added["/Subj"], added["/Contents"], added["/BS"]["/S"]) == (LABELS[1], f"{LABELS[1]}; added by hand", "/S")
    assert (near["/Subtype"], near["/Subj"], near["/BS"]["/S"]) == ("/Square", "valve (near miss)", "/D")
    assert "/JS" not in added


def test_a_failed_part_and_its_defects_are_marked(plans):
    defect = {"kind": "missing", "area": 30, "box": (100, 100, 110, 110)}
    copy = marked_up(plans, {3: (144, [row("valve", 20, "fail", defects=[defect])])}, MEMORY)
    np.testing.assert_allclose(box_of(copy, 2, FAULT), (18, 38, 72, 72), atol=1)
    np.testing.assert_allclose(box_of(copy, 2, DEFECTS["missing"]), (98, 98, 112, 112), atol=1)


def test_a_copy_that_was_edited_is_no_longer_ours_to_replace(plans, tmp_path):
    copy = tmp_path / "copy.pdf"
    copy.write_bytes(marked_up(plans, {1: (144, [row("valve", 20)])}, MEMORY))
    edited = PdfWriter(copy, incremental=True)
    edited.add_annotation(0, annotations.Text(rect=(0, 0, 1, 1), text="check this"))
    edited.write(tmp_path / "edited.pdf")
    assert [is_marked_up(path) for path in (plans, copy, tmp_path / "edited.pdf")] == [False, True, False]


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
def test_a_pdf_that_opens_without_its_owners_password_is_marked(plans, algorithm):
    writer = PdfWriter(clone_from=plans)
    writer.encrypt("", "owner", algorithm=algorithm)
    writer.write(plans)
    copy = marked_up(plans, {1: (144, [row("valve", 20)])}, MEMORY)
    np.testing.assert_allclose(box_of(copy, 0, label_colours(MEMORY)["valve"]), (18, 38, 72, 72), atol=1)
