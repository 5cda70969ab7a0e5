import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pointcam
from pointcam import InputError, load_dataset, read, write
from pointcam.data import collecting


@pytest.mark.parametrize(
    "template",
    ["{split}/{name}", "{name}/{split}", "export/v2/{split}/{name}/2024", "{name}/{split}/x"],
)
def test_classes_and_splits_come_from_folders(folder_of, template):
    places = [(name, split) for name in ("car", "train") for split in ("train", "val", "TEST")]
    ids = [template.format(name=name, split=split) + "/a.ply" for name, split in places]
    dataset = load_dataset(root := folder_of(*ids))
    rows = [dataset.ids.index(id) for id in ids]
    assert dataset.take(rows).names == [name for name, _ in places]
    assert dataset.splits[rows].tolist() == ["train", "validation", "test"] * 2
    bare = load_dataset(root, no_labels=True)
    assert (bare.classes, bare.given_splits) == ([], dataset.given_splits)


def test_every_file_is_accounted_for(folder_of, capsys):
    root = folder_of("a/1.ply", "b/2.xyz")
    for name in [
        "Thumbs.db",
        ".DS_Store",
        "a/._1.ply",
        "README.txt",
        "a/1.mtl",
        "a/1.png",
        "notes.txt",
    ]:
        (root / name).write_text("Scanned in 2024.")
    for name in ["a/cut.ply", "b/x.SLDPRT", "b/y.sldprt", "b/z.iges"]:
        (root / name).write_text("ply\n")
    (root / "sheet.csv").write_text("file,mass,height,width\n1.ply,1.5,2,3\n")
    (root / "a/loop").symlink_to(root)
    dataset = load_dataset(root)
    assert (dataset.ids, dataset.classes) == (["a/1.ply", "b/2.xyz"], ["a", "b"])
    assert [(s.id, "cut short" in s.cause) for s in dataset.skipped] == [("a/cut.ply", True)]
    assert dataset.unreadable == {".sldprt": 2, ".iges": 1}
    assert "Export as STL" in capsys.readouterr().err
    with pytest.raises(InputError, match="cut.ply"):
        load_dataset([root / "a/1.ply", root / "a/cut.ply"])
    (root / "b/2.xyz").unlink()
    with pytest.raises(InputError, match="no shape that can be read. 2 × SolidWorks"):
        load_dataset(root / "b")


def test_copies_stay_on_one_side_of_a_made_split(folder_of):
    root = folder_of(*(f"{name}/{i}.ply" for name in "ab" for i in range(10)))
    for path in list(root.glob("*/*.ply")):
        write(path.with_suffix(".xyz"), read(path).points[::-1] * 25.4 + 100)
    dataset = load_dataset(root)
    assert np.bincount(dataset.labels[dataset.rows("test")]).tolist() == [4, 4]
    assert (dataset.splits[::2] == dataset.splits[1::2]).all()


def test_stacks_give_their_split_and_skip_their_broken_shapes(tmp_path):
    clouds = np.random.default_rng(0).random((70, 20, 3))
    clouds[65] = 1
    np.savez(tmp_path / "train.npz", points=clouds, labels=np.arange(70) % 2)
    np.savez(tmp_path / "test.npz", xyz=clouds[:2] ** 2, labels=[0, 1])
    dataset = load_dataset(tmp_path)
    assert (len(dataset.rows("train")), len(dataset.rows("test"))) == (69, 2)
    assert [skipped.id for skipped in dataset.skipped] == ["train.npz/65"]


@pytest.fixture
def reads(monkeypatch):
    names, usual = [], collecting.open_file
    monkeypatch.setattr(
        collecting, "open_file", lambda path: names.append(path.name) or usual(path)
    )
    return names


def test_only_what_changed_is_read_again(folder_of, reads):
    root = folder_of("a.ply", "b.ply", "c.ply")
    first = load_dataset(root)
    assert load_dataset(root).fingerprint == first.fingerprint and len(reads) == 3

    times = (root / "a.ply").stat()
    (root / "a.ply").write_bytes((root / "b.ply").read_bytes())
    if os.name == "posix":  # Only there does a file keep a second time of change.
        os.utime(root / "a.ply", ns=(times.st_atime_ns, times.st_mtime_ns))
    (root / "c.ply").rename(root / "d.ply")
    second = load_dataset(root)
    assert (second.ids, reads[3:]) == (["a.ply", "b.ply", "d.ply"], ["a.ply", "d.ply"])
    assert second.likeness.tolist() == first.likeness[[1, 1, 2]].tolist()
    assert load_dataset(root, up="y").likeness[0] != second.likeness[0]


def test_a_pattern_neither_reads_nor_forgets_the_rest_of_its_folder(folder_of, reads, tmp_path):
    root = folder_of("a.ply", "b.ply", "c.xyz")
    pointcam.embed(root / "*.ply", tmp_path / "index.npz")
    assert pointcam.load_index(tmp_path / "index.npz").shapes().ids == sorted(reads)
    for data in (root, root / "*.ply", root):
        load_dataset(data)
    assert sorted(reads) == ["a.ply", "b.ply", "c.xyz"]


@pytest.mark.parametrize("pattern", ["*/*.pack", "*/index.json"])
@pytest.mark.parametrize("harm", [os.remove, lambda path: os.truncate(path, 100)])
def test_a_damaged_cache_is_rebuilt(folder_of, cache, pattern, harm):
    root = folder_of("a.ply", "b.ply")
    expected = load_dataset(root).samples[1].points.copy()
    harm(next(cache.glob(pattern)))
    assert np.array_equal(load_dataset(root).samples[1].points, expected)


def test_interrupted_and_concurrent_builds_give_the_right_samples(folder_of, cache, monkeypatch):
    root = folder_of(*(f"{i:02}.ply" for i in range(60)))
    expected = [sample.points for sample in load_dataset(sorted(root.iterdir())).samples]

    def interrupted(entry, *rest):
        if entry.id == "40.ply":
            raise KeyboardInterrupt
        return usual(entry, *rest)

    usual = collecting.sample_of
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(collecting, "sample_of", interrupted)
        load_dataset(root)
    with ThreadPoolExecutor(3) as pool:
        datasets = list(pool.map(load_dataset, [root] * 3))
    shutil.rmtree(cache, ignore_errors=True)
    for dataset in datasets:
        assert np.array_equal([sample.points for sample in dataset.samples], expected)
