import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.torch import save_file

import pointcam
from pointcam import InputError, Shape
from pointcam.data.procedural import procedural_cloud, procedural_mesh

RNG = np.random.default_rng(0)
CLOUD = procedural_cloud("animal", points=2000).points


@pytest.mark.parametrize("cloud", [CLOUD, np.round(CLOUD * 50), CLOUD[:20]])
def test_embedding_ignores_order_units_place_and_batch(model, cloud):
    both = model.embed([cloud, CLOUD[:, ::-1]])
    spread = np.linalg.norm(both[0] - both[1])
    for copy in (RNG.permutation(cloud), cloud * 1e-4, cloud + [512345, 5401234, 210], cloud):
        assert np.linalg.norm(model.embed(copy)[0] - both[0]) < 1e-3 * spread


def test_a_mesh_gives_the_same_points_however_it_is_saved(model, tmp_path):
    mesh = procedural_mesh("animal")
    mesh = Shape(mesh.points.astype(np.float32), mesh.faces)
    pointcam.write(tmp_path / "a.stl", Shape(mesh.points, RNG.permutation(mesh.faces)))
    assert_allclose(model.embed(tmp_path / "a.stl"), model.embed(mesh), atol=1e-3)


def test_points_that_are_not_finite_are_dropped_and_counted(model, capsys):
    spoilt = np.concatenate([[[np.nan, 0, 0], [0, np.inf, 0]], CLOUD])
    assert_array_equal(model.embed(spoilt), model.embed(CLOUD))
    assert "Dropped 2 points" in capsys.readouterr().err
    features = model.embed_points(spoilt)
    assert np.isnan(features[:2]).all()
    assert_allclose(features[2:], model.embed_points(CLOUD), atol=1e-5)


@pytest.mark.parametrize(
    "data", [CLOUD[:2], CLOUD[:5].tolist(), list(CLOUD[:5]), torch.tensor(CLOUD), CLOUD[None]]
)
def test_one_cloud_embeds_in_any_form(model, data):
    embeddings = model.embed(data)
    assert embeddings.shape == (1, 1152) and np.isfinite(embeddings).all()


@pytest.mark.parametrize(
    "data, cause",
    [
        (np.zeros((10, 2)), r"\(10, 2\), not \(n, 3\)"),
        (np.zeros(9), r"not \(n, 3\)"),
        (np.zeros((2, 2, 5, 3)), r"not \(n, 3\)"),
        (np.zeros((0, 3)), "no points"),
        ([], "no shapes"),
        (None, "not real numbers"),
        (np.ones((10, 3)), "All 10 points are the same"),
        (np.full((10, 3), np.nan), "all 10 points are NaN"),
        ([CLOUD, np.ones((4, 3))], "Shape 1: All 4"),
        ([[0, 0, 0], [1, 1]], "differ in length"),
        ("absent.ply", "absent.ply: There is no such file"),
    ],
)
def test_bad_shapes_are_refused(model, data, cause):
    with pytest.raises(InputError, match=cause):
        model.embed(data)


def test_damaged_and_foreign_model_files_are_refused(run, tmp_path):
    path, content = tmp_path / "model.safetensors", (run / "model.safetensors").read_bytes()
    for spoilt in (b"", content[:100], content[:-100], content[:-1] + bytes([content[-1] ^ 1])):
        path.write_bytes(spoilt)
        with pytest.raises(InputError, match="cut short|damaged"):
            pointcam.load(path)
    save_file({"weight": torch.ones(3)}, path)
    with pytest.raises(InputError, match="another program"):
        pointcam.load(path)


def test_a_model_remembers_its_up_axis(tmp_path):
    clouds = [procedural_cloud(name).points for name in ("chair", "mug", "lamp")]
    pointcam.pretrain(clouds, tmp_path, steps=1, up="y")
    model = pointcam.load(tmp_path)
    expected = model.embed(clouds, up="y")
    assert_array_equal(model.embed(clouds), expected)
    assert_allclose(model.embed(pointcam.load_dataset(clouds)), expected, atol=1e-3)
    assert abs(model.embed(clouds, up="z") - expected).max() > 0.1
