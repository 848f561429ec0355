"""The manual's examples run, imports point one way, and released models open."""

import json
import re
from pathlib import Path

import pytest
from PIL import Image

import shaperecall as sr

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]
LAYERS = [
    "errors text compiled progress",
    "atomic settings",
    "store",
    "packing",
    "pictures estimator",
    "geometry",
    "results",
    "samples synthetic",
    "arcs edges",
    "templates creep",
    "matching elastic",
    "inspection",
    "memory",
    "loading",
    "overlays",
    "batch",
    "teaching",
    "evaluate",
    "report",
    "demonstration workbench",
    "cli",
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(compile("\n".join(BLOCK.findall(page.read_text("utf-8"))), str(page), "exec"), names)
    assert len(names) > 1


def test_imports_point_down():
    height = {name: n for n, layer in enumerate(LAYERS) for name in layer.split()}
    source = ROOT / "src" / "shaperecall"
    for file in source.rglob("*.py"):
        home = file.relative_to(source).parts[0].removesuffix(".py")
        for name in re.findall(r"from shaperecall\.(\w+)", file.read_text("utf-8")):
            assert name == home or height[name] < height.get(home, len(LAYERS)), f"{file} imports {name}"


@pytest.mark.parametrize("name", ["ShapeMemory", "ElasticMemory", "ArcNetwork", "RegionCreep"])
def test_a_model_of_format_1_gives_its_answers(name):
    expected = json.loads((FIXTURES / "answers.json").read_text())
    model = sr.load(FIXTURES / f"{name}.shapes")
    assert type(model).__name__ == name
    assert model.predict([Image.open(FIXTURES / file) for file in expected]).tolist() == list(expected.values())
