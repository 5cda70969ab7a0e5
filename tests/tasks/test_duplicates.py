import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import pointcam
from pointcam.data.procedural import procedural_cloud
from pointcam.data.solids import assemble, slab

STUD = slab([0.15] * 3, [0.2, 0.1, 0.55])


@pytest.fixture
def pairs_of(command, tmp_path):
    def pairs(**shapes):
        for name, shape in shapes.items():
            pointcam.write(tmp_path / "shapes" / f"{name}.ply", shape)
        command("embed", tmp_path / "shapes", "--out", tmp_path / "i.npz")
        found = command("duplicates", tmp_path / "i.npz")["pairs"]
        return {(p["first"][:-4], p["second"][:-4]): (p["relation"], p["scale"]) for p in found}

    return pairs


def mesh(*solids, seed=0, factor=1):
    joined = assemble(solids, range(len(solids)))
    return pointcam.Shape(factor * Rotation.random(rng=seed).apply(joined.points), joined.faces)


@pytest.mark.parametrize("sides", [4, 5, 48])
def test_one_stud_tells_symmetric_bodies_apart(pairs_of, sides):
    body = slab([1, 1, 1], [0, 0, 0], sides)
    found = pairs_of(
        a=mesh(body), b=mesh(body, STUD, seed=1), c=mesh(body, STUD, seed=2, factor=25.4)
    )
    assert found == {("b", "c"): ("scaled", pytest.approx(25.4, rel=0.005))}


def test_only_a_handed_shape_is_mirrored(pairs_of):
    body = slab([2, 1.4, 1], [0, 0, 0])
    found = pairs_of(
        a=mesh(body),
        b=mesh(body, seed=1, factor=-1),
        c=mesh(body, STUD),
        d=mesh(body, STUD, seed=1, factor=-2),
    )
    assert {pair: relation for pair, (relation, _) in found.items()} == {
        ("a", "b"): "same",
        ("c", "d"): "mirrored",
    }


def test_clouds_are_compared_without_normals(pairs_of):
    points = np.random.default_rng(0).permutation(procedural_cloud("animal", 1, 6000).points)
    turned = Rotation.random(rng=0).apply(points[3000:]) + [512345, 5401234, 210]
    other = procedural_cloud("animal", 2, 3000).points
    found = pairs_of(a=points[:3000], b=turned, c=other, d=np.eye(3), e=np.eye(3)[:2])
    assert found == {("a", "b"): ("same", pytest.approx(1, abs=0.01))}


def test_bad_input_is_named(command, pairs_of, tmp_path):
    assert pairs_of(a=mesh(STUD)) == {}
    assert "tolerance is 5" in command.refusal("duplicates", tmp_path / "i.npz", "--tolerance", 5)
    shutil.rmtree(tmp_path / "shapes")
    assert "no longer in" in command.refusal("duplicates", tmp_path / "i.npz")
