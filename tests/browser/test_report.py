"""The HTML report, worked with mouse and keyboard."""

import base64
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from shaperecall import Defect, Match, Pose, Repair, batch
from shaperecall.batch.columns import row_of
from shaperecall.overlays.previews import preview, thumbnail
from shaperecall.report import cards
from shaperecall.report.page import batch_report
from shaperecall.results import Patch, Reason

NAME = "</script><img src=x onerror=\"document.title='ran'\"><!--<script>.png"
LABEL = "<b>{{7*7}}</b>"
SMALL = np.full((64, 256), 200, np.uint8)


def hit(label, score, x=32, y=32):
    return Match(label, 0, score, Pose(x, y), (x - 20, y - 20, x + 20, y + 20), 1, 0, 0, 0, 1)


def answer(name, results, status="found", picture=SMALL, **extras):
    shapes = [row_of(result) | {"status": status} for result in results]
    return batch.Answer(name, status=status, shapes=shapes, preview=preview(picture, results, **extras))


def written(answers):
    with batch_report("r.html", title="parts") as add:
        for one in answers:
            add(one)
    return Path("r.html").resolve()


def stored(path):
    return [json.loads(line) for line in re.findall(r'^\{"size.*', path.read_text("utf-8"), re.MULTILINE)]


def decoded(address):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))


def names(tab):
    return [re.sub("^(found|pass|fail)", "", text) for text in tab.locator("article h3").all_text_contents()]


def test_ten_thousand_pictures_are_paged_searched_and_stay_text(tab):
    good = answer("", [hit("key", 0.9)], "pass")
    many = [replace(good, file=f"part-{n}.png") for n in range(9999)]
    tab.goto(written([*many, answer(NAME, [hit(LABEL, 0.9)], "fail")]).as_uri())
    expect(tab.locator("#headline")).to_contain_text("Parts: 10,000 (1 fail, 9,999 pass)")
    assert names(tab)[:2] == [NAME, "part-0.png"]

    tab.locator("article").last.scroll_into_view_if_needed()
    tab.get_by_role("button", name="Next", exact=True).click()
    expect(tab.locator("#place")).to_have_text("61 to 120 of 10000")
    expect(tab.locator("article").first).to_be_in_viewport()

    for words, found in (("PART-77.png ", ["part-77.png"]), ("fail", [NAME]), ("pass 9998", ["part-9998.png"])):
        tab.get_by_label("Search").fill(words)
        assert names(tab) == found
    tab.get_by_role("button", name="Clear").click()
    expect(tab.locator("#place")).to_have_text("1 to 60 of 10000")

    by_label = tab.locator("section", has_text="Parts by label")
    by_label.get_by_role("button", name="pass").dblclick()
    assert by_label.locator("td:first-child").all_text_contents() == ["key", LABEL, "total"]
    assert tab.title() == "parts"


def test_a_chosen_label_narrows_the_hits_and_their_order_and_survives_back(tab):
    sheets = [
        answer("a.png", [hit("valve", 0.9), hit("lamp", 0.5, 96)]),
        answer("b.png", [hit("valve", 0.8), hit("lamp", 0.7, 96), hit("valve", 0.6, 160)]),
    ]
    tab.goto(written(sheets).as_uri())
    tab.locator("#order").select_option("lowest")
    assert names(tab) == ["a.png", "b.png"]
    tab.locator("#label").select_option("valve")
    for _ in range(2):
        assert names(tab) == ["b.png", "a.png"]
        assert [text.strip() for text in tab.locator(".crop").all_text_contents()] == [
            f"{score} valve" for score in ("0.60", "0.80", "0.90")
        ]
        expect(tab.locator("#label")).to_have_value("valve")
        tab.goto("about:blank")
        tab.go_back()


def test_every_defect_opens_by_keyboard_at_full_resolution_on_a_phone(tab):
    sheet = np.random.default_rng(0).integers(0, 2, (100, 3000), np.uint8) * np.uint8(255)
    nothing = np.zeros((1, 1), bool)
    defects = tuple(Defect("missing", 2000 + n, 50, 10 + n) for n in range(8))
    part = Repair("key", hit("key", 1, 2000, 50), defects, Patch(sheet.shape, 0, 0, nothing, nothing, nothing))
    stray = Reason("foreign", "a foreign object", (10, 10, 30, 30))
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(written([answer("tray.png", [part], "fail", sheet, reasons=[stray])]).as_uri())
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    expect(tab.get_by_role("listitem")).to_have_count(6)
    tab.get_by_role("button", name="Show 4 more").press("Enter")
    expect(tab.get_by_role("listitem").last).to_have_text("missing 17 px")

    tab.get_by_role("button", name="Enlarge tray.png: a foreign object").press("Enter")
    tab.keyboard.press("ArrowRight")
    dialog = tab.get_by_role("dialog", name="tray.png: key")
    np.testing.assert_array_equal(
        decoded(dialog.locator("img").get_attribute("src")) > 127, sheet[22:78, 1972:2028] > 0
    )
    expect(dialog.locator(".fault").first).to_be_visible()
    tab.keyboard.press("o")
    expect(dialog.locator(".fault").first).to_be_hidden()
    dialog.get_by_role("button", name="Close").click()
    expect(dialog).to_be_hidden()


def test_the_nearest_examples_explain_an_answer(tab):
    tab.goto(written([answer("a.png", [], "none", nearest=[(SMALL, "seven 0.31"), (SMALL, "one 0.40")])]).as_uri())
    expect(tab.locator("figcaption")).to_have_text(["seven 0.31", "one 0.40"])


def test_good_pictures_shrink_past_their_budget_and_leave_room_for_failures(monkeypatch):
    good = answer("a.png", [hit("key", 0.9)], "pass")
    image = good.preview["image"]
    monkeypatch.setattr(cards, "_VIEW_BUDGETS", dict.fromkeys((True, False), len(image)))
    monkeypatch.setattr(cards, "_CROP_BUDGETS", dict.fromkeys((True, False), 1200))
    kept = stored(written([good, good, replace(good, status="fail")]))
    assert [card["image"] for card in kept] == [image, thumbnail(image), image]
    assert decoded(thumbnail(image)).shape == (32, 128)
    assert ["crop" in card["hits"][0]["mark"] for card in kept] == [True, False, True]
    assert "No crops" in kept[1]["lines"][0]


@pytest.mark.parametrize("errors", [0, 2])
def test_a_run_that_answers_nothing_keeps_the_earlier_report(errors):
    before = written([answer("a.png", [hit("key", 0.9)])]).read_bytes()
    assert written([batch.Answer("b.png", status="error", shapes=[], note="damaged")] * errors).read_bytes() == before
