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

from shaperecall import Defect, Match, Pose, Repair, batch, evaluate
from shaperecall.batch.columns import judged, row_of
from shaperecall.overlays.previews import preview, thumbnail
from shaperecall.report import cards
from shaperecall.report.page import batch_report, evaluation_report
from shaperecall.results import Dimensions, Patch, Reason

NAME = "</script><img src=x onerror=\"document.title='ran'\"><!--<script>.png"
LABEL = "<b>{{7*7}}</b>"
SMALL = np.full((64, 256), 200, np.uint8)


def hit(label, score, x=32, y=32):
    return Match(label, 0, score, Pose(x, y), (x - 20, y - 20, x + 20, y + 20), 1, 0, 0, 0, 1)


def answer(name, results, status="found", picture=SMALL, **extras):
    rows = [
        row_of(result) | judged(result.reasons) if isinstance(result, Repair) else row_of(result) for result in results
    ]
    return batch.Answer(
        name,
        status=status,
        shapes=[row | {"status": status} for row in rows if row["status"] != "near"],
        near_misses=[row for row in rows if row["status"] == "near"],
        reasons=judged(extras.get("reasons", ()))["reasons"],
        preview=preview(picture, results, **extras),
    )


def written(answers):
    with batch_report("r.html", title="parts") as add:
        for one in answers:
            add(one)
    return Path("r.html").resolve()


def stored(path):
    return [json.loads(line) for line in re.findall(r'^\{".*', path.read_text("utf-8"), re.MULTILINE)]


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
    reasons = tuple(Reason("defect", f"missing {defect.area} px", (0, 0, 1, 1)) for defect in defects)
    patch = Patch(sheet.shape, 0, 0, nothing, nothing, nothing)
    part = Repair("key", hit("key", 1, 2000, 50), defects, patch, reasons=reasons)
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


def cells(tab, title):
    rows = tab.locator("section", has=tab.get_by_role("heading", name=title)).locator("tr")
    return [row.locator("th, td").all_text_contents() for row in rows.all()]


def test_counts_by_sheet_leave_near_misses_out(tab):
    near = replace(hit("valve", 0.4, 160), accepted=False)
    sheets = [answer("a.png", [hit("valve", 0.9), hit("lamp", 0.8, 96), near]), answer("b.png", [hit("valve", 0.9)])]
    tab.goto(written(sheets).as_uri())
    assert cells(tab, "Counts by sheet") == [
        ["file", "page", "total", "valve", "lamp"],
        ["a.png", "1", "2", "1", "1"],
        ["b.png", "1", "1", "1", "0"],
        ["total", "", "3", "2", "1"],
    ]
    expect(tab.locator(".crop.near")).to_have_text("0.40 near miss")


def test_dimensions_are_shown_for_each_part_and_over_the_batch(tab):
    def part(length):
        sizes = Dimensions(length, 10, 200, (), "mm", Dimensions(20, 10, 200, (), "mm"))
        patch = Patch(SMALL.shape, 0, 0, *np.zeros((3, 1, 1), bool))
        return Repair("key", hit("key", 1), (), patch, dimensions=sizes)

    tab.goto(written([answer(f"{length}.png", [part(length)], "pass") for length in (19.0, 20.0, 21.0)]).as_uri())
    heads, length = cells(tab, "Dimensions")[:2]
    assert dict(zip(heads, length, strict=True)).items() >= {"mean": "20.000", "sd": "1.000", "max": "21.000"}.items()
    tab.get_by_role("button", name="Enlarge 19.0.png: key").click()
    expect(tab.get_by_role("dialog").get_by_role("row").nth(1).get_by_role("cell")).to_have_text(
        ["length (mm)", "19.00", "20.00"]
    )


def test_an_evaluation_tells_of_the_confusions_that_it_measured(tab):
    tally = evaluate.Tally(700, 250, 50)
    failures = [evaluate.Case("disc, trial 1", "disc", "notched", 0.9, SMALL)] * 2
    swaps = [("disc", "notched", 250, 1000)], [("disc", "notched", 8, 50)]
    evaluation_report(
        evaluate.Robustness({"cut": {0: tally, 0.1: tally}}, {"disc": tally}, [], failures, *swaps), "r.html"
    )
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(Path("r.html").resolve().as_uri())
    expect(tab.locator("#headline")).to_contain_text(
        "too alike: disc was taken for notched in 16% of its clean pictures"
    )
    assert cells(tab, "Confusions")[1] == ["disc", "notched", "250", "25.0%", "16.0%"]
    expect(tab.locator("#legend")).to_contain_text("the 2 least damaged of the 300 pictures")
    expect(tab.get_by_role("term").filter(has_text="refused")).to_be_visible()
    assert tab.get_by_role("cell", name="70.0%").bounding_box()["height"] < 30


def test_wrong_verdicts_come_first(tab):
    pairs = ("pass", "pass"), ("fail", "fail"), ("pass", "fail"), ("fail", "pass")
    cases = [evaluate.Case(f"{n}.png", due, given, 0.5, SMALL) for n, (due, given) in enumerate(pairs)]
    answers = [answer(case.name, [hit("key", 1)], case.answer) for case in cases]
    evaluation_report(evaluate.Verdicts(cases, answers), "r.html")
    tab.goto(Path("r.html").resolve().as_uri())
    expect(tab.locator("#headline")).to_contain_text(
        "1 escape in 2 bad pictures: with 95% confidence, the true rate is at most 87.9%"
    )
    expect(tab.locator("article .status")).to_have_text(["escape", "false reject", "pass", "caught"])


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
