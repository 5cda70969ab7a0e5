import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import pointcam
from pointcam import InputError, Shape
from pointcam.cli import app
from pointcam.data.procedural import procedural_cloud, procedural_mesh
from pointcam.data.sculptures import sculpted_cloud, spoiled
from pointcam.geometry.tree import Tree

UTM = np.array([512_345.678, 5_401_234.567, 210.0])
METHODS = pytest.mark.parametrize("method", ["pca", "jet", "sphere", "pcpnet"])


def ball(count=1500, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(8))
def test_the_tree_finds_what_scipy_finds(seed):
    rng = np.random.default_rng(seed)
    count, k = int(rng.integers(2, 3000)), int(rng.integers(1, 80))
    points = (
        rng.standard_cauchy((count, 3))
        * 10.0 ** rng.integers(-6, 6)
        * rng.permutation([1, 1, seed % 2])
    )
    tree = Tree(points.round(1) if seed % 3 == 0 and points.std() > 1 else points)
    found = tree.map(lambda *both: np.linalg.norm(tree.offsets(*both), axis=2).max(axis=1), k)
    wanted = KDTree(tree.points).query(tree.points, [min(k, len(tree.points))])[0][:, 0]
    assert_allclose(found, wanted, rtol=1e-3)


@METHODS
def test_normals_survive_repeats_separate_objects_and_survey_coordinates(method):
    true = np.concatenate([ball(), ball(seed=1), ball()[:1].repeat(500, axis=0)])
    points = true + UTM
    points[1500:3000] += 30
    assert np.vecdot(pointcam.normals(points, method=method).shape.normals, true).min() > 0.98


@METHODS
def test_flat_patches_face_up_and_lines_have_finite_normals(method):
    points = np.random.default_rng(0).random((600, 3))
    assert pointcam.normals(points * [1, 1, 0], method=method).shape.normals[:, 2].min() > 0.98
    along_x = pointcam.normals(points * [1, 0, 0], method=method).shape.normals
    assert_allclose(np.linalg.norm(along_x, axis=1), 1, atol=1e-4)
    assert np.median(abs(along_x[:, 0])) < 0.1


def test_curvature_is_in_the_input_units_and_positive_on_a_bulge():
    outside = pointcam.normals(50 * ball(), method="jet").shape
    inside = pointcam.normals(50 * ball(), method="jet", viewpoint="0, 0, 0").shape
    assert_allclose(outside.normals, -inside.normals)
    assert_allclose(np.median(outside.fields["curvature_min"]), 1 / 50, rtol=0.03)
    assert_allclose(np.median(inside.fields["curvature_max"]), -1 / 50, rtol=0.03)


@pytest.mark.parametrize("method", ["statistical", "pointcleannet"])
def test_cleaning_keeps_order_attributes_and_size(method, command, tmp_path):
    rng = np.random.default_rng(9)
    points = spoiled(ball(4000), 0.004, 0.05, rng)
    shape = Shape(
        points + UTM, intensity=rng.integers(999, size=4200), fields={"row": np.arange(4200)}
    )
    pointcam.write(tmp_path / "in.laz", shape)
    result = command(
        "clean", tmp_path / "in.laz", "--out", tmp_path / "out.laz", "--method", method
    )
    after = pointcam.read(tmp_path / "out.laz")
    rows, radii = after.fields["row"], np.linalg.norm(after.points - UTM, axis=1)
    assert result["points"] == len(rows) and (np.diff(rows) > 0).all()
    assert np.sum(rows < 4000) > 3900 and np.sum(rows >= 4000) < 80
    assert_array_equal(after.intensity, shape.intensity[rows])
    assert abs(np.median(radii) - 1) < 0.002 and np.median(abs(radii - 1)) < 0.005


@pytest.mark.parametrize("extent", [[1, 1, 0], [1, 0, 0]])
@pytest.mark.parametrize("count, method", [(800, "statistical"), (1200, "pointcleannet")])
def test_cleaning_leaves_a_clean_patch_or_line_alone(extent, count, method):
    result = pointcam.clean(points := np.random.default_rng(0).random((count, 3)) * extent)
    assert result.method == method
    assert_allclose(result.shape.points, points, atol=1e-5)


def test_cleaning_keeps_the_far_rings_of_a_spinning_scanner():
    rings = np.outer(np.geomspace(2, 30, 12), np.exp(2j * np.pi * np.arange(300) / 300)).ravel()
    heights = np.random.default_rng(0).normal(0, 0.01, len(rings))
    assert pointcam.clean(np.stack([rings.real, rings.imag, heights], axis=1)).removed == 0


