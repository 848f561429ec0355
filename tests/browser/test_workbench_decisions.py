"""Decisions teach the model and stand, and no work is lost. These need no browser."""

import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import shaperecall as sr
from shaperecall import samples, synthetic
from shaperecall.batch import Question, pages
from shaperecall.progress import watching
from shaperecall.workbench import exports, searches, views
from shaperecall.workbench.bench import Bench
from shaperecall.workbench.review import at_place
from shaperecall.workbench.tiles import Pyramid

SIZE = 240, 600
KEY = samples.parts(110)["key"]
NOTCHED = KEY.copy()
NOTCHED[40:70, 72:80] = 255
KEYS, ODD = [(70, 70), (210, 70), (350, 70)], [(70, 180), (350, 180)]


def about(x, y):
    return x - 65, y - 45, x + 75, y + 45


def draw_sheet(path="sheet.png", keys=KEYS):
    shapes = [(KEY, spot) for spot in keys] + [(NOTCHED, spot) for spot in ODD]
    cover = sum(synthetic.place(shape, sr.Pose(*spot), SIZE) for shape, spot in shapes)
    Image.fromarray(np.rint(255 - 255 * cover).astype(np.uint8)).save(path)


def opened(model=None, pictures="sheet.png"):
    Path("work").mkdir(exist_ok=True)
    return closing(Bench(Path("work").absolute(), model and Path(model), pictures))


def sheet_of(bench):
    return next(iter(bench.sheets.by_id.values()))


def searched(bench, view=None):
    bench.searches.ask("find", bench.sheets.by_id.values(), view)
    while bench.searches.progress():
        time.sleep(0.005)
    return bench.hits("find", sheet_of(bench))


def counted(bench, view=None):
    return sum(hit.row["status"] == "found" for hit in searched(bench, view))


def decide(bench, kind, spot, label="key"):
    hits = bench.hits("find", sheet_of(bench))
    return bench.decide(kind, sheet_of(bench), hits[at_place([hit.box for hit in hits], about(*spot))].box, label)


@pytest.fixture
def bench():
    draw_sheet()
    with opened("keys.shapes") as bench:
        bench.draw(sheet_of(bench), about(*KEYS[0]), "key", [])
        assert counted(bench) == 5
        yield bench


def test_a_rejection_mends_its_like_and_undo_brings_them_back(bench):
    decide(bench, "rejected", ODD[0])
    assert views.state(bench, "find")["sheets"][0]["counts"] == [("key", 4)]
    with pytest.raises(sr.ShapeRecallError, match="has not been searched"):
        exports.counts(bench)
    assert counted(bench) == len(bench.work.taught.memory.find("sheet.png")) == 3
    assert [hit["status"] for hit in views.page(bench, "find", sheet_of(bench))["hits"]].count("rejected") == 1
    bench.work.step(-1)
    assert counted(bench) == 5


def test_an_accepted_near_miss_teaches_its_like(bench):
    scores = sorted(hit.row["score"] for hit in searched(bench))
    bench.work.commit(bench.work.draft.with_settings({"min_score": (scores[1] + scores[2]) / 2}))
    assert counted(bench) == 3
    decide(bench, "accepted", ODD[0])
    assert counted(bench) == 5
    decide(bench, "accepted", KEYS[1])
    assert len(bench.work.taught.memory.examples_) == 2


def test_a_hit_taken_for_the_wrong_label_is_given_the_right_one(bench):
    decide(bench, "rejected", ODD[0])
    bench.draw(sheet_of(bench), about(*ODD[0]), "notched", [])
    assert (
        sorted(hit.row["label"] for hit in searched(bench) if hit.row["status"] == "found")
        == ["key"] * 3 + ["notched"] * 2
    )
    assert bench.work.taught.memory.exclusions_ == []


def test_a_very_rough_box_counts_once():
    draw_sheet(keys=[(530, 70)])
    with opened() as bench:
        bench.draw(sheet_of(bench), (150, 0, 600, 135), "key", [])
        assert counted(bench) == 3


def test_a_new_name_keeps_the_answers(bench):
    bench.rename("key", "latchkey")
    assert views.state(bench, "find")["sheets"][0].items() >= {"fresh": True, "counts": [("latchkey", 5)]}.items()


def test_new_names_outlast_a_restart_and_no_answer_is_written_again(bench):
    bench.rename("key", "notched")
    bench.draw(sheet_of(bench), about(*ODD[0]), "key", [])
    searched(bench)
    written = {path: path.read_bytes() for path in Path("work/findings").glob("*.json")}
    bench.rename("notched", "latchkey")
    bench.close()
    with opened("keys.shapes") as again:
        (sheet,) = views.state(again, "find")["sheets"]
    assert (sheet["fresh"], dict(sheet["counts"])) == (True, {"latchkey": 3, "key": 2})
    assert [path.read_bytes() == content for path, content in written.items()] == [True]


