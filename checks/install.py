"""Install the package in each way, into new environments outside the checkout, and use it.

    python checks/install.py [wheel] [sdist] [git] [oldest]

"oldest" is the wheel with the lower bound of each library that it names. This needs uv.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = sys.executable, "-m", "uv", "--quiet"
SHAPES = """
import pathlib, pointcam
from pointcam.data.procedural import procedural_mesh
assert pathlib.Path(pointcam.__file__).with_name("py.typed").exists()
for kind in ("mug", "lamp", "chair"):
    pointcam.write(f"parts/{kind}.stl", procedural_mesh(kind))
"""
LICENCES = """
import json
from importlib.metadata import distributions
def declared(m):
    classes = [c for c in m.get_all("Classifier", []) if c.startswith("License")]
    return m.get("License-Expression") or " ".join(classes) or m.get("License", "")[:200]
print(json.dumps({d.name.lower().replace("_", "-"): declared(d.metadata) for d in distributions()}))
"""


def check(requirements: list[object], folder: Path) -> None:
    """Nothing but pointcam may be built from source, and the usual compilers fail if called."""

    def run(*line: object) -> str:
        settings = {"CC": "false", "CXX": "false", "POINTCAM_CACHE": str(folder / "cache")}
        outside = {name: x for name, x in os.environ.items() if name != "PYTHONPATH"} | settings
        return subprocess.check_output([*map(str, line)], cwd=folder, env=outside, text=True)

    folder.mkdir()
    scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    python, pointcam = scripts / "python", scripts / "pointcam"
    run(*UV, "venv", "--python", sys.executable, "env")
    only = "--only-binary", ":all:", "--no-binary", "pointcam"
    is_wheel = str(requirements[0]).endswith(".whl")
    run(*UV, "pip", "install", "--python", "env", *only[: 2 if is_wheel else 4], *requirements)

    licences = json.loads(run(python, "-c", LICENCES))
    assert not licences.keys() & {"nbdev", "jupyter-server", "jupyterlab", "notebook"}
    assert not [name for name, text in licences.items() if re.search(r"GPL|GNU", text)], licences
    run(python, "-c", SHAPES)
    assert json.loads(run(pointcam, "demo", "--steps", 5, "--json"))["accuracy"] > 0.5
    run(pointcam, "embed", "parts/*.stl", "--out", "parts.npz")
    found = json.loads(run(pointcam, "search", "parts/mug.stl", "--index", "parts.npz", "--json"))
    assert found["matches"][0]["id"] == "mug.stl"
    print(f"{folder.name}: demo, embed and search ran, with {len(licences)} packages.", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    subprocess.run([*UV, "build", "--out-dir", scratch, ROOT], check=True)
    wheel, sdist = (next(Path(scratch).glob(pattern)) for pattern in ("*.whl", "*.tar.gz"))
    bounds = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    ways = {
        "wheel": [wheel],
        "sdist": [sdist],
        "git": [f"pointcam @ git+{ROOT.as_uri()}"],
        "oldest": [wheel, "--resolution", "lowest-direct", *bounds],
    }
    for way in sys.argv[1:] or ways:
        check(ways[way], Path(scratch, way))
