"""A folder of meshes to training-ready points, against a plain loop of trimesh and fpsample.

Both sides draw 16,384 points by area, keep 8,192 by farthest-point sampling, and normalise them.
The meshes have a few thousand triangles each, and are OFF, OBJ, PLY and STL in equal shares.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import fpsample
import numpy as np
import trimesh
from measuring import Results, command, race

import pointcam
from pointcam.data.designs import DESIGNS
from pointcam.data.procedural import procedural_mesh


def write_meshes(folder: Path, count: int) -> None:
    for i in range(count):
        name, suffix = list(DESIGNS)[i % len(DESIGNS)], ["off", "obj", "ply", "stl"][i // 12 % 4]
        mesh = procedural_mesh(name, i)
        (folder / name).mkdir(parents=True, exist_ok=True)
        mesh = trimesh.Trimesh(mesh.points, mesh.faces).subdivide().subdivide()
        mesh.export(folder / name / f"{i}.{suffix}")


def plain_loop(folder: Path) -> float:
    start = time.perf_counter()
    for path in folder.glob("*/*"):
        points = np.asarray(trimesh.load(path, process=False).sample(16384), np.float32)
        points = points[fpsample.bucket_fps_kdline_sampling(points, 8192, h=5)]
        points -= points.mean(axis=0)
        points /= np.linalg.norm(points, axis=1).max()
    return time.perf_counter() - start


results = Results("folders")
with tempfile.TemporaryDirectory() as scratch:
    os.environ["POINTCAM_CACHE"] = f"{scratch}/cache"
    for count in (48, 200, 2000):
        folder = Path(scratch, str(count))
        write_meshes(folder, count)
        first, plain = command("info", folder), plain_loop(folder)
        if count > 48:  # The first folder only warms up.
            row = {
                "seconds": first["wall_seconds"],
                "plain_seconds": plain,
                "ratio": plain / first["wall_seconds"],
                "peak_gb": first["peak_gb"],
                "again_command_seconds": statistics.median(
                    command("info", folder)["wall_seconds"] for _ in range(5)
                ),
                **race({"again_library_seconds": lambda f=folder: pointcam.load_dataset(f)}),
            }
            results.save(f"{count} meshes", row)
