"""Real meshes, and the ways in which a copy of one can differ from it."""

import numpy as np
import trimesh
from measuring import shared
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import pointcam
from pointcam.geometry.normalising import normalise
from pointcam.geometry.surface import sample_surface


def real_meshes():
    """Fourteen from Labeled PSB, and six from ModelNet."""
    with np.load(shared("data/psb_meshes.npz")) as stored:
        names = stored["names"]
        meshes = [pointcam.Shape(stored[f"vertices_{n}"], stored[f"faces_{n}"]) for n in names]
    return meshes + [*map(pointcam.read, sorted(shared("data/native/modelnet").rglob("*.off")))]


def in_sight(points, toward):
    """Katz's hidden point removal, which is not the rule that the weights were trained with."""
    rays = points - 4 * toward / np.linalg.norm(toward)
    flipped = rays * (2 * 500 / np.linalg.norm(rays, axis=1, keepdims=True) - 1)
    return points[ConvexHull(np.vstack([flipped, np.zeros(3)])).vertices[:-1]]


def noisy_sampling(mesh, rng, one_side=False):
    """Up to 2,048 random points, with noise of 1% of the radius, in other units and any pose."""
    points = normalise(sample_surface(mesh.points, mesh.faces, 16384, rng.integers(2**32)).points)[
        0
    ]
    points = in_sight(points, rng.normal(size=3)) if one_side else points
    points = rng.normal(rng.permutation(points)[:2048], 0.01)
    return Rotation.random(rng=rng).apply(points) * 10 ** rng.uniform(-3, 3) + rng.normal(size=3)


def remeshed(mesh, rng):
    """Other triangles in another order, with vertices moved by 0.1% of the radius."""
    some = rng.permutation(len(mesh.faces))[: len(mesh.faces) // 2]
    points, faces = trimesh.remesh.subdivide(mesh.points, mesh.faces, some)
    return rng.normal(points, 0.001 * normalise(points).radius), rng.permutation(faces)
