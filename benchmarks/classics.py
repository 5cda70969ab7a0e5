"""Every backbone at `tiny`, from nothing, on three data sets. Finished rows are skipped.

    python benchmarks/classics.py [PART OF A ROW'S NAME ...]

The ModelNet40 classifiers are then tested on spoiled shapes, and timed. The row "pointcam" starts
from the bundled weights.
"""

import sys
from functools import partial

import numpy as np
from measuring import RUNS, Results, command, race, shared
from scipy.spatial.transform import Rotation

import pointcam

FAMILIES = "pointnet", "pointnet2", "dgcnn", "kpconv", "sparse", "point-transformer", "pct"
VARIANTS = "pointnet2-msg", "pointnet2-mrg", "kpconv-deformable"
JOBS = {
    "modelnet40": ((*FAMILIES, "pointcam"), "--minutes", 10),
    "dales_objects": (FAMILIES + VARIANTS, "--minutes", 2),
    "psb_parts": (FAMILIES, "--minutes", 5, "--task", "segment"),
}
KEPT = "accuracy", "class_accuracy", "instance_miou", "steps", "seconds", "peak_gb"


def thinned(points, count, rng):
    return points[np.sort(rng.permutation(len(points))[:count])]


def noisy(points, spread, rng):
    return points + rng.normal(0, spread, points.shape).astype(np.float32)


def tilted(points, degrees, rng):
    axis = rng.normal(size=3)
    turn = Rotation.from_rotvec(degrees * axis / np.linalg.norm(axis), degrees=True)
    return turn.apply(points).astype(np.float32)


HARMS = {
    "points": (thinned, (512, 256, 128, 64)),
    "noise": (noisy, (0.01, 0.02, 0.04)),
    "degrees": (tilted, (15, 30, 60)),
}


def examine(run, data):
    """Accuracy on every second test shape under each harm, the size, and the speed."""
    model, dataset = pointcam.load(run), pointcam.load_dataset(data)
    test, rng = dataset.take(dataset.rows("test")[::2]), np.random.default_rng(0)

    def accuracy(spoil):
        samples = [sample._replace(points=spoil(sample.points)) for sample in test.samples]
        return np.mean(np.array(model.classes)[model.outputs(samples).argmax(axis=1)] == test.names)

    row = {
        harm: {amount: accuracy(lambda x, a=amount, f=spoil: f(x, a, rng)) for amount in amounts}
        for harm, (spoil, amounts) in HARMS.items()
    }
    seconds = race({"embed": partial(model.embed_samples, test.samples[:256])}, 3)["embed"]
    count = sum(p.numel() for part in (model.backbone, model.head) for p in part.parameters())
    return row | {
        "unspoiled": accuracy(np.copy),
        "parameters": count,
        "shapes_a_second": 256 / seconds,
    }


for data, (backbones, *options) in JOBS.items():
    for backbone in backbones:
        name, run = f"{data}: {backbone}", RUNS / f"classics-{data}-{backbone}"
        if name not in Results("classics").rows and all(part in name for part in sys.argv[1:]):
            start = () if backbone == "pointcam" else ("--backbone", backbone)
            summary = command("finetune", shared(f"data/{data}"), "--out", run, *start, *options)
            row = {key: summary[key] for key in KEPT if summary[key] is not None}
            row |= examine(run, shared(f"data/{data}")) if data == "modelnet40" else {}
            Results("classics").save(name, row)
