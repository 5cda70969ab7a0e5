from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pointcam
from pointcam import InputError, Shape
from pointcam.data import scene_batches
from pointcam.data.scenes import load_scenes
from pointcam.data.survey import last_block, survey
from pointcam.data.tiling import Tiling
from pointcam.formats import las
from pointcam.networks.catalogue import known_backbones

LAS_CODES, UTM = np.array([2, 6, 1, 1, 64]), np.array([512_345.678, 5_401_234.567, 210.0])


def street(seed=0, points=3000):
    return pointcam.procedural_scenes(1, seed=seed, points=points).scenes[0].read()


def write_survey(path, seed=0, point_format=6):
    shape, rng = street(seed), np.random.default_rng(seed)
    header = laspy.LasHeader(version="1.4", point_format=point_format)
    header.scales, header.offsets = [0.001] * 3, UTM.round()
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["UTM 32N"]'))
    header.add_extra_dim(laspy.ExtraBytesParams("confidence", np.float32))
    file = laspy.LasData(header)
    file.xyz = shape.points + UTM
    file.classification = (
        LAS_CODES[shape.labels] % (32 if point_format < 6 else 256) * (np.arange(3000) % 50 > 0)
    )
    for name in ("intensity", "gps_time", "user_data", "confidence"):
        file[name] = rng.integers(200, size=3000)
    path.parent.mkdir(parents=True, exist_ok=True)
    file.write(path)
    return path


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surveyed")
    options = {"scene": True, "features": "intensity,height", "steps": 25, "batch_size": 2}
    pointcam.finetune(write_survey(folder / "a.laz"), folder / "run", **options)
    return folder / "run"


def test_las_learns_class_1_and_ignores_0(surveyed):
    assert pointcam.load(surveyed).classes == ["1", "2", "6", "64"]
    assert (surveyed / "report.png").is_file()


def test_a_las_file_comes_back_whole(surveyed, command, tmp_path):
    source, out = write_survey(tmp_path / "new.laz", seed=1), tmp_path / "out.laz"
    for _ in range(2):
        result = command("predict", source, "--model", surveyed, "--out", out)
    before, after = laspy.read(source), laspy.read(out)
    for name in before.point_format.dimension_names:
        assert_array_equal(after[name], before[name])
    assert after.header.vlrs.get("WktCoordinateSystemVlr")[0].string == 'PROJCS["UTM 32N"]'
    assert_array_equal(after.header.offsets, before.header.offsets)
    assert_array_equal(after.prediction, pointcam.load(surveyed).predict(source))
    assert result["points"] == 3000 and np.mean(after.prediction == before.classification) > 0.6

    command(
        "predict",
        source,
        "--model",
        surveyed,
        "--out",
        tmp_path / "b.las",
        "--write-classification",
    )
    replaced = laspy.read(tmp_path / "b.las")
    assert_array_equal(replaced.classification, after.prediction)
    assert "prediction" not in replaced.point_format.dimension_names


def test_place_and_order_do_not_change_labels(surveyed):
    model, order = pointcam.load(surveyed), np.random.default_rng(0).permutation(3000)
    model.preprocessing = replace(model.preprocessing, points=700)
    shape = replace(street(2), intensity=np.arange(3000) % 200)
    moved = Shape(shape.points[order] + UTM, intensity=shape.intensity[order])
    assert np.mean(model.predict(moved) != model.predict(shape)[order]) < 0.002


def test_points_that_are_not_finite_keep_their_rows(surveyed):
    model, shape = pointcam.load(surveyed), replace(street(), intensity=np.ones(3000))
    shape.points[7] = np.nan
    assert np.flatnonzero(model.predict(shape) == -1).tolist() == [7]
    assert np.flatnonzero(np.isnan(model.embed_points(shape)).any(axis=1)).tolist() == [7]


