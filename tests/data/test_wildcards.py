import shutil

import numpy as np
import pytest

import pointcam

IDS = ["a/test/1.ply", "a/train/2.ply", "a/train/3.xyz", "b/test/4.ply", "b/train/5.ply"]


def test_a_pattern_keeps_classes_and_splits(folder_of):
    dataset = pointcam.load_dataset(folder_of(*IDS) / "**/*.ply")
    assert dataset.ids == [id for id in IDS if id.endswith(".ply")]
    assert (dataset.names, [*dataset.splits]) == ([*"aabb"], ["test", "train"] * 2)


def test_a_command_reads_the_same_whoever_expands_the_pattern(folder_of, command, tmp_path):
    root = folder_of(*IDS)
    for pattern, count in {"*/*/*.ply": 4, "*": 5, "*/*/*.xyz": 1}.items():
        indexes = []
        for arguments in ([root / pattern], root.glob(pattern)):
            assert command("embed", *arguments, "--out", tmp_path / "a.npz")["shapes"] == count
            indexes.append(pointcam.load_index(tmp_path / "a.npz"))
        assert (indexes[0].root, [*indexes[0].ids]) == (indexes[1].root, [*indexes[1].ids])
        assert len(indexes[0].shapes()) == count


def test_a_pattern_passes_over_runs(folder_of, run):
    shutil.copytree(run, (root := folder_of("a.npz", "b.npz")) / "run")
    assert pointcam.load_dataset(root / "**/*.npz").ids == ["a.npz", "b.npz"]
    assert pointcam.info(root / "a*").points == 64


def test_scans_and_scenes_take_patterns(folder_of, command, tmp_path):
    root = folder_of("1.ply", "2.ply", "3.xyz")
    assert command("normals", root / "*.ply", "--out", tmp_path / "a.ply")["points"] == 128
    assert [scene.id for scene in pointcam.load_scenes(root / "*.ply").scenes] == ["1.ply", "2.ply"]
    assert "change an input" in command.refusal("clean", root / "*.ply", "--out", root / "1.ply")


def test_predictions_may_go_beside_the_matches_but_never_on_them(folder_of, dataset):
    root, model = folder_of("1.ply", "2.ply"), pointcam.finetune(dataset, task="segment", steps=1)
    pointcam.predict(root / "*.ply", model, root / "labelled")
    assert np.size(pointcam.read(root / "labelled/2.ply").labels) == 64
    with pytest.raises(pointcam.InputError, match="change the input"):
        pointcam.predict(root / "*.ply", model, root)


def test_a_pattern_or_a_name_that_matches_nothing_is_named(folder_of, command):
    root = folder_of("1.ply")
    assert "nothing matches" in command.refusal("info", root / "*.stl")
    assert "2.ply: There is no such file" in command.refusal("info", root / "1.ply", root / "2.ply")
