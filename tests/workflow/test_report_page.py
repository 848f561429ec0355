import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from shaperecall import batch
from shaperecall.report import page

CHROMIUM = shutil.which("chromium")
NAME = "</script><img src=x onerror=\"document.title='ran'\"><!--<script>.png"
LABEL = "<b>{{7*7}}</b>"

# Works the page as a user would, and writes down what it sees.
VISIT = """<script>
const seen = {};
const get = (id) => document.getElementById(id);
const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
const note = (step) => (seen[step] = [get("place").value, texts("article h3")[0]]);
const set = (id, value) => { get(id).value = value; get(id).dispatchEvent(new Event("input", { bubbles: true })); };
onload = () => {
  seen.cards = texts("article").length;
  seen.drawn = [...document.querySelectorAll("article img")].filter((image) => image.naturalWidth > 0).length;
  note("opened");
  get("next").click(); note("next");
  set("order", "lowest"); set("status", "pass"); note("lowest");
  set("search", "PART-77.png"); note("searched");
  set("search", ""); set("status", ""); set("label", get("label").options[1].value); note("label");
  document.querySelector("article img").click();
  seen.enlarged = get("enlarged").open;
  seen.labels = texts("tbody td:first-child");
  document.querySelectorAll("th")[2].click(); document.querySelectorAll("th")[2].click();
  seen.sorted = texts("tbody td:first-child");
  seen.title = document.title;
  seen.fetched = performance.getEntriesByType("resource").length;
  document.body.replaceChildren(Object.assign(document.createElement("pre"), { textContent: JSON.stringify(seen) }));
};
</script>"""


def visit(path):
    with path.open("a") as file:
        file.write(VISIT)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split()), "--disable-sync", f"--user-data-dir={path}.profile"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    dom = subprocess.run([*command, "--dump-dom", path.as_uri()], capture_output=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", dom.decode())[1]))


@pytest.fixture
def good(memory, photo):
    photo("a.png", "key")
    (answer,) = batch.run("inspect", memory, "a.png", previews=True)
    return answer


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on PATH")
def test_ten_thousand_pictures_in_a_browser(good, tmp_path):
    (shape,) = good.shapes
    small = page.thumbnail(good.preview)
    with page.batch_report("r.html", title="parts") as add:
        for n in range(9999):
            add(
                replace(good, file=f"part-{n}.png", shapes=[shape | {"score": 0.6 if n == 500 else 0.9}], preview=small)
            )
        add(replace(good, file=NAME, status="fail", shapes=[shape | {"status": "fail", "label": LABEL}]))
    assert visit(tmp_path / "r.html") == {
        "cards": 60,
        "drawn": 60,
        "opened": ["1 to 60 of 10000", "fail" + NAME],
        "next": ["61 to 120 of 10000", "passpart-59.png"],
        "lowest": ["1 to 60 of 9999", "passpart-500.png"],
        "searched": ["1 to 1 of 1", "passpart-77.png"],
        "label": ["1 to 1 of 1", "fail" + NAME],
        "enlarged": True,
        "labels": [LABEL, "key"],
        "sorted": ["key", LABEL],
        "title": "parts",
        "fetched": 0,
    }


def test_good_pictures_shrink_past_their_budget_and_leave_room_for_failures(good, monkeypatch):
    monkeypatch.setattr(page, "_BUDGETS", dict.fromkeys(page._BUDGETS, len(good.preview)))
    with page.batch_report("r.html") as add:
        for status in ("pass", "pass", "fail"):
            add(replace(good, status=status))
    images = re.findall(r'"image": "(.*?)"', Path("r.html").read_text("utf-8"))
    assert images == [good.preview, page.thumbnail(good.preview), good.preview]
    assert len(images[1]) < len(images[0]) / 2