def test_predict_names_each_cause(surveyed, command, tmp_path):
    def refusal(source, *options, model=surveyed):
        return command.refusal(
            "predict", source, "--model", model, "--out", tmp_path / "out.las", *options
        )

    pointcam.write(tmp_path / "bare.las", street().points)
    assert "reads intensity, which this scene lacks" in refusal(tmp_path / "bare.las")
    old = write_survey(tmp_path / "old.las", point_format=1)
    assert "0 to 31, and the model has the class 64" in refusal(old, "--write-classification")
    pointcam.write(tmp_path / "feet.las", Shape(street().points / 0.3048, intensity=np.ones(3000)))
    assert "0.3048 from feet" in refusal(tmp_path / "feet.las")
    assert "trained on objects" in refusal(old, "--scene", model=pointcam.load().path)
    assert "trained on scenes" in command.refusal(
        "embed", old, "--model", surveyed, "--out", tmp_path / "i.npz"
    )
    assert not (tmp_path / "out.las").exists()
    assert (
        pointcam.predict(tmp_path / "feet.las", surveyed, tmp_path / "out.las", scale=0.3048).points
        == 3000
    )


def test_an_interrupted_predict_leaves_no_file(surveyed, tmp_path, monkeypatch):
    def interrupted(path, shape):
        path.write_bytes(b"LASF")
        raise KeyboardInterrupt

    source = write_survey(tmp_path / "new.las")
    monkeypatch.setattr(las, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        pointcam.predict(source, surveyed, tmp_path / "out.las")
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"label_field": "kind"}, 'no field "kind"'),
        ({"ignore_labels": "0,1,2,3"}, 'only the class "4"'),
        ({"task": "classify"}, "--task segment"),
        ({"pose": "any"}, "--pose is for objects"),
        ({"voxel": 0}, "positive length"),
        ({"frames": 2, "backbone": "dgcnn"}, "Only a 4D network"),
        ({"features": "colours"}, "reads colours"),
        ({"scene": False, "voxel": 0.1}, "--voxel is for scenes"),
    ],
)
def test_finetune_names_each_cause(options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        pointcam.finetune(street(), tmp_path / "run", **{"scene": True, "steps": 1} | options)
    assert not (tmp_path / "run").exists()


def test_a_held_out_block_gives_no_label_to_training():
    shape = street()
    shape = replace(shape, labels=last_block(shape.points, shape.labels >= 0).astype(int))
    found, tiling = survey(load_scenes(shape)), Tiling(512, voxel=0.5)
    source = scene_batches.tile_batches(found, np.arange(1), tiling, 8, 0, balance=1, by_block=True)
    assert {int(x) for step in range(9) for x in source(step).targets["labels"].unique()} == {-1, 0}


def test_a_small_window_visits_every_scene(monkeypatch):
    monkeypatch.setattr(scene_batches, "WINDOW_POINTS", 1000)
    found = survey(load_scenes([replace(street(i, 500), labels=np.full(500, i)) for i in range(6)]))
    source = scene_batches.tile_batches(found, np.arange(6), Tiling(64), 4, 0, balance=0)
    assert {int(x) for step in range(12) for x in source(step).targets["labels"].unique()} == {
        *range(6)
    }


@pytest.mark.parametrize(
    "name",
    ["transformer", "hierarchy", *(n for n, k in known_backbones().items() if hasattr(k, "sizes"))],
)
def test_any_backbone_pretrains_and_labels_scenes(name, tmp_path):
    scenes, options = pointcam.procedural_scenes(1, points=600), {"steps": 1, "batch_size": 2}
    first = pointcam.pretrain(scenes, backbone=name, **options)
    model = pointcam.finetune(scenes, model=first.save(tmp_path), **options)
    assert model.summary.test_points == 120 and model.summary.seen_in_pretraining == 1


def test_point_contrast_also_learns_objects(dataset):
    options = {"method": "point-contrast", "steps": 2, "batch_size": 2}
    model = pointcam.pretrain(dataset.take(range(8)), backbone="kpconv", **options)
    assert model.backbone.settings.decoder and not model.tiling


def write_frame(root, sequence, frame):
    shape = street(frame)
    for folder, suffix, values in [
        ("velodyne", "bin", np.column_stack([shape.points, shape.labels / 9 + 0.1]).astype("<f4")),
        ("labels", "label", np.array([60, 50, 70, 99, 252 + (3 << 16)], "<u4")[shape.labels]),
    ]:
        path = Path(root, "sequences", sequence, folder, f"{frame:06}.{suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        values.tofile(path)
    (path.parents[1] / "calib.txt").write_text("P0: 0\nTr: 1 0 0 0 0 1 0 0 0 0 1 0\n")
    (path.parents[1] / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n" * 3)


def test_semantic_kitti_goes_from_raw_ids_to_raw_ids(command, tmp_path):
    root, run = tmp_path / "kitti", tmp_path / "run"
    for sequence, frame in [("00", 0), ("00", 1), ("08", 2)]:
        write_frame(root, sequence, frame)
    assert command("info", root)["splits"] == {"train": 2, "validation": 1}
    assert "holds SemanticKITTI scenes" in command.refusal("probe", root)
    summary = command(
        "finetune", root, "--task", "segment", "--frames", 2, "--steps", 2, "--out", run
    )
    assert len(summary["classes"]) == 19 and summary["test_points"] == np.sum(street(2).labels != 3)
    assert summary["miou"] == pytest.approx(sum(x or 0 for x in summary["iou"].values()) / 19)

    result = command("predict", root, "--model", run, "--out", tmp_path / "out")
    written = np.fromfile(tmp_path / "out/sequences/08/predictions/000002.label", "<u4")
    assert len(written) == 3000 and {*map(str, written)} <= {*result["classes"]}
    assert (result["classes"]["40"], result["classes"]["20"]) == ("road", "other-vehicle")


def test_s3dis_rooms_are_read_despite_stray_bytes(tmp_path):
    for area in (1, 5):
        room = tmp_path / f"Area_{area}/office_1"
        (room / "Annotations").mkdir(parents=True)
        (room / "office_1.txt").write_text("0 0 0 1 1 1\n")
        (room / "Annotations/floor_1.txt").write_bytes(b"0 0 0 255 0 0\r\n1 0 0 18\x100 0\r\n\r\n")
        (room / "Annotations/stairs_1.txt").write_text(f"0 1 {area} 0 0 255\n")
    scenes = load_scenes(tmp_path)
    assert [(scene.id, scene.split) for scene in scenes.scenes] == [
        ("Area_1/office_1", "train"),
        ("Area_5/office_1", "test"),
    ]
    assert scenes.scenes[0].read().labels.tolist() == [1, 1, 12]


def test_scannet_takes_labels_from_the_second_mesh(tmp_path):
    mesh = Shape(np.eye(4, 3), np.array([[0, 1, 2]]), colours=np.ones((4, 3)))
    for name in ("scene0000_00", "scene0011_00"):
        pointcam.write(tmp_path / f"scans/{name}/{name}_vh_clean_2.ply", mesh)
        labelled = replace(mesh, labels=np.array([1, 13, 39, 0]))
        pointcam.write(tmp_path / f"scans/{name}/{name}_vh_clean_2.labels.ply", labelled)
    (tmp_path / "scannetv2_val.txt").write_text("scene0011_00\n")
    scenes = load_scenes(tmp_path)
    assert [scene.split for scene in scenes.scenes] == ["", "validation"]
    classes, places = scenes.labels(0, scenes.scenes[0].read())
    assert (classes, places.tolist()) == (["otherfurniture", "wall"], [1, -1, 0, -1])


def test_a_large_scene_is_drawn_thinned_and_with_a_legend_of_text(tmp_path):
    shape = street(points=300_000)
    plot = pointcam.show(
        shape, np.array(["<b>", "$", "c", "d", "e"])[shape.labels], out=tmp_path / "a.html"
    )
    points, legend = plot.objects
    assert len(points.positions) == 200_000 and "&lt;b&gt;" in legend.text
    figure = pointcam.show(write_survey(tmp_path / "a.las"), out=tmp_path / "a.png")
    assert "6 building" in [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