def test_good_parts_are_learned_again_in_one_call_and_none_is_dropped_unsaid(monkeypatch):
    spots = [(70 + 130 * n, 70) for n in range(11)]
    keys = [synthetic.place(KEY, sr.Pose(*spot, 3 * n), (140, 1450)) for n, spot in enumerate(spots)]
    keys[-1] = synthetic.damage(keys[-1], "cut", 0.1, rng=0)
    Image.fromarray(synthetic.photograph(sum(keys), rng=0)).save("sheet.png")
    sr.ShapeMemory().fit([KEY], ["key"]).save("keys.shapes")
    with opened("keys.shapes") as bench:
        for spot in spots:
            bench.decide("good", sheet_of(bench), about(*spot), "key")
        before = bench.work.taught.memory.variations_[0]
        with pytest.raises(sr.ShapeRecallError, match="not used: picture 10: no 'key' was found"):
            bench.work.commit(bench.work.draft.with_settings({"min_score": 0.97}))
    calls, learn = [], sr.ShapeMemory.learn_variation
    monkeypatch.setattr(sr.ShapeMemory, "learn_variation", lambda *a, **k: (calls.append(a), learn(*a, **k))[-1])
    with opened("keys.shapes") as again:
        after = again.work.taught.memory.variations_[0]
    assert (len(calls), len(after.parts)) == (1, 11)
    for name in ("parts", "kept", "area_allowance", "tone_factor", "play"):
        np.testing.assert_array_equal(getattr(after, name), getattr(before, name))


def test_a_copy_that_is_the_same_as_the_taught_one_is_dropped_but_not_excluded(bench):
    assert "cannot be told from" in decide(bench, "rejected", KEYS[1])
    assert counted(bench) == 4


def test_on_a_large_sheet_what_is_in_view_is_shown_first(bench, monkeypatch):
    monkeypatch.setattr(searches, "_LARGE", 0)
    monkeypatch.setattr(searches, "_FIRST_LOOK", 240**2)
    seen, ask = [], Question.ask
    monkeypatch.setattr(Question, "ask", lambda *args: (seen.append(views.state(bench, "find")), ask(*args))[-1])
    bench.draw(sheet_of(bench), about(*ODD[0]), "notched", [])
    assert counted(bench, view=(340, 110, 360, 130)) == 5
    first = seen[1]["sheets"][0]
    assert (first["fresh"], dict(first["counts"])) == (False, {"key": 3, "notched": 2})


def test_rejecting_the_taught_symbol_only_leaves_it_uncounted(bench):
    decide(bench, "rejected", KEYS[0])
    assert counted(bench) == 4
    decide(bench, "accepted", KEYS[0])
    assert counted(bench) == 5


def test_a_new_drawing_of_the_same_name_keeps_the_teaching_but_not_the_decisions(bench):
    decide(bench, "left out", KEYS[1])
    bench.close()
    draw_sheet(keys=KEYS[1:])
    with opened("keys.shapes") as again:
        assert counted(again) == 4
        assert not any(hit.decision for hit in searched(again))
    Path("sheet.png").unlink()
    with opened("keys.shapes", []) as again:
        assert again.work.taught.labels == ["key"]
        assert "sheet.png" in again.notices[0]


def test_another_job_leaves_the_last_ones_sheets_out_but_not_their_decisions(bench):
    decide(bench, "left out", KEYS[1])
    bench.close()
    draw_sheet("other.png")
    for named, names, count in ("other.png", ["other.png"], 5), ([], ["other.png"], 5), ("sheet.png", ["sheet.png"], 4):
        with opened("keys.shapes", named) as again:
            assert ([file.name for file in again.sheets.files], counted(again)) == (names, count)


def test_a_decision_stays_in_place_when_the_first_symbol_from_a_pdf_changes_its_pixels(bench):
    for name, dpi in ("fine.pdf", 150), ("coarse.pdf", 120):
        Image.open("sheet.png").save(name, resolution=dpi, quality=98)
    bench.sheets.close(bench.sheets.files)
    bench.sheets.open(["fine.pdf", "coarse.pdf"])
    searched(bench)
    decide(bench, "left out", KEYS[2])
    bench.draw(list(bench.sheets.by_id.values())[1], about(*KEYS[1]), "key", [])
    (left_out,) = (hit.row for hit in searched(bench) if hit.decision)
    assert left_out["score"] > 0.5
    np.testing.assert_allclose((left_out["x"], left_out["y"]), 0.8 * np.array(KEYS[2]), atol=8)


