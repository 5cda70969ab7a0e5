"""Scenes: accuracy, what PointContrast gains, and the cost of a large file.

    python benchmarks/scenes.py [SECTION ...]

Finished sections are skipped.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measuring import RUNS, Results, command, shared

import pointcam
from pointcam import Shape

KEPT = "accuracy", "commonest_accuracy", "miou", "steps", "voxel"


def kitti_folder(root, names=None):
    """The shared frames, in the published layout."""
    with np.load(shared("data/semantickitti_frames.npz")) as frames:
        for name in names or frames["names"]:
            sequence, number = name.split("_")
            for folder, suffix, values in [
                ("velodyne", "bin", frames[f"points_{name}"].astype("<f4")),
                ("labels", "label", frames[f"labels_{name}"].astype("<u4")),
            ]:
                path = root / "sequences" / sequence / folder / f"{number}.{suffix}"
                path.parent.mkdir(parents=True, exist_ok=True)
                values.tofile(path)
    return root


def kitti(folder):
    """Ten minutes on the two frames of sequence 00, scored on the two of 08."""
    options = "--backbone", "sparse", "--minutes", 10, "--out", RUNS / "kitti"
    summary = command("finetune", kitti_folder(folder), "--task", "segment", *options)
    scenes, model = pointcam.load_scenes(folder), pointcam.load(RUNS / "kitti")
    row = {key: summary[key] for key in (*KEPT, "iou")}
    for number, scene in enumerate(scenes.scenes):
        if scene.split == "validation":
            classes, truth = scenes.labels(number, shape := scene.read())
            right = model.predict(shape) == np.array(classes)[truth]
            row[scene.id] = {
                "accuracy": right[truth >= 0].mean(),
                "of_all_points": np.mean(right & (truth >= 0)),
            }
    return row


def survey_tile():
    return pointcam.read(next(shared("data/native/lidarhd").glob("*.laz")))


def survey(folder):
    """Four minutes on one half of the tile, and scored on the other. Then moved and shuffled."""
    tile = survey_tile()
    along = tile.points[:, np.ptp(tile.points, axis=0).argmax()]
    for split, rows in {
        "train": along < np.median(along),
        "test": along >= np.median(along),
    }.items():
        pointcam.write(
            folder / split / "half.laz", Shape(tile.points[rows], labels=tile.labels[rows])
        )
    options = "--scene", "--ignore-labels", "0,1", "--minutes", 4, "--out", RUNS / "survey"
    summary = command("finetune", folder, "--task", "segment", *options)
    model, order = pointcam.load(RUNS / "survey"), np.random.default_rng(0).permutation(len(along))
    local = tile.points - tile.points.mean(axis=0)
    labels = model.predict(local)
    return {key: summary[key] for key in KEPT} | {
        "changed_by_moving": np.mean(model.predict(tile.points) != labels),
        "changed_by_shuffling": np.mean(model.predict(local[order]) != labels[order]),
    }


def large(folder):
    """The tile, repeated side by side in one LAS file, labelled by the model of `survey`."""
    tile, rows = survey_tile(), {}
    for count in (10**6, 10**7):
        source = np.arange(count) % len(tile.points)
        x, y = np.divmod(np.arange(count) // len(tile.points), 12 if count > 10**6 else 4)
        shifts = np.column_stack([x, y, 0 * x]) * np.ptp(tile.points, axis=0)
        arrays = {name: values[source] for name, values in tile.attributes.items()}
        fields = {name: values[source] for name, values in tile.fields.items()}
        pointcam.write(
            folder / "a.las",
            replace(tile, points=tile.points[source] + shifts, fields=fields, **arrays),
        )
        del source, x, y, shifts, arrays, fields
        result = command(
            "predict", folder / "a.las", "--model", RUNS / "survey", "--out", folder / "b.las"
        )
        rows[count] = {key: result[key] for key in ("wall_seconds", "peak_gb")}
    return rows


def one_label_in_a_hundred(read, seed):
    shape = read()
    kept = np.random.default_rng(seed).random(len(shape.points)) < 0.01
    return replace(shape, labels=np.where(kept, shape.labels, -1))


def few_labels(seed, folder):
    """Eight rooms with 1% of their labels, after pre-training on 60 or not, scored on 16 others."""
    rooms = pointcam.procedural_scenes(76, "room", seed, points=12_000)
    scenes = [
        replace(scene, read=partial(one_label_in_a_hundred, scene.read, [seed, i]))
        for i, scene in enumerate(rooms.scenes[:8])
    ] + [replace(scene, split="test") for scene in rooms.scenes[60:]]
    start = pointcam.pretrain(replace(rooms, scenes=rooms.scenes[:60]), steps=400, seed=seed)
    row = {"matched": start.summary.matched, "matched_before": start.summary.matched_before}
    for name, model in {"from nothing": None, "PointContrast": start}.items():
        summary = pointcam.finetune(
            replace(rooms, scenes=scenes), model=model, steps=200, seed=seed
        ).summary
        row[name] = {"accuracy": summary.accuracy, "miou": summary.miou}
    return row


SECTIONS = {f.__name__: f for f in (kitti, survey, large)}
SECTIONS |= {f"few_labels_{seed}": partial(few_labels, seed) for seed in range(3)}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        if section not in Results("scenes").rows:
            with tempfile.TemporaryDirectory() as scratch:
                row = SECTIONS[section](Path(scratch))
            Results("scenes").save(section, row)
