"""Each layout is written here from its description. The last test reads real files."""

import json

import h5py
import numpy as np
import pytest

from pointcam import load_dataset, write
from pointcam.data.procedural import procedural_mesh

RNG = np.random.default_rng(0)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def rows(columns, separator=" ", end=""):
    return "".join(separator.join(map(str, row)) + end + "\n" for row in columns)


def stack(path, labels, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(data=RNG.random((len(labels), 32, 3)), label=np.uint8(labels), **arrays)


def facts(path):
    dataset = load_dataset(path)
    assert not dataset.skipped
    ups = [sample.up for sample in dataset.samples]
    return sorted(zip(dataset.names, dataset.given_splits, ups, strict=True))


def test_modelnet_as_text(tmp_path):
    for stem, split in [("tv_stand_0001", "train"), ("tv_stand_0268", "test")]:
        put(tmp_path / f"tv_stand/{stem}.txt", rows(RNG.random((20, 6)), ","))
        put(tmp_path / f"modelnet40_{split}.txt", stem + "\n")
    put(tmp_path / "modelnet40_shape_names.txt", "tv_stand\n")
    assert facts(tmp_path) == [("tv_stand", "test", "y"), ("tv_stand", "train", "y")]


def test_modelnet_as_hdf5(tmp_path):
    stack(tmp_path / "ply_data_train0.h5", [[1], [1]])
    stack(tmp_path / "ply_data_test1.h5", [[0]])
    put(tmp_path / "shape_names.txt", "airplane\nbathtub\n")
    assert facts(tmp_path) == [("airplane", "test", "y"), *[("bathtub", "train", "y")] * 2]


def test_scanobjectnn_variants_are_never_mixed(tmp_path):
    hardest = "objectdataset_augmentedrot_scale75"
    variants = [
        ("main_split", "objectdataset"),
        ("main_split_nobg", "objectdataset"),
        ("main_split", hardest),
    ]
    for label, (folder, name) in enumerate(variants):
        for split in ("training", "test"):
            stack(tmp_path / folder / f"{split}_{name}.h5", [label] * 2, mask=np.zeros((2, 32)))
    for path, name in [
        ("", "bag"),
        ("main_split_nobg", "bin"),
        (f"main_split/training_{hardest}.h5", "box"),
    ]:
        assert facts(tmp_path / path) == [(name, "test", "y")] * 2 + [(name, "train", "y")] * 2


def test_shapenet55(tmp_path):
    (tmp_path / "shapenet_pc").mkdir()
    for split, name in [("train", "02691156-a1.npy"), ("test", "03001627-b2.npy")]:
        np.save(tmp_path / "shapenet_pc" / name, RNG.random((64, 3)))
        put(tmp_path / f"ShapeNet-55/{split}.txt", name + "\n")
    for path in (tmp_path, tmp_path / "shapenet_pc"):
        assert facts(path) == [("02691156", "train", None), ("03001627", "test", None)]


def test_shapenet_core(tmp_path):
    for seed, name in enumerate("abc"):
        write(
            tmp_path / f"03797390/{name}/models/model_normalized.obj", procedural_mesh("mug", seed)
        )
    listed = "1,03797390,03797390,a,val\n2,03797390,03797390,b,test\n"
    put(tmp_path / "all.csv", "id,synsetId,subSynsetId,modelId,split\n" + listed)
    assert facts(tmp_path) == [("03797390", split, "y") for split in ("test", "train", "train")]
    assert load_dataset(tmp_path).samples[0].points.shape == (8192, 3)


@pytest.mark.parametrize("form", ["normal", "plain", "hdf5"])
def test_shapenetpart(tmp_path, form):
    for split in ("train", "val", "test"):
        if form == "hdf5":
            stack(tmp_path / f"ply_data_{split}0.h5", [[4]], pid=np.full((1, 32), 13))
            continue
        lists = tmp_path / f"train_test_split/shuffled_{split}_file_list.json"
        put(lists, json.dumps([f"shape_data/03001627/m{split}"]))
        put(tmp_path / "synsetoffset2category.txt", "Chair\t03001627\n")
        if form == "normal":
            put(tmp_path / f"03001627/m{split}.txt", rows(RNG.random((32, 3)), end=" 0 1 0 13.000"))
        else:
            put(tmp_path / f"03001627/points/m{split}.pts", rows(RNG.random((32, 3))))
            put(tmp_path / f"03001627/points_label/m{split}.seg", "2\n" * 32)
    assert facts(tmp_path) == [("Chair", split, "y") for split in ("test", "train", "validation")]
    assert all((s.attributes["labels"] == 13).all() for s in load_dataset(tmp_path).samples)


def test_real_files(shared):
    native = shared / "data/native"
    meshes = facts(native / "modelnet/ModelNet40")
    assert (len(meshes), meshes[4]) == (6, ("chair", "test", "z"))
    assert facts(native / "modelnet/modelnet40_normal_resampled")[1] == ("night_stand", "", "y")
    parts = load_dataset(native / "LabeledDB_new")
    assert parts.classes == ["FourLeg", "Octopus"] and not parts.skipped
    assert "fourleg/torso" in parts.samples[0].part_names
    assert load_dataset(shared / "files/ordinary").skipped == []
