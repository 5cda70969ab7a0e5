"""Large files, from a path to float64 coordinates, against the usual library for each."""

import tempfile
from pathlib import Path

import laspy
import numpy as np
import trimesh
from measuring import Results, race

import pointcam


def with_trimesh(path: Path) -> object:
    loaded = trimesh.load(path, process=False)
    return np.asarray(loaded.vertices, np.float64), getattr(loaded, "faces", None)


def write_files(folder: Path) -> None:
    points = np.random.default_rng(0).uniform(-50, 50, (1_000_000, 3))
    pointcam.write(folder / "cloud.ply", points.astype(np.float32))
    np.savetxt(folder / "cloud.xyz", points, fmt="%.6f")
    las = laspy.create(point_format=1, file_version="1.2")
    las.header.scales = [0.001] * 3
    las.x, las.y, las.z = points.T
    las.write(folder / "cloud.las")
    torus = trimesh.creation.torus(3, 1, major_sections=500, minor_sections=200)
    for name in ("mesh.off", "mesh.obj"):
        torus.export(folder / name, digits=6)


results = Results("reading")
with tempfile.TemporaryDirectory() as folder:
    write_files(Path(folder))
    for path in sorted(Path(folder).iterdir()):
        peer = "laspy" if path.suffix == ".las" else "trimesh"
        load = (lambda path: laspy.read(path).xyz) if peer == "laspy" else with_trimesh
        calls = {"pointcam": pointcam.read, peer: load}
        seconds = race(
            {name: lambda call=call, path=path: call(path) for name, call in calls.items()}, 11
        )
        results.save(path.name, seconds | {"ratio": seconds[peer] / seconds["pointcam"]})