def test_a_model_with_oblong_pixels_is_taught_and_drawn_in_the_sheets_own():
    draw_sheet()
    gear = samples.parts(110)["gear"]
    sr.ShapeMemory(calibration=sr.Calibration.from_scale((0.1, 0.11))).fit([gear], ["gear"]).save("line.shapes")
    with opened("line.shapes") as bench:
        bench.draw(sheet_of(bench), about(*KEYS[2]), "key", [])
        assert counted(bench) == 5
        (taught,) = (hit for hit in views.page(bench, "find", sheet_of(bench))["hits"] if hit["decision"])
    start = np.array(taught["path"][1:].partition("l")[0].split(), float)
    assert (start > np.subtract(taught["box"][:2], 1)).all()
    assert (start < np.add(taught["box"][2:], 1)).all()


def test_saving_keeps_what_another_program_taught_meanwhile(bench):
    assert bench.work.save() is False
    sr.load("keys.shapes").partial_fit([samples.parts()["gear"]], ["gear"]).save("keys.shapes")
    bench.draw(sheet_of(bench), about(*ODD[0]), "notched", [])
    assert bench.work.save() is True
    assert [example.label for example in sr.load("keys.shapes").examples_] == ["key", "gear", "notched"]
    assert not bench.work.unsaved


def test_cancel_drops_the_queue_and_the_answer_in_hand(bench, monkeypatch):
    asked, going_on, ask = threading.Event(), threading.Event(), Question.ask
    monkeypatch.setattr(Question, "ask", lambda *args: (asked.set(), going_on.wait(), ask(*args))[-1])
    draw_sheet("other.png")
    bench.sheets.open("other.png")
    bench.searches.ask("inspect", bench.sheets.by_id.values())
    asked.wait()
    assert bench.searches.progress().items() >= {"done": 0, "total": 2}.items()
    bench.searches.cancel()
    assert bench.searches.progress() is None
    going_on.set()
    searched(bench)
    assert [sheet["status"] for sheet in views.state(bench, "inspect")["sheets"]] == [None, None]


def test_tiles_are_the_sheet_at_full_resolution_and_halved():
    pixels = np.random.default_rng(0).integers(0, 256, (700, 1101), np.uint8)
    Image.fromarray(pixels).save("sheet.png")
    with opened() as bench:
        pyramid = Pyramid(sheet_of(bench), None)
    Path("tile.png").write_bytes(pyramid.tile(0, 2, 1))
    tile = np.asarray(Image.open("tile.png"))
    np.testing.assert_array_equal(tile[:188, :77, 0], pixels[512:, 1024:])
    assert np.count_nonzero(tile[..., 3]) == 188 * 77
    assert [level.shape for level in pyramid.levels] == [(700, 1101), (350, 551), (175, 276)]
    np.testing.assert_allclose(
        pyramid.levels[1][:, :550], pixels[:, :1100].reshape(350, 2, 550, 2).mean((1, 3)), atol=1
    )


def test_the_command_names_a_folder_only_if_all_of_it_is_open():
    Path("my plans").mkdir()
    for name in ("my plans/a.png", "my plans/b.png", "-c.png"):
        draw_sheet(name)
    with opened(pictures=["my plans", "-c.png"]) as bench:
        assert exports.command(bench, "find").startswith("shaperecall find model.shapes 'my plans' ./-c.png -o")
        draw_sheet("my plans/z.png")
        assert "'my plans/a.png' 'my plans/b.png'" in exports.command(bench, "find")


def test_a_watcher_sees_a_search_advance_and_can_abandon_it(bench):
    memory, shares = bench.work.taught.memory, []
    with watching(shares.append):
        hits = memory.find("sheet.png")
    assert len(shares) > 2
    assert shares == sorted(shares)
    assert 0 <= shares[0] < shares[-1] <= 1
    with watching(lambda share: 1 / 0), pytest.raises(ZeroDivisionError):
        memory.find("sheet.png")
    assert memory.find("sheet.png") == hits


def test_a_search_of_all_pages_opens_their_file_once(monkeypatch):
    draw_sheet()
    with Image.open("sheet.png") as sheet:
        sheet.save("set.pdf", save_all=True, append_images=[sheet] * 5, resolution=150)
    with opened(pictures="set.pdf") as bench:
        bench.draw(sheet_of(bench), about(*KEYS[0]), "key", [])
        paths, real = [], pages.open_pages
        monkeypatch.setattr(pages, "open_pages", lambda path: paths.append(path) or real(path))
        searched(bench)
        assert all(bench.hits("find", sheet) for sheet in bench.sheets.by_id.values())
        assert len(paths) == 1
