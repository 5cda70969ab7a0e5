"""Each job, through the library and the command. No time depends on how well a model is trained."""

import os
import runpy
import shutil
import statistics
import time
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from measuring import command, compared, needed, python, race, versus

import pointcam
from pointcam.data.designs import DESIGNS
from pointcam.data.procedural import procedural_cloud
from pointcam.evaluation.probing import standardise
from pointcam.evaluation.svm import LinearSVM
from pointcam.geometry.ordering import spatial_order
from pointcam.geometry.sampling import farthest_points
from pointcam.networks.encoder import Encoder
from pointcam.tasks.presets import PRESETS


def our_sampling(points):
    order = spatial_order(points)
    return order[farthest_points(points.take(order, axis=0)[None], 1024)[0]]


def sampling():
    import fpsample

    for count in (8192, 10**6):
        points = procedural_cloud("animal", 5, count).points
        points = points - points.mean(axis=0)
        points = (points / np.linalg.norm(points, axis=1).max()).astype(np.float32)
        calls = {
            f"fpsample, k-d line, h={h}": partial(
                fpsample.bucket_fps_kdline_sampling, points, 1024, h
            )
            for h in (3, 5, 7, 9)
        }
        seconds = race(calls | {"ours": partial(our_sampling, points)}, 5)
        best = min(calls, key=seconds.get)
        yield f"Sampling 1,024 of {count:,} points", compared(seconds["ours"], best, seconds[best])


def probing(model):
    from sklearn.svm import LinearSVC

    for count in (240, 4800):
        shapes = pointcam.procedural_dataset(count, seed=3)
        embeddings = model.embed(shapes)
        features = standardise(embeddings, embeddings)
        signs = 2.0 * torch.eye(len(shapes.classes))[shapes.labels].T.contiguous() - 1
        peer = partial(LinearSVC(C=0.01, dual=False).fit, features.numpy(), shapes.labels)
        row = versus(lambda x=features, y=signs: LinearSVM(x).fit(y, 0.01), "`LinearSVC`", peer, 1)
        yield f"The probe's SVM, {count:,} shapes", row


def searching(model, folder):
    from sklearn.neighbors import NearestNeighbors

    pointcam.embed(pointcam.procedural_dataset(120), folder / "index.npz", model=model)
    small, rng = pointcam.load_index(folder / "index.npz"), np.random.default_rng(0)
    query = procedural_cloud("chair", 1).points
    for count in (1000, 100_000):
        rows = rng.choice(small.embeddings, count)
        rows += rng.normal(0, 0.1, rows.shape).astype(np.float32)
        index = replace(small, embeddings=rows, ids=np.arange(count).astype(str))
        peer = NearestNeighbors(metric="cosine").fit(rows)
        row = versus(
            partial(pointcam.search, query, index),
            "`NearestNeighbors`, after our embedding",
            lambda peer=peer: peer.kneighbors(model.embed(query)),
            11,
        )
        yield f"A query from raw points, {count:,} embeddings", row


def parts(folder):
    """Library calls in float32, with `tiny` unless another preset is named. Our sampling includes
    putting the points in order, and faces the quickest of fpsample's four tree heights."""
    shapes = pointcam.procedural_dataset(32)
    model = pointcam.Model(Encoder(PRESETS["tiny"].backbone)).untrained(shapes.samples)
    model.save(folder)
    yield from sampling()
    for count in (500_000, 5_000_000):
        embed = partial(model.embed, procedural_cloud("aeroplane", 2, count).points)
        yield f"Embedding one cloud of {count:,} points", race({"seconds": embed}, 3)
    yield from probing(model)
    yield from searching(model, folder)

    plain = runpy.run_path(str(needed("baseline/plain_pointcam.py")))
    encoder, paper = (
        plain["Encoder"](0.0).eval(),
        pointcam.Model(Encoder(PRESETS["paper"].backbone)),
    )
    for count in (1, 32):
        clouds = [sample.points for sample in shapes.samples[:count]]
        peer = partial(
            torch.inference_mode()(encoder.embed), plain["random_view"](count, 64, "cpu")
        )
        row = versus(partial(paper.embed, clouds), "the plain form, given its patches", peer, 5)
        yield f"Embedding raw points with `paper`, a batch of {count}", row


