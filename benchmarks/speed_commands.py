"""Every command, whole, on a small and a large input."""

import os
import shutil
import statistics
import time

import numpy as np
from measuring import command, python
from scipy.spatial.transform import Rotation

import pointcam
from pointcam.data.designs import DESIGNS
from pointcam.data.procedural import procedural_cloud
from pointcam.data.sculptures import sculpted_cloud, spoiled
from pointcam.networks.encoder import Encoder
from pointcam.tasks.presets import PRESETS


def write_clouds(folder, count):
    for i in range(count):
        name = list(DESIGNS)[i % len(DESIGNS)]
        pointcam.write(folder / name / f"{i}.ply", procedural_cloud(name, i, 2048).points)


def both_ways(name, *inputs, cold=False, **options):
    """One job by command and by its function. A `cold` one runs first with an empty cache."""

    def clear():
        if (out := options.get("out")) and out.is_dir():
            shutil.rmtree(out)

    line = [name, *inputs]
    for key, value in options.items():
        line += [f"--{key}", *[value] * (value is not True)]
    if cold:
        shutil.rmtree(os.environ["POINTCAM_CACHE"], ignore_errors=True)
    runs = [clear() or command(*line) for _ in range(1 + cold)]
    clear()
    call, start = getattr(pointcam, name), time.perf_counter()
    call(*([inputs] if len(inputs) > 1 else inputs), **options)
    return {
        "seconds": runs[-1]["wall_seconds"],
        "library_seconds": time.perf_counter() - start,
        **({"cold_seconds": runs[0]["wall_seconds"]} if cold else {}),
        "peak_gb": max(run["peak_gb"] for run in runs),
    }


def start_up(folder, file):
    line = "embed", file, "--out", folder / "a.npz"
    turns = [
        (command(*line)["wall_seconds"], python("-c", "import torch; print({})")["wall_seconds"])
        for _ in range(5)
    ]
    ours, bare = map(statistics.median, zip(*turns, strict=True))
    cold = command(*line, env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")})
    return {
        "seconds": ours,
        "cold_seconds": cold["wall_seconds"],
        "peak_gb": cold["peak_gb"],
        "note": f"`import torch` takes {bare:.2f} s. Cold compiles the kernels",
    }


def on_folders(folder):
    """The commands that read folders or models."""
    run, index, out = folder / "run", folder / "index.npz", folder / "out"
    pointcam.finetune(pointcam.procedural_dataset(120), run, steps=3)
    brief = {"out": out, "preset": "tiny", "steps": 5}
    for count in (300, 3000):
        write_clouds(
            data := folder / str(count) / "modelnet40", count
        )  # `reproduce` needs that name.
        jobs = {
            "`info`": (data, {"cold": True}),
            "`embed`": (data, {"out": index, "cold": True}),
            "`search`": (file := next(data.rglob("*.ply")), {"index": index}),
            "`duplicates`": (index, {}),
            "`embed` in any pose": (data, {"out": index, "pose": "any"}),
            "`probe`": (data, {}),
            "`predict`": (data, {"model": run, "out": folder / "labels.csv"}),
            "`fewshot`": (data, {"frozen": True, "shots": 4}),
            "`pretrain`": (data, {"out": out, "steps": 20}),
            "`finetune`": (data, {"out": out, "steps": 20}),
            "`ablate`": (data, brief | {"seeds": 1}),
            "`reproduce`": (data.parent, brief | {"cell": "pretrain"}),
        }
        for title, (given, options) in jobs.items():
            yield f"{title}, {count:,} files", both_ways(title.split("`")[1], given, **options)
    yield "`embed`, one small file", start_up(folder, file)
    for steps in (20, 200):
        yield f"`demo`, {steps} steps", both_ways("demo", out=out, steps=steps)
    for preset in ("tiny", "paper"):
        model = pointcam.Model(Encoder(PRESETS[preset].backbone)).save(folder / preset)
        yield f"`export`, `{preset}`", both_ways("export", out=folder / "a.onnx", model=model)


def on_clouds(folder):
    """The commands that read one cloud, or two."""
    shapes, rng = pointcam.procedural_dataset(120), np.random.default_rng(0)
    pointcam.finetune(shapes, folder / "parts", task="segment", steps=3)
    whole, first, second, out = (folder / f"{name}.ply" for name in ("whole", "a", "b", "out"))
    pointcam.reconstruct(sculpted_cloud(2, 2000))  # It compiles the kernels.
    for count in (10**4, 10**6):
        points = spoiled(sculpted_cloud(2, count).points, 0.001, 0.02, rng)
        low, high = np.quantile(points[:, 0], [0.15, 0.85])
        turn, even, odd = Rotation.random(rng=rng).as_matrix(), points[::2], points[1::2]
        pointcam.write(whole, points)
        pointcam.write(first, even[even[:, 0] < high])
        pointcam.write(second, odd[odd[:, 0] > low] @ turn)
        size = f"{count:,} points"
        parts = both_ways("predict", whole, model=folder / "parts", out=folder / "parts.ply")
        yield f"`predict` of parts, {size}", parts
        yield f"`show`, {size}", both_ways("show", whole, out=folder / "a.png")
        for name in ("normals", "clean"):
            yield f"`{name}`, {size}", both_ways(name, whole, out=out)
        for name in ("align", "reconstruct"):
            yield f"`{name}`, {size}", both_ways(name, first, second, out=out)
