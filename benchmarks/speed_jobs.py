"""The parts of each job, through the library. No time depends on how well a model is trained."""

import runpy
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from measuring import compared, needed, race, versus

import pointcam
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
        ids, sizes = np.arange(count).astype(str), np.ones(count)
        index = replace(small, embeddings=rows, ids=ids, sizes=sizes)
        peer = NearestNeighbors(metric="cosine").fit(rows)
        row = versus(
            partial(pointcam.search, query, index),
            "`NearestNeighbors`, after our embedding",
            lambda peer=peer: peer.kneighbors(model.embed(query)),
            11,
        )
        yield f"A query from raw points, {count:,} embeddings", row


def parts(folder):
    """Sampling, embedding, probing and searching."""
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
