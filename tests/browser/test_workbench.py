"""The workbench, worked with mouse and keyboard from an empty start to the exports."""

import csv
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

import shaperecall as sr
from shaperecall import samples, synthetic
from shaperecall.cli import main
from shaperecall.workbench import running

SIZE = 400, 600
SYMBOLS = samples.symbols(90)
VALVES = [(80, 80, 0), (240, 90, 90), (400, 80, 200), (520, 300, 30)]
LAMPS = [(100, 290, 0), (300, 300, 45)]
NAME = "<img src=x onerror=alert(1)>=1+1"


def placed(shape, spots):
    return sum(synthetic.place(shape, sr.Pose(*spot), SIZE) for spot in spots)


def drawing(valves=VALVES, lamps=LAMPS):
    cover = placed(SYMBOLS["valve"], valves) + placed(SYMBOLS["lamp"], lamps)
    return Image.fromarray(np.rint(255 - 255 * cover).astype(np.uint8))


def about(spot, reach=58):
    return spot[0] - reach, spot[1] - reach, spot[0] + reach, spot[1] + reach


def on_screen(tab, x, y):
    expect(tab.locator("#veil")).to_be_hidden()
    sheet = tab.locator("#viewer svg.marks").bounding_box()
    return sheet["x"] + x * sheet["width"] / SIZE[1], sheet["y"] + y * sheet["height"] / SIZE[0]


def drag(tab, box):
    tab.mouse.move(*on_screen(tab, *box[:2]))
    tab.mouse.down()
    tab.mouse.move(*on_screen(tab, *box[2:]), steps=3)
    tab.mouse.up()


def drop(tab, path):
    browser = tab.context.new_cdp_session(tab)
    dragged = {"items": [], "files": [str(path.resolve())], "dragOperationsMask": 1}
    for stage in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": stage, "x": 600, "y": 300, "data": dragged})


def teach(tab, box, name):
    drag(tab, box)
    tab.keyboard.type(name)
    tab.keyboard.press("Enter")
    expect(tab.locator("#editor")).to_be_hidden()


def expect_count(tab, label, count):
    """Once the search is over."""
    expect(tab.locator("#labels button", has_text=label).locator(".number").first).to_have_class("number")
    expect(tab.locator("#labels button", has_text=label).locator(".number").first).to_have_text(str(count))


def download(tab, name):
    with tab.expect_download() as started:
        tab.get_by_role("button", name=name).click()
    started.value.save_as(Path("out", name))
    return Path("out", name)


