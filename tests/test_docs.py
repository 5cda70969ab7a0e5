"""The code of the README and the tutorials, with budgets cut to two steps of a lighter `tiny`."""

import json
import re
import runpy
import shlex
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import pointcam
from pointcam import cli
from pointcam.data.procedural import procedural_mesh
from pointcam.data.sculptures import sculpted_cloud
from pointcam.tasks.presets import PRESETS
from pointcam.training.plan import Plan

ROOT = Path(__file__).parents[1]
NOTEBOOKS = [ROOT / "nbs/index.ipynb", *sorted(ROOT.glob("nbs/tutorials/*.ipynb"))]


@pytest.fixture
def run_blocks(command, monkeypatch, tmp_path):
    """Run the `python` blocks of some Markdown, and the pointcam commands in its `sh` blocks."""
    check, names = Plan.__post_init__, {}

    def cut(plan):
        check(plan)
        vars(plan).update(steps=2, minutes=None)

    monkeypatch.setattr(Plan, "__post_init__", cut)
    tiny = PRESETS["tiny"]
    quick = replace(tiny, backbone=replace(tiny.backbone, patches=12), validation_shapes=24)
    monkeypatch.setitem(PRESETS, "tiny", quick)
    monkeypatch.setattr("pointcam.tasks.demo.demo_dataset", lambda: pointcam.procedural_dataset(60))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(plt, "show", plt.close)

    def run(text):
        count = 0
        for language, code in re.findall(r"(?ms)^```(python|sh)\n(.*?)^```", text):
            lines = re.findall(r"(?m)(?:^|bin/)pointcam (.*)", code.replace("\\\n", ""))
            if language == "python":
                exec(code, names)
            for line in lines:
                command(*shlex.split(line, comments=True))
            count += len(lines) + (language == "python")
        plt.close("all")
        return count

    return run


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_tutorial_runs(path, run_blocks, monkeypatch):
    monkeypatch.chdir(path.parent)
    blocks = []
    for cell in json.loads(path.read_bytes())["cells"]:
        if "#| gpu" not in (source := "".join(cell["source"])):
            blocks.append(f"```python\n{source}\n```" if cell["cell_type"] == "code" else source)
    assert run_blocks("\n".join(blocks)) >= 2


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """The files that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    for kind in ("mug", "lamp"):
        for seed in range(6):
            for path in (f"parts/{kind}/{seed}.stl", f"scans/{kind}{seed}.ply"):
                pointcam.write(path, procedural_mesh(kind, seed))
    rows = [f"{path.name},{path.stem[:-1]}\n" for path in Path("scans").iterdir()]
    Path("labels.csv").write_text("".join(["file,label\n", *rows]))
    pointcam.write("new/pump.stl", procedural_mesh("mug", 9))
    streets = pointcam.procedural_scenes(2, points=4000).scenes
    for path, street in zip(["labelled/a.laz", "new.laz"], streets, strict=True):
        pointcam.write(path, street.read())
    points = sculpted_cloud(2, 8000).points
    pointcam.write("scan1.ply", points[::2])
    pointcam.write("scan2.ply", np.roll(points[1::2], 1, axis=1))


@pytest.mark.parametrize("page, least", [("README.md", 13), ("nbs/reference/tools.md", 5)])
def test_a_page_runs(page, least, run_blocks, readers_files):
    assert run_blocks((ROOT / page).read_text("utf-8")) >= least


def test_the_pages_of_figures_match_the_benchmarks():
    for name, text in runpy.run_path(str(ROOT / "benchmarks/pages.py"))["pages"]().items():
        assert (ROOT / "nbs/reference" / name).read_text("utf-8") == text


@pytest.mark.parametrize("name", [each.callback.__name__ for each in cli.app.registered_commands])
def test_the_speed_page_has_two_sizes_of_each_command(name):
    assert (ROOT / "nbs/reference/speed.md").read_text("utf-8").count(f"\n| `{name}`") >= 2


def test_the_readmes_headline_figures_are_the_measured_ones():
    def rows(name):
        return json.loads((ROOT / f"benchmarks/results/{name}.json").read_bytes())["rows"]

    tiny, steps = rows("modelnet40")["tiny: mean"], rows("speed_steps")
    readme = " ".join((ROOT / "README.md").read_text("utf-8").split())
    for claim in [
        f"probe at {rows('bundled')['modelnet']['accuracy']:.3f}",
        f"{tiny['accuracy']:.3f}, against {tiny['untrained_accuracy']:.3f} untrained",
        f"points in {rows('scenes')['large']['10000000']['wall_seconds']:.0f} seconds",
        f"{rows('surfaces')['speed']['PCA normals, k = 30']['ratio']:.1f} times as fast as with",
        f"{steps['`paper`']['ratio']:.1f} times as fast as its plain form",
        f"or {steps['`paper`, `--one-mask`']['ratio']:.1f} with",
    ]:
        assert claim in readme


def test_the_citation_names_this_version():
    assert f"\nversion: {pointcam.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
