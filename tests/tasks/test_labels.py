import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import pointcam
from pointcam import InputError, Shape
from pointcam.data.designs import PART_NAMES
from pointcam.data.procedural import procedural_cloud, procedural_mesh

QUICK = {"steps": 2, "batch_size": 4}


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_predict_repeats_the_reported_accuracy(command, model, run, tmp_path):
    for name, label in [("chair", "=seat, é"), ("bench", "bench")]:
        for seed in range(10):
            split = "test" if seed < 4 else "train"
            pointcam.write(tmp_path / f"d/{split}/{label}/{seed}.ply", procedural_cloud(name, seed))
    options = "finetune", tmp_path / "d", "--model", run, "--out", tmp_path / "run", "--steps", 3
    summary = command(*options)
    assert command(*options) == summary and np.sum(summary["confusion"]) == 8
    command(
        "predict", tmp_path / "d/test", "--model", tmp_path / "run", "--out", tmp_path / "p.csv"
    )
    rows = table(tmp_path / "p.csv")
    assert np.mean([row["id"].startswith(row["prediction"]) for row in rows]) == summary["accuracy"]
    assert rows[0]["id"] == "'=seat, é/0.ply" and 0.5 <= float(rows[0]["confidence"]) <= 1
    assert table(tmp_path / "run/confusion.csv")[0]["true ↓"] == "'=seat, é"


def test_fine_tuning_leaves_the_callers_model_alone(shapes, model, classifier):
    assert model.head is None and pointcam.load(classifier).fingerprint != model.fingerprint
    probabilities = pointcam.load(classifier).predict_proba(shapes.take(range(5)))
    np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(5), rtol=1e-5)


def test_test_labels_choose_nothing(shapes, model):
    split = replace(shapes, given_splits=["train"] * 96 + ["test"] * 24)
    other = replace(split, names=split.names[:96] + split.names[96:][::-1])
    first, second = (pointcam.finetune(data, model=model, **QUICK) for data in (split, other))
    assert np.array_equal(first.predict_proba(shapes), second.predict_proba(shapes))


@pytest.fixture
def sized():
    """Mugs whose class and volume depend on their size alone."""
    scales = np.random.default_rng(0).uniform(1, 4, 80)
    return [
        procedural_cloud("mug", i, 256).points * scale for i, scale in enumerate(scales)
    ], scales


def test_the_probe_says_when_size_would_help_and_then_keeps_it(sized, model, tmp_path):
    clouds, scales = sized
    labels = np.where(scales > 2.5, "large", "small")
    assert pointcam.probe(clouds, model, labels=labels).size_gain > 0.15
    assert pointcam.probe(clouds, model, tmp_path, labels=labels, keep_size=True).accuracy > 0.8
    saved = pointcam.load(tmp_path)
    assert saved.predict([clouds[0] / scales[0], clouds[0] / scales[0] * 4]).tolist() == [
        "small",
        "large",
    ]
    assert pointcam.probe(clouds, saved, labels=labels).accuracy > 0.8


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_regression_answers_in_the_users_units(sized, model, tmp_path, unit):
    clouds, _ = sized
    volumes = np.array([np.ptp(cloud, axis=0).prod() for cloud in clouds]) * unit
    tuned = pointcam.finetune(
        clouds, tmp_path, model=model, labels=volumes, task="regress", **QUICK
    )
    assert tuned.summary.mae < 0.5 * tuned.summary.mean_guess_mae
    rows = list(map(int, json.loads((tmp_path / "split.json").read_text())["test"]))
    error = abs(
        pointcam.load(tmp_path).predict([clouds[row] for row in rows]) - volumes[rows]
    ).mean()
    assert error == pytest.approx(tuned.summary.mae)


def test_colour_reaches_the_network(model, tmp_path):
    def coloured(seed):
        cloud = procedural_cloud("mug", seed, 256)
        return replace(
            cloud,
            colours=np.tile(np.eye(3)[seed % 2], (256, 1)),
            intensity=cloud.points[:, 2] * 900,
        )

    clouds, labels = [coloured(seed) for seed in range(40)], ["red", "green"] * 20
    trained = pointcam.pretrain(
        clouds, tmp_path, model=model, features="intensity,colours,normals", **QUICK
    )
    assert pointcam.load(tmp_path).preprocessing.features == ["normals", "colours", "intensity"]
    assert np.array_equal(pointcam.load(tmp_path).embed(clouds), trained.embed(clouds))
    options = {"labels": labels, "steps": 5, "batch_size": 8, "features": ["colours"]}
    assert pointcam.finetune(clouds, backbone="transformer", **options).summary.accuracy == 1
    with pytest.raises(InputError, match="reads normals, which 1 of 1"):
        trained.embed(clouds[0].points)


