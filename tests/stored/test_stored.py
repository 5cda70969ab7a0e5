"""Files of each format version, as the release that introduced it wrote them. Never remake them.

Each folder has the `clouds` that it was made from, and the `answers` that its models gave then.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import pointcam
from pointcam.models import storage
from pointcam.tasks import index

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("format_*")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    folder = Path(shutil.copytree(request.param, tmp_path / "moved"))
    with np.load(folder / "answers.npz") as answers:
        return folder, np.load(folder / "clouds.npy"), dict(answers)


def test_every_format_version_is_kept():
    for version in range(1, max(storage.FORMAT, index.FORMAT) + 1):
        assert (HERE / f"format_{version}").is_dir()


def test_a_run_opens_with_its_model_and_its_masks(stored):
    folder, clouds, answers = stored
    assert_allclose(pointcam.load(folder / "run").embed(clouds), answers["embeddings"], atol=1e-3)
    pointcam.show(folder / "run", out=folder / "masks.png")
    assert (folder / "masks.png").stat().st_size > 10_000


def test_each_kind_of_model_gives_its_old_answers(stored):
    folder, clouds, answers = stored
    for name in ("classes", "parts", "scene"):
        found = pointcam.load(folder / f"{name}.safetensors").predict_proba(clouds[0], scale=1)
        assert_allclose(found, answers[name], atol=2e-3)
    normals = pointcam.normals(clouds[0], model=folder / "normals.safetensors").shape.normals
    assert np.median(abs(np.vecdot(normals, answers["normals"]))) > 0.9999


def test_an_index_finds_its_model_and_its_shapes(stored):
    folder, clouds, _ = stored
    best = pointcam.search(clouds[3], folder / "index.npz").matches[0]
    assert (best.id, best.score) == ("clouds.npy/3", pytest.approx(1, abs=1e-3))
    assert len(pointcam.load_index(folder / "index.npz").shapes()) == len(clouds)


@pytest.mark.parametrize("release, wanted", [("99.1.0", ">=99.1.0"), ("", ">")])
def test_a_newer_format_names_the_release_to_install(release, wanted, stored, command):
    model, vectors = stored[0] / "classes.safetensors", stored[0] / "index.npz"
    with safe_open(model, "np") as old:
        header = old.metadata() | {"pointcam_format": "99", "pointcam_release": release}
    save_file(load_file(model), model := model.with_stem("newer"), header)
    with np.load(vectors) as old:
        arrays = dict(old) | {"format": 99, "release": release}
    np.savez(vectors, **arrays)
    for line in (["probe", stored[0], "--model", model], ["duplicates", vectors]):
        assert f'pip install "pointcam{wanted}' in command.refusal(*line)
