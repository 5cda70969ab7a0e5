import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import open3d
import pytest
import torch
import trimesh
from numpy.testing import assert_allclose

import pointcam
from pointcam.data.loading import as_shape
from pointcam.data.procedural import procedural_mesh

MESH = procedural_mesh("mug")
POINTS, FACES, VECTORS = MESH.points, MESH.faces, open3d.utility.Vector3dVector


def meshes():
    legacy = open3d.geometry.TriangleMesh(VECTORS(POINTS), open3d.utility.Vector3iVector(FACES))
    return MESH, [
        trimesh.Trimesh(POINTS, FACES, process=False),
        trimesh.Trimesh(POINTS, FACES, process=False).scene(),
        legacy,
        open3d.t.geometry.TriangleMesh.from_legacy(legacy, open3d.core.float64),
        SimpleNamespace(pos=torch.tensor(POINTS), face=torch.tensor(FACES).T),
    ]


def clouds():
    return POINTS, [
        trimesh.PointCloud(POINTS),
        legacy := open3d.geometry.PointCloud(VECTORS(POINTS)),
        open3d.t.geometry.PointCloud.from_legacy(legacy, open3d.core.float64),
        SimpleNamespace(pos=torch.tensor(POINTS, requires_grad=True), face=None),
    ]


@pytest.mark.parametrize("make", [meshes, clouds])
def test_other_libraries_geometry_embeds_like_our_own(make):
    model, (own, items) = pointcam.load(), make()
    wanted = model.embed(own)
    assert_allclose(model.embed(items), wanted.repeat(len(items), axis=0), atol=1e-4)
    for item in items:
        assert_allclose(model.embed(item), wanted, atol=1e-4)
        assert as_shape(item).colours is None


def test_colours_and_normals_come_along():
    colours = np.random.default_rng(0).integers(256, size=POINTS.shape, dtype=np.uint8)
    cloud = open3d.geometry.PointCloud(VECTORS(POINTS))
    cloud.colors, cloud.normals = VECTORS(colours / 255), VECTORS(-POINTS)
    mesh = trimesh.Trimesh(POINTS, FACES, vertex_colors=colours, process=False)
    for item in (cloud, mesh, trimesh.PointCloud(POINTS, colours)):
        assert_allclose(as_shape(item).colours, colours / 255, atol=1e-6)
    assert_allclose(as_shape(cloud).normals, -POINTS)


def test_an_empty_object_is_named():
    with pytest.raises(pointcam.InputError, match="PointCloud has no points"):
        pointcam.embed(open3d.geometry.PointCloud())


def test_a_pyg_batch_gives_a_row_for_each_graph():
    graphs = [SimpleNamespace(pos=torch.tensor(POINTS * [1, 1, z])) for z in (1, 2)]
    batch = SimpleNamespace(pos=torch.cat([g.pos for g in graphs]), to_data_list=lambda: graphs)
    assert_allclose(pointcam.embed(batch), pointcam.embed([POINTS, POINTS * [1, 1, 2]]))


def test_none_of_those_libraries_is_imported():
    script = (
        "import sys, types, numpy, pointcam;"
        "pointcam.load_dataset(types.SimpleNamespace(pos=numpy.eye(3)));"
        "print({'trimesh', 'open3d', 'torch_geometric'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
