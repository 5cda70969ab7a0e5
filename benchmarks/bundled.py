"""The bundled weights on data that they never saw, beside the same network untrained.

    python benchmarks/bundled.py [SECTION ...]

Finished sections are skipped. Delete `results/bundled.json` after the weights change.
"""

import runpy
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from copies import noisy_sampling, real_meshes
from measuring import Results, shared, versus
from scipy.spatial.transform import Rotation

import pointcam
from pointcam.data.designs import DESIGNS
from pointcam.data.inventions import invented_mesh
from pointcam.data.procedural import procedural_mesh
from pointcam.data.samples import take_sample
from pointcam.data.targets import find_targets
from pointcam.tasks.index import Index
from pointcam.tasks.metric import with_metrics
from pointcam.tasks.probe import Frozen, head_settings


def probed(data, **options):
    result = pointcam.probe(data, **options)
    return {name: getattr(result, name) for name in ("accuracy", "untrained_accuracy")}


def changed(dataset, change):
    samples = [take_sample(pointcam.Shape(change(sample.points))) for sample in dataset.samples]
    return replace(dataset, samples=samples)


def modelnet():
    return probed(shared("data/modelnet40"))


def dales():
    data = shared("data/dales_objects")
    return {"plain": probed(data), "keep_size": probed(data, keep_size=True)}


def turned():
    """Every shape, in training and in test, has a random rotation of its own."""
    rng, data = np.random.default_rng(0), pointcam.load_dataset(shared("data/modelnet40"))
    data = changed(data, lambda points: Rotation.random(rng=rng).apply(points))
    return {pose: probed(data, pose=pose) for pose in ("fixed", "any")}


def robustness():
    """The head learns from clean shapes, and only the test shapes are spoilt."""
    rng, data = np.random.default_rng(0), pointcam.load_dataset(shared("data/modelnet40"))

    def one_side(points, share):
        return points[np.argsort(points @ rng.normal(size=3))[: round(share * len(points))]]

    harms = {
        "noise": ((0, 0.01, 0.02, 0.04), lambda p, sigma: rng.normal(p, sigma)),
        "points": ((1, 0.5, 0.25), lambda p, share: rng.permutation(p)[: round(share * len(p))]),
        "side": ((1, 0.75, 0.5), one_side),
    }
    targets, rows = find_targets(data, "classify"), {}
    test, truth, model = data.take(targets.test), targets.values[targets.test], pointcam.load()
    for name, network in {"bundled": model, "untrained": model.untrained(data.samples)}.items():
        frozen = Frozen(network, data, targets.train, targets.values)
        network.head = frozen.fit(head_settings(network, targets, False), targets.train).head

        def accuracy(shapes, network=network):
            return float(np.mean(network.outputs(shapes.samples).argmax(axis=1) == truth))

        clean = accuracy(test)
        rows[name] = {
            harm: {levels[0]: clean}
            | {x: accuracy(changed(test, lambda p, x=x, f=spoil: f(p, x))) for x in levels[1:]}
            for harm, (levels, spoil) in harms.items()
        }
    return rows


def retrieval():
    """200 meshes: 20 real ones, 90 designs and 90 inventions. Each is a query twice."""
    meshes = real_meshes() + [procedural_mesh([*DESIGNS][i % 12], 5000 + i) for i in range(90)]
    meshes += [invented_mesh(5000 + i) for i in range(90)]
    rng, library, rows = np.random.default_rng(0), pointcam.load_dataset(meshes), {}
    queries = {
        "whole": (1, [noisy_sampling(mesh, rng) for mesh in meshes]),
        "one side": (5, [noisy_sampling(mesh, rng, one_side=True) for mesh in meshes]),
    }
    model, own = pointcam.load(pose="any"), np.arange(len(meshes))
    untrained = with_metrics(model.untrained(library.samples), ("any",))
    for name, network in {"bundled": model, "untrained": untrained}.items():
        plain = Index(network.embed(library), own.astype(str), np.ones(len(own)), own)
        indexes = {"": replace(plain, metric=network.metrics["any"].numpy()), ", no metric": plain}
        for kind, (top, clouds) in queries.items():
            embeddings = network.embed(clouds)
            for how, index in indexes.items():
                found = (index.nearest(embeddings, top)[1] == own[:, None]).any(axis=1)
                rows[f"{name}{how}, {kind}"] = {
                    "share": found.mean(),
                    "real": int(found[:20].sum()),
                }
    return rows


def speed():
    """256 raw clouds of 1,024 points. The baseline is given its patches."""
    plain = runpy.run_path(str(shared("baseline/plain_pointcam.py")))
    clouds = [sample.points for sample in pointcam.procedural_dataset(256, seed=7).samples]
    embed = torch.inference_mode()(plain["Encoder"](0.0).eval().embed)
    view, model = plain["random_view"](32, 64, "cpu"), pointcam.load(device="cpu")

    def baseline():
        return [embed(view) for _ in range(8)]

    return {
        pose: versus(partial(model.embed, clouds, pose=pose), "the plain paper form", baseline, 1)
        for pose in ("fixed", "upright", "any")
    }


SECTIONS = {f.__name__: f for f in (modelnet, dales, retrieval, robustness, turned, speed)}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        if section not in Results("bundled").rows:
            row = SECTIONS[section]()
            Results("bundled").save(section, row)
