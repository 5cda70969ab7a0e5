"""`duplicates` on copies that hide among variants of the same shapes.

Each of 20 real and 30 invented meshes comes as it is, with one part added, and with that part
elsewhere. The part is a cube of 6% of the diagonal. Two in three of all those get a copy that is
meshed again, turned, and left at its size, rescaled or mirrored.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from copies import real_meshes, remeshed
from measuring import Results, command
from scipy.spatial.transform import Rotation

import pointcam
from pointcam.data.inventions import invented_mesh
from pointcam.data.solids import Solid, assemble, slab
from pointcam.geometry.surface import sample_surface


def variants(mesh, rng):
    yield mesh
    side = 0.06 * np.linalg.norm(np.ptp(mesh.points, axis=0))
    points = sample_surface(mesh.points, mesh.faces, 500).points
    for outward in rng.normal(size=(2, 3)):
        outward /= np.linalg.norm(outward)
        part = slab([side] * 3, points[np.argmax(points @ outward)] + 0.4 * side * outward)
        yield assemble([Solid(mesh.points, mesh.faces), part], [0, 1])


def write_collection(folder):
    rng, truth = np.random.default_rng(0), {}
    for number, base in enumerate(real_meshes() + [invented_mesh(7000 + i) for i in range(30)]):
        for letter, mesh in zip("abc", variants(base, rng), strict=True):
            name = f"{number:02}{letter}"
            pointcam.write(folder / f"{name}.ply", pointcam.Shape(mesh.points, mesh.faces))
            if rng.random() < 2 / 3:
                relation = str(rng.choice(["same", "scaled", "mirrored"]))
                factor = {"same": 1, "scaled": rng.choice([0.9, 2, 25.4]), "mirrored": -1}[relation]
                points, faces = remeshed(mesh, rng)
                points = factor * Rotation.random(rng=rng).apply(points)
                pointcam.write(folder / f"{name}_copy.ply", pointcam.Shape(points, faces))
                truth[f"{name}.ply", f"{name}_copy.ply"] = relation
    return truth


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, os.environ["POINTCAM_CACHE"] = Path(scratch), f"{scratch}/cache"
        truth = write_collection(folder / "shapes")
        command("embed", folder / "shapes", "--out", folder / "index.npz")
        result = command("duplicates", folder / "index.npz")
    found = {(pair["first"], pair["second"]): pair["relation"] for pair in result["pairs"]}
    right = truth.keys() & found.keys()
    row = {"precision": len(right) / len(found), "recall": len(right) / len(truth)}
    # The mirror image of a symmetric shape is the same shape.
    wrong = [
        p for p in right if (truth[p], found[p]) != ("mirrored", "same") and truth[p] != found[p]
    ]
    row |= {"shapes": result["shapes"], "pairs": len(truth), "wrong_relations": len(wrong)}
    row |= {"missed": sorted(truth.keys() - right), "false": sorted(found.keys() - right)}
    Results("duplicates").save("copies", row | {"seconds": result["wall_seconds"]})
