from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import pointcam
from pointcam.data.procedural import procedural_cloud
from pointcam.data.solids import assemble, ball, slab

TURNS = {"upright": Rotation.from_rotvec([0, 0, 0.7]), "any": Rotation.from_rotvec([0.4, 1.1, 2])}
LEGS = [slab([0.1, 0.1, 1], [x, y, -0.5]) for x in (-0.4, 0.4) for y in (-0.4, 0.4)]
NEARLY_SYMMETRIC = [
    [slab([1, 1.005, 1], [0, 0, 0])],
    [slab([1, 1, 0.05], [0, 0, 0]), *LEGS],
    [slab([1, 1, 0.87], [0, 0, 0], 32)],
    [slab([1, 1, 1], [0, 0, 0], 3)],
    [slab([1, 1, 0.4], [0, 0, 0], 6), slab([0.5, 0.5, 2], [0, 0, -1], 16)],
    [ball([1, 1, 1], [0, 0, 0]), ball([0.2] * 3, [0.3, 0, 0.4])],
]


@pytest.mark.parametrize("pose", TURNS)
def test_nearly_symmetric_meshes_ignore_pose(pose):
    meshes = [assemble(solids, range(len(solids))) for solids in NEARLY_SYMMETRIC]
    turned = [replace(mesh, points=TURNS[pose].apply(mesh.points)) for mesh in meshes]
    first, second = (pointcam.embed(shapes, pose=pose) for shapes in (meshes, turned))
    distances = np.linalg.norm(first[:, None] - second, axis=2)
    others = np.sort(distances, axis=1)[:, 1]
    assert (distances.diagonal() < 0.4 * others).all()


def test_upright_still_knows_which_way_is_up():
    chair = procedural_cloud("chair").points
    clouds = [chair, TURNS["upright"].apply(chair), TURNS["any"].apply(chair)]
    original, spun, fallen = pointcam.load(pose="upright").embed(clouds)
    assert np.linalg.norm(original - spun) < 0.01 * np.linalg.norm(original - fallen)


@pytest.mark.parametrize("points", [np.eye(3), np.eye(3)[:2], np.outer(range(50), [1, 2, 3])])
@pytest.mark.parametrize("pose", TURNS)
def test_degenerate_clouds_have_finite_embeddings(points, pose):
    assert np.isfinite(pointcam.embed(points, pose=pose)).all()


@pytest.mark.parametrize("task", ["classify", "segment"])
def test_predict_inherits_the_pose(task, tmp_path):
    clouds = [procedural_cloud(name, seed, 256) for name in ("mug", "lamp") for seed in range(5)]
    options = {"task": task, "features": "normals", "keep_size": True, "steps": 2, "batch_size": 4}
    pointcam.finetune(clouds, tmp_path, labels=[*"aaaaabbbbb"], pose="any", **options)
    cloud, turn = clouds[0], TURNS["any"].apply
    turned = replace(cloud, points=turn(cloud.points), normals=turn(cloud.normals))
    first, second = pointcam.load(tmp_path).predict_proba([cloud, turned])
    np.testing.assert_allclose(first, second, atol=0.02)


def test_an_index_keeps_its_pose(command, folder_of, tmp_path):
    root, index = folder_of(*(f"{i}.ply" for i in range(9))), tmp_path / "i.npz"
    assert command("embed", root, "--out", index)["pose"] == "fixed"
    assert command("embed", root, "--out", index, "--pose", "any")["pose"] == "any"
    assert command("embed", root, "--out", index, "--update")["pose"] == "any"
    best = pointcam.search(TURNS["any"].apply(pointcam.read(root / "4.ply").points), index).matches[
        0
    ]
    assert best.id == "4.ply" and best.score > 0.99
    assert "--pose any" in command.refusal(
        "embed", root, "--out", index, "--update", "--pose", "fixed"
    )
    assert "fixed, upright, any" in command.refusal("embed", root, "--out", index, "--pose", "free")