def test_parts_come_back_on_the_users_own_points(model, command, tmp_path):
    def named(seed):
        cloud = procedural_cloud("chair", seed, 9000 if seed < 5 else 300)
        return replace(cloud, labels=np.array(PART_NAMES)[cloud.labels])

    shapes = [named(seed) for seed in range(10)]
    tuned = pointcam.finetune(shapes, tmp_path / "run", task="segment", model=model, **QUICK)
    held = [shapes[int(id)] for id in json.loads((tmp_path / "run/split.json").read_text())["test"]]
    right = np.concatenate([tuned.predict(shape) == shape.labels for shape in held])
    assert right.mean() == tuned.summary.accuracy

    points = shapes[0].points * 30 + [512345, 5401234, 210]
    pointcam.write(tmp_path / "new/a.laz", points)
    pointcam.write(tmp_path / "new/b.stl", procedural_mesh("chair"))
    result = command(
        "predict", tmp_path / "new", "--model", tmp_path / "run", "--out", tmp_path / "out"
    )
    for given, written in [("a.laz", "a.laz"), ("b.stl", "b.stl.ply")]:
        labelled = pointcam.read(tmp_path / "out" / written)
        assert np.array_equal(labelled.points, pointcam.read(tmp_path / "new" / given).points)
        names = [result["parts"][str(label)] for label in labelled.labels]
        assert names == tuned.predict(tmp_path / "new" / given).tolist()
    points[3] = np.nan
    assert tuned.predict(points)[3] == "" and np.isnan(tuned.predict_proba(points)[3]).all()


@pytest.mark.parametrize("task", ["classify", "segment"])
def test_the_papers_recipes_run(shapes, model, task):
    few = shapes.take([row for row in range(60) if row % 12 < 2])
    tuned = pointcam.finetune(few, model=model, preset="paper", task=task, **QUICK)
    assert tuned.backbone.settings.patches == {"classify": 64, "segment": 128}[task]
    assert len(tuned.head.settings.hidden) == 2 and tuned.summary.steps == 2


def test_fewshot_folds_are_seeded(model):
    data = pointcam.procedural_dataset(264, points=128)
    first, again, other = (
        pointcam.fewshot(data, 3, 2, model=model, frozen=True, seed=s) for s in (0, 0, 1)
    )
    assert first.folds == again.folds != other.folds and len(first.folds) == 10
    tuned = pointcam.fewshot(data, 3, 2, model=model, steps=1)
    assert tuned.untrained_accuracy == first.untrained_accuracy and tuned.accuracy > 0.45


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda d, m: pointcam.finetune(d, model=m, labels=["a"] * 120), "have 1 class"),
        (lambda d, m: pointcam.finetune(d, model=m, labels=["a"] * 7), "7 labels for 120"),
        (lambda d, m: pointcam.finetune(d, model=m, task="regress"), "120 of 120 labels are not"),
        (lambda d, m: pointcam.finetune(d, model=m, features="smell"), 'no feature "smell"'),
        (lambda d, m: pointcam.finetune(d, model=m, backbone="transformer"), "Give one of them"),
        (
            lambda d, m: pointcam.finetune([np.eye(3)], model=m, task="segment"),
            "labels on its points",
        ),
        (lambda d, m: Shape(np.eye(3), labels=[1, 2]), "2 rows of labels for 3 points"),
        (lambda d, m: pointcam.fewshot(d, 13, 1, model=m), "needs 13 classes"),
        (lambda d, m: pointcam.fewshot(d, 5, 5, model=m), "gives 5 and 5"),
        (lambda d, m: pointcam.predict(d, m), "no head"),
        (
            lambda d, m: pointcam.probe(
                replace(d, given_splits=["train"] * 11 + ["test"] * 109), m
            ),
            "has 10 test shapes and 0",
        ),
    ],
)
def test_impossible_jobs_are_refused(shapes, model, call, cause):
    with pytest.raises(InputError, match=cause):
        call(shapes, model)


def test_predictions_never_replace_a_table_of_labels(shapes, classifier, tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\n")
    with pytest.raises(InputError, match="holds no predictions"):
        pointcam.predict(shapes, classifier, tmp_path / "labels.csv")
