"""Reading files and folders, against the usual library for each."""

import statistics
import time

import numpy as np
from measuring import command, compared, race, versus

import pointcam
from pointcam.data.designs import DESIGNS
from pointcam.data.procedural import procedural_mesh


def write_files(folder, count):
    import laspy
    import trimesh

    points = np.random.default_rng(0).uniform(-50, 50, (count, 3))
    pointcam.write(folder / "cloud.ply", points.astype(np.float32))
    np.savetxt(folder / "cloud.xyz", points, fmt="%.6f")
    las = laspy.create(point_format=1, file_version="1.2")
    las.header.scales = [0.001] * 3
    las.x, las.y, las.z = points.T
    las.write(folder / "cloud.las")
    side = round((count / 10**4) ** 0.5)
    torus = trimesh.creation.torus(3, 1, major_sections=50 * side, minor_sections=20 * side)
    for name in ("mesh.off", "mesh.obj"):
        torus.export(folder / name, digits=6)
    return {"cloud": f"{count:,} points", "mesh": f"{len(torus.faces):,} faces"}


def files(folder):
    """Reading one file, against its usual library."""
    import laspy
    import trimesh

    def with_trimesh(path):
        loaded = trimesh.load(path, process=False)
        return np.asarray(loaded.vertices, np.float64), getattr(loaded, "faces", None)

    for count in (10**4, 10**6):
        sizes = write_files(folder, count)
        for path in sorted(folder.iterdir()):
            peer = "laspy" if path.suffix == ".las" else "trimesh"
            load = (lambda path: laspy.read(path).xyz) if peer == "laspy" else with_trimesh
            row = versus(lambda p=path: pointcam.read(p), peer, lambda p=path, f=load: f(p), 9)
            yield f"{sizes[path.stem]}, `{path.suffix}`", row


def write_meshes(folder, count):
    import trimesh

    for i in range(count):
        name, suffix = list(DESIGNS)[i % len(DESIGNS)], ["off", "obj", "ply", "stl"][i // 12 % 4]
        mesh = procedural_mesh(name, i)
        (folder / name).mkdir(parents=True, exist_ok=True)
        mesh = trimesh.Trimesh(mesh.points, mesh.faces).subdivide().subdivide()
        mesh.export(folder / name / f"{i}.{suffix}")


def plain_loop(folder):
    import fpsample
    import trimesh

    start = time.perf_counter()
    for path in folder.glob("*/*"):
        points = np.asarray(trimesh.load(path, process=False).sample(16384), np.float32)
        points = points[fpsample.bucket_fps_kdline_sampling(points, 8192, h=5)]
        points -= points.mean(axis=0)
        points /= np.linalg.norm(points, axis=1).max()
    return time.perf_counter() - start


def folders(scratch):
    """Reading a folder of meshes, against a plain loop."""
    for count in (48, 200, 2000):
        write_meshes(folder := scratch / str(count), count)
        first, plain = command("info", folder), plain_loop(folder)
        if count > 48:  # The first folder only warms up.
            row = compared(first["wall_seconds"], "trimesh and fpsample", plain)
            yield f"{count:,} meshes", row | {"peak_gb": first["peak_gb"]}
            again = statistics.median(command("info", folder)["wall_seconds"] for _ in range(5))
            library = race({"library_seconds": lambda f=folder: pointcam.load_dataset(f)})
            yield f"{count:,} meshes again", {"seconds": again} | library
