import shutil

import numpy as np
import pytest

import pointcam


@pytest.fixture
def library(command, folder_of, run, tmp_path):
    root = folder_of(*(f"{i}.ply" for i in range(10)))
    shutil.copytree(run, tmp_path / "run")
    command("embed", root, "--model", tmp_path / "run", "--out", tmp_path / "i.npz", "--up", "y")
    return root, tmp_path / "i.npz"


def test_an_index_knows_its_model_and_axis_even_after_a_move(command, library, tmp_path):
    moved = tmp_path.with_name(tmp_path.name + "-moved")
    shutil.move(tmp_path, moved)
    matches = command("search", moved / "shapes", "--index", moved / "i.npz", "--top", 2)["matches"]
    assert all(m["query"] == m["id"] and m["score"] > 0.9999 for m in matches[::2])
    assert len(matches) == 20 and all(m["score"] < 0.99 for m in matches[1::2])


def test_another_model_is_refused(command, library, classifier, tmp_path):
    root, index = library
    assert "another model" in command.refusal(
        "search", root, "--index", index, "--model", classifier
    )
    shutil.copy(classifier / "model.safetensors", tmp_path / "run")
    assert "another model" in command.refusal("embed", root, "--out", index, "--update")


def test_an_update_equals_a_fresh_index(command, library, run):
    root, index = library
    pointcam.write(root / "1.ply", pointcam.read(root / "1.ply").points ** 2)
    pointcam.write(root / "new.ply", pointcam.read(root / "2.ply").points ** 3)
    (root / "2.ply").unlink()
    result = command("embed", root, "--out", index, "--update")
    assert (result["shapes"], result["embedded"], result["missing"]) == (10, 2, ["2.ply"])
    fresh = pointcam.embed(root, model=run, up="y")
    np.testing.assert_allclose(pointcam.load_index(index).embeddings, fresh, atol=1e-4)


@pytest.mark.parametrize("what, name", [("shape", "a.png"), ("shape", "a.html"), ("run", "a.png")])
def test_show_writes_a_picture(command, folder_of, run, tmp_path, what, name):
    arguments = [run] if what == "run" else [folder_of("a.ply") / "a.ply", "--model", run]
    command("show", *arguments, "--out", tmp_path / name)
    start = (tmp_path / name).read_bytes()[:200].lower()
    assert (b"png" if name == "a.png" else b"html") in start


def test_sizes_narrow_a_search_before_its_top_is_taken(command, tmp_path):
    clouds = pointcam.procedural_dataset(100, points=64).samples
    sized = np.stack([(1 + row) * sample.points for row, sample in enumerate(clouds)])
    pointcam.embed(sized, index := tmp_path / "i.npz")

    def sizes(**limits):
        return sorted(round(m.size) for m in pointcam.search(sized[49], index, **limits).matches)

    assert sizes(min_size=97.5) == [98, 99, 100]
    assert sizes(size_within=0.05, max_size=50.5) == [48, 49, 50]
    assert sizes(min_size=200) == []
    assert "Swap" in command.refusal(
        "search", "a", "--index", index, "--min-size", 2, "--max-size", 1
    )