def write_clouds(folder, count):
    for i in range(count):
        name = list(DESIGNS)[i % len(DESIGNS)]
        pointcam.write(folder / name / f"{i}.ply", procedural_cloud(name, i, 2048).points)


def both_ways(name, data, cold=True, **options):
    """One job by command, with an empty cache and a full one, and by its function."""

    def clear():
        if (out := options.get("out")) and out.is_dir():
            shutil.rmtree(out)

    line = [name, data]
    for key, value in options.items():
        line += [f"--{key}", *[value] * (value is not True)]
    shutil.rmtree(os.environ["POINTCAM_CACHE"], ignore_errors=True)
    runs = [clear() or command(*line) for _ in range(1 + cold)]
    clear()
    call, start = getattr(pointcam, name), time.perf_counter()
    call(data, **options)
    return {
        "seconds": runs[-1]["wall_seconds"],
        "library_seconds": time.perf_counter() - start,
        **({"cold_seconds": runs[0]["wall_seconds"]} if cold else {}),
        "peak_gb": max(run["peak_gb"] for run in runs),
    }


def start_up(folder, model):
    line = "embed", next((folder / "300").glob("*/*")), "--model", model, "--out", folder / "a.npz"
    turns = [
        (command(*line)["wall_seconds"], python("-c", "import torch; print({})")["wall_seconds"])
        for _ in range(7)
    ]
    ours, bare = map(statistics.median, zip(*turns, strict=True))
    cold = command(*line, env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")})
    return {
        "seconds": ours,
        "cold_seconds": cold["wall_seconds"],
        "peak_gb": cold["peak_gb"],
        "note": f"`import torch` takes {bare:.2f} s. Cold compiles the kernels",
    }


def commands(folder):
    """Whole commands with `tiny`, on folders of PLY clouds of 2,048 points, one run each. A cold
    run has no cached samples. "In Python" is the function of the same name, with its imports done.
    Training takes 20 steps."""
    run, index, shapes = folder / "run", folder / "index.npz", pointcam.procedural_dataset(120)
    pointcam.finetune(shapes, run, backbone="transformer", steps=3)
    for count in (300, 3000):
        write_clouds(data := folder / str(count), count)
        jobs = {
            "embed": {"model": run, "out": index},
            "probe": {"model": run},
            "predict": {"model": run, "out": folder / "labels.csv"},
            "fewshot": {"model": run, "frozen": True, "shots": 5},
            "pretrain": {"out": folder / "pretrained", "steps": 20},
            "finetune": {"model": run, "out": folder / "tuned", "steps": 20},
        }
        for name, options in jobs.items():
            yield f"`{name}`, {count:,} files", both_ways(name, data, **options)
        query = next(data.glob("*/*"))
        yield f"`search`, {count:,} files", both_ways("search", query, False, index=index)
        yield (
            f"`embed --pose any`, {count:,} files",
            both_ways("embed", data, False, out=index, pose="any"),
        )
        yield f"`duplicates`, {count:,} files", both_ways("duplicates", index, False)
    yield "`embed`, one small file", start_up(folder, run)

    pointcam.finetune(shapes, folder / "parts", task="segment", backbone="transformer", steps=3)
    for count in (10**4, 10**6):
        pointcam.write(cloud := folder / "cloud.ply", procedural_cloud("chair", 1, count).points)
        options = {"model": folder / "parts", "out": folder / "labelled.ply"}
        yield f"`predict`, parts of {count:,} points", both_ways("predict", cloud, False, **options)
        yield f"`show`, {count:,} points", both_ways("show", cloud, False, out=folder / "a.png")