def test_the_halves_of_a_mug_fit_in_many_ways_and_are_refused():
    points = procedural_cloud("mug", 1, 12_000).points
    height = points[:, 0].argsort().argsort() / len(points)
    with pytest.raises(pointcam.JobError, match="could not be aligned"):
        pointcam.align([points[height < 0.45], points[height > 0.55] + 9])


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("scans"), np.random.default_rng(0)
    points = spoiled(sculpted_cloud(2, 10_000).points, 0.001, 0, rng)
    along = points[:, 0].argsort().argsort() / 10_000
    first, second = points[::2][along[::2] < 0.8], points[1::2][along[1::2] > 0.2]
    turned = second @ Rotation.random(rng=rng).as_matrix()
    for name, cloud in {
        "a": first + UTM,
        "b": turned,
        "other": 0.5 * ball(3000) * [1, 2, 3],
    }.items():
        pointcam.write(
            folder / f"{name}.ply", Shape(cloud, colours=np.ones_like(cloud) * (name == "a"))
        )
    return folder, np.concatenate([first, second]) + UTM


def test_scans_are_joined_and_meshed_in_the_frame_of_the_first(scans, command, tmp_path):
    (folder, true), out = scans, tmp_path / "out.ply"
    aligned = command("align", folder / "a.ply", folder / "b.ply", "--out", out)
    assert_allclose(pointcam.read(out).points, true, atol=0.02, rtol=0)
    assert 0.6 < aligned["overlap"][0] < 0.85 and np.shape(aligned["transforms"]) == (2, 4, 4)

    built = command("reconstruct", folder / "a.ply", folder / "b.ply", "--out", out)
    mesh = pointcam.read(out)
    assert built["triangles"] == len(mesh.faces) and {*mesh.colours.ravel()} == {0, 1}
    assert np.quantile(KDTree(mesh.points).query(true)[0], 0.9) < 0.05


@pytest.mark.parametrize("name", ["align", "reconstruct"])
def test_scans_that_do_not_overlap_are_never_fused(name, scans, tmp_path):
    line = [
        name,
        *(str(scans[0] / f) for f in ("a.ply", "other.ply")),
        "--out",
        str(tmp_path / "x.ply"),
    ]
    result = CliRunner().invoke(app, line)
    assert result.exit_code == 1 and "other.ply could not be aligned" in result.stderr
    assert not list(tmp_path.iterdir())


def test_separate_objects_and_flat_patches_are_meshed():
    two = pointcam.reconstruct(np.concatenate([ball(), ball(seed=1) + [6, 0, 0]])).shape.points
    radii = np.linalg.norm(two - [6, 0, 0] * (two[:, :1] > 3), axis=1)
    assert abs(radii - 1).max() < 0.05 and 0.3 < np.mean(two[:, 0] > 3) < 0.7
    flat = pointcam.reconstruct(np.random.default_rng(0).random((2000, 3)) * [1, 1, 0]).shape.points
    assert abs(flat[:, 2]).max() < 0.02 and np.ptp(flat[:, 0]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: pointcam.reconstruct(np.arange(99.0)[:, None] * [1, 2, 3]), "on a line"),
        (lambda: pointcam.reconstruct(ball(), "mesh.las"), "write a mesh"),
        (lambda: pointcam.normals(np.ones((50, 3))), "1 distinct points"),
        (lambda: pointcam.normals(ball(), viewpoint="1,2"), "its x, y and z"),
        (lambda: pointcam.normals(ball(), method="plane"), "pca, jet, sphere, pcpnet"),
        (lambda: pointcam.normals(ball(), model=pointcam.load().path), "reads whole shapes"),
        (lambda: pointcam.align(ball()), "only one scan"),
        (lambda: pointcam.finetune([ball()], task="normals", steps=1), "bare cloud"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    with pytest.raises(InputError, match=r'pip install "pointcam\[poisson\]"'):
        pointcam.reconstruct(ball())


@pytest.mark.parametrize(
    "options", [["--backbone", "pcpnet-multiscale", "--oriented"], ["--preset", "paper"]]
)
def test_the_pcpnet_layout_trains_normals_and_curvatures(options, command, tmp_path):
    for seed, name in enumerate(["a", "b"]):
        points = ball(300, seed)
        for suffix, values in {
            "xyz": points,
            "normals": points,
            "curv": np.ones((300, 2)),
            "pidx": np.arange(8),
        }.items():
            np.savetxt(tmp_path / f"{name}.{suffix}", values)
    (tmp_path / "trainingset_whitenoise.txt").write_text("a\r\n")
    (tmp_path / "testset_no_noise.txt").write_text("b")
    line = (
        "finetune",
        tmp_path,
        "--task",
        "normals",
        "--steps",
        2,
        "--batch-size",
        4,
        "--out",
        tmp_path / "run",
    )
    summary = command(*line, *options)
    assert (summary["train_clouds"], summary["test_clouds"]) == (1, 1) and command(
        *line, *options
    ) == summary
    assert "curvature_max" in pointcam.normals(ball(20), model=tmp_path / "run").shape.fields
    with pytest.raises(InputError, match="learned normals"):
        pointcam.clean(ball(), model=tmp_path / "run")


@pytest.mark.parametrize("task", ["outliers", "denoise"])
def test_meshes_teach_cleaning(task):
    mesh = replace(procedural_mesh("vase"), labels=None)
    model = pointcam.finetune([mesh], task=task, steps=1, batch_size=4)
    assert pointcam.clean(ball(), model=model).method == "pointcleannet"
