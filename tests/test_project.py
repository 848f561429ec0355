"""The manual's examples run, imports point one way, and released models open."""

import ast
import json
import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from PIL import Image

import shaperecall as sr

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "shaperecall"
FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]
LAYERS = [
    "errors text progress",
    "atomic settings",
    "compiled store threads",
    "lanes packing",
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
    "__main__",
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(compile("\n".join(BLOCK.findall(page.read_text("utf-8"))), str(page), "exec"), names)
    assert len(names) > 1


@cache
def imports():
    """For each module, the others that it imports anywhere. A public name stands for the module that defines it."""
    files = {
        ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): file
        for file in SOURCE.rglob("*.py")
    }
    public = {node.names[0].name: node.module for node in ast.parse((SOURCE / "__init__.pyi").read_text()).body}
    graph = {}
    for module, file in files.items():
        names = []
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                names += [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                names.append(f"{node.value.id}.{node.attr}")
        names = [name.removeprefix("shaperecall.") for name in names if name.startswith("shaperecall.")]
        graph[module] = {name if name in files else public.get(name, name.rpartition(".")[0]) for name in names}
    return {module: imported & files.keys() for module, imported in graph.items() if module != "__init__"}


def top(module):
    return module.partition(".")[0]


def test_imports_point_down():
    height = {name: n for n, layer in enumerate(LAYERS) for name in layer.split()}
    assert {top(module) for module in imports()} == set(height)
    across = [(module, other) for module, others in imports().items() for other in others if top(other) != top(module)]
    assert ("memory", "matching.query") in across
    assert [(module, other) for module, other in across if height[top(other)] >= height[top(module)]] == []


def test_no_modules_import_each_other_in_a_cycle():
    order = list(TopologicalSorter(imports()).static_order())  # a CycleError names the modules
    assert order.index("matching.search") < order.index("matching.query")


def test_each_kernel_of_the_matcher_has_a_test_of_its_name():
    files = [file for package in ("edges", "templates", "matching") for file in (SOURCE / package).glob("*.py")]
    kernels = re.findall(r"^@kernel\ndef _?(\w+)", "".join(file.read_text("utf-8") for file in files), re.MULTILINE)
    oracles = "".join(file.read_text("utf-8") for file in ROOT.glob("tests/matching/test_*_kernels.py"))
    assert "look_up" in kernels
    assert [name for name in kernels if not re.search(rf"def test_(\w+_)?{name}[_(]", oracles)] == []


@pytest.mark.parametrize("name", ["ShapeMemory", "ElasticMemory", "ArcNetwork", "RegionCreep"])
def test_a_model_of_format_1_gives_its_answers(name):
    expected = json.loads((FIXTURES / "answers.json").read_text())
    model = sr.load(FIXTURES / f"{name}.shapes")
    assert type(model).__name__ == name
    assert model.predict([Image.open(FIXTURES / file) for file in expected]).tolist() == list(expected.values())