def table(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8"))))


@pytest.fixture(scope="module", autouse=True)
def _kernels_compiled():
    memory = sr.ShapeMemory().fit([drawing()], ["valve"], boxes=[about(VALVES[0])])
    memory.verdict(drawing())


def test_from_an_empty_start_to_the_exports_with_the_mouse(tab):
    drawing().save("plans.pdf", save_all=True, append_images=[drawing(VALVES[:2])], resolution=100, quality=98)
    Path("notes.png").write_text("no picture")
    with running(folder="work") as address:
        tab.goto(address)
        with tab.expect_file_chooser() as chooser:
            tab.get_by_role("button", name="Choose files").click()
        chooser.value.set_files(["notes.png", "plans.pdf"])
        expect(tab.locator("#messages")).to_contain_text("notes.png: ")
        tab.get_by_role("button", name="Dismiss").click()

        drag(tab, (180, 170, 260, 220))
        tab.keyboard.type("paper")
        tab.get_by_role("button", name="Teach").click()
        expect(tab.locator("#editor-problem")).to_be_visible()
        tab.get_by_role("button", name="Cancel").click()

        teach(tab, about(VALVES[0]), "valve")
        expect(tab.locator("#examples .outline")).to_have_attribute("d", re.compile("^M"))
        expect_count(tab, "valve", 4)
        teach(tab, about(LAMPS[0]), NAME)
        expect_count(tab, NAME, 2)
        tab.mouse.click(*on_screen(tab, *LAMPS[1][:2]))
        tab.get_by_role("button", name="Reject").click()
        expect_count(tab, NAME, 1)
        drag(tab, about(LAMPS[1]))
        tab.get_by_role("button", name="Add a copy").click()
        expect_count(tab, NAME, 2)
        tab.keyboard.press("Escape")

        tab.mouse.click(*on_screen(tab, *VALVES[3][:2]))
        expect(tab.locator("#chosen-text")).to_contain_text("30°")
        tab.get_by_role("button", name="Leave out").click()
        expect_count(tab, "valve", 3)
        tab.get_by_role("button", name="Undo").click()
        expect_count(tab, "valve", 4)
        tab.get_by_role("button", name="Redo").click()
        expect_count(tab, "valve", 3)

        tab.get_by_role("button", name="Export").click()
        counts, hits = (table(download(tab, name)) for name in ("counts.csv", "hits.csv"))
        marked = PdfReader(download(tab, "plans.marked.pdf"))
        download(tab, "model.shapes").rename("model.shapes")
        command = shlex.split(tab.locator("#command").text_content())

    assert [(row["page"], row["valve"], row[NAME]) for row in counts] == [
        ("1", "3", "2"),
        ("2", "2", "2"),
        ("", "5", "4"),
    ]
    assert sorted(note.get_object()["/Subj"] for note in marked.pages[0].annotations) == [NAME] * 2 + ["valve"] * 3
    assert sorted(row["decided"] for row in hits if row["decided"]) == ["added", "left out", "taught", "taught"]
    with pytest.raises(SystemExit, match="0"):
        main(command[1:])
    places = [
        {(row["page"], row["label"], row["x"], row["y"]) for row in rows} for rows in (hits, table(Path("hits.csv")))
    ]
    assert places[0] == places[1]


def test_by_keyboard_alone_and_through_a_second_tab_and_a_restart(tab):
    drawing([(300, 200, 0), *VALVES], []).save("sheet.png")
    sr.ShapeMemory().fit([SYMBOLS["gate"]], ["gate"]).save("plant.shapes")
    before = Path("plant.shapes").read_bytes()
    with running("plant.shapes", "sheet.png", folder="work") as address:
        tab.goto(address)
        expect(tab.locator("#viewer svg.marks")).to_be_visible()
        for key in ["0", "b", *["ArrowLeft", "ArrowUp"] * 3, *["Shift+ArrowRight", "Shift+ArrowDown"] * 6, "Enter"]:
            tab.keyboard.press(key)
        tab.keyboard.type("valv")
        tab.keyboard.press("Enter")
        expect_count(tab, "valv", 5)

        crops = tab.locator("#review .crop")
        expect(crops).to_have_count(5)
        untaught = 3 if "taught" in crops.all_inner_texts()[:3] else 1  # the copies score alike, so any may come first
        for key in "j" * (untaught + 1) + "a":
            tab.keyboard.press(key)
        expect(crops.nth(untaught)).to_have_text("accepted")
        tab.keyboard.press("l")
        expect_count(tab, "valv", 4)
        tab.keyboard.press("o")
        expect(tab.locator("#review .outline").first).to_be_hidden()
        tab.keyboard.press("F2")
        tab.keyboard.type("valve")
        tab.keyboard.press("Enter")
        expect_count(tab, "valve", 4)

        second = tab.context.new_page()
        second.goto(tab.url)
        expect_count(second, "valve", 4)
        second.get_by_role("button", name="Forget").click()
        expect(tab.locator("#labels .name")).to_have_text(["gate"])
        tab.keyboard.press("Control+z")
        expect_count(tab, "valve", 4)
        second.close()
    expect(tab.locator("#messages")).to_contain_text("has stopped")
    assert Path("plant.shapes").read_bytes() == before

    with running("plant.shapes", folder="work") as address:
        tab.goto(address)
        expect_count(tab, "valve", 4)
        expect(tab.locator("#model")).to_have_text("plant.shapes, not saved")
        tab.keyboard.press("Control+s")
        expect(tab.locator("#model")).to_have_text("plant.shapes")
    assert sr.load("plant.shapes").classes_.tolist() == ["gate", "valve"]


def test_on_a_dropped_sheet_a_box_is_adjusted_and_painted_on(tab):
    drawing().save("sheet.png")
    with running("new.shapes", folder="work") as address:
        tab.goto(address)
        expect(tab.locator("#drop")).to_be_visible()
        drop(tab, Path("sheet.png"))
        tab.mouse.move(*(before := on_screen(tab, 80, 80)))
        fitted = tab.locator("#zoom").text_content()
        tab.mouse.wheel(0, -60)
        expect(tab.locator("#zoom")).not_to_have_text(fitted)
        tab.mouse.down(button="right")
        tab.mouse.move(before[0] + 70, before[1] + 20)
        tab.mouse.up(button="right")
        np.testing.assert_allclose(on_screen(tab, 80, 80), np.add(before, (70, 20)), atol=2)

        teach(tab, (22, 22, 138, 138), "valve")
        tab.locator("#examples button").click()
        expect(tab.get_by_role("button", name="Done")).to_be_visible()
        with tab.expect_response("**/examples?*"):
            drag(tab, (138, 138, 150, 144))
        tab.get_by_role("button", name="Don't care").click()
        drag(tab, (70, 50, 90, 50))
        expect(tab.locator("#examples .ignored")).to_have_attribute("d", re.compile("^M"))
        tab.get_by_role("button", name="Done").click()
        expect_count(tab, "valve", 4)
        tab.get_by_role("button", name="Save").click()
        expect(tab.locator("#model")).to_have_text("new.shapes")
    (example,) = sr.load("new.shapes").examples_
    np.testing.assert_allclose(example.picture.shape, (122, 128), atol=1)
    np.testing.assert_allclose(np.argwhere(example.ignore).mean(axis=0), (28, 58), atol=2)


def test_the_sample_parts_are_inspected_and_one_is_marked_as_good(tab):
    with running(folder="work") as address:
        tab.goto(address)
        tab.get_by_role("button", name="Inspect parts").click()
        expect(tab.locator("#veil")).to_be_hidden()
        teach(tab, (100, 10, 500, 390), "bracket")
        tab.get_by_role("button", name="Inspect all").click()
        expect(tab.locator("#tally")).to_have_text("2 fail, 6 pass")
        for name, kind in (("bracket-3.png", "missing"), ("bracket-6.png", "extra")):
            tab.keyboard.press("n")
            expect(tab.locator("#verdict h2")).to_have_text(name)
            expect(tab.locator("#verdict .fault-line").first).to_contain_text(kind)
        expect(tab.get_by_role("row", name="length (px)")).to_be_visible()

        tab.keyboard.press("PageDown")
        expect(tab.locator("#verdict h2")).to_have_text("bracket-7.png")
        tab.keyboard.press("g")
        expect(tab.locator("#variation")).to_contain_text("1 good part")
        tab.keyboard.press("e")
        parts = table(download(tab, "parts.csv"))
    assert [Path(row["file"]).name for row in parts if row["decided"] == "good"] == ["bracket-7.png"]
    assert [row["status"] for row in parts].count("fail") >= 2
