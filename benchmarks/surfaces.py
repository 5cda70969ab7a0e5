"""The reconstruction pipeline on 14 real meshes, and its speed. Finished sections are skipped.

    python benchmarks/surfaces.py [SECTION ...]

Each mesh gives 20,000 points. Noise is a share of the diagonal of its box, and the product is never
told it. Open3D measures distances to the true surface.
"""

import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import open3d
from measuring import Results, command, shared, versus
from scipy.spatial.transform import Rotation

import pointcam
from pointcam.data.sculptures import sculpted_cloud, spoiled
from pointcam.geometry.fitting import fit_planes
from pointcam.geometry.icp import moved
from pointcam.geometry.outliers import find_strays, loneliness
from pointcam.geometry.surface import sample_surface
from pointcam.geometry.tree import Tree

NOISES, METHODS = (0, 0.0025, 0.006, 0.012), ("pcpnet", "jet", "pca", "sphere")


def meshes():
    """Each has a diagonal of 1."""
    with np.load(shared("data/psb_meshes.npz")) as stored:
        for name in stored["names"]:
            points = stored[f"vertices_{name}"].astype(float)
            points = (points - points.mean(axis=0)) / np.linalg.norm(np.ptp(points, axis=0))
            yield pointcam.Shape(points, stored[f"faces_{name}"])


def sample(mesh, seed=0):
    points, normals, _ = sample_surface(mesh.points, mesh.faces, 60_000, seed)
    rows = np.random.default_rng(seed).permutation(60_000)[:20_000]
    return points[rows], normals[rows]


def distances(points, mesh):
    scene = open3d.t.geometry.RaycastingScene()
    scene.add_triangles(
        open3d.core.Tensor(mesh.points.astype("f4")), open3d.core.Tensor(mesh.faces.astype("u4"))
    )
    return scene.compute_distance(open3d.core.Tensor(points.astype("f4"))).numpy()


def rms_angle(found, true):
    return np.sqrt(np.mean(np.degrees(np.arccos(abs(np.vecdot(found, true)).clip(max=1))) ** 2))


def means(scores):
    return {name: float(np.mean(values)) for name, values in scores.items()}


def normals(rng):
    scores = defaultdict(list)
    for points, true in map(sample, meshes()):
        for noise in NOISES:
            noisy = spoiled(points, noise, 0, rng)
            for method in METHODS:
                found = pointcam.normals(noisy, method=method).shape.normals
                for name in (f"{method}: mean", f"{method}: {noise}"):
                    scores[name].append(rms_angle(found, true))
                if noise == 0.0025:
                    scores[f"{method}: outward"].append(np.mean(np.vecdot(found, true) > 0))
    return dict(sorted(means(scores).items()))


def pcpnet_shapes(rng):
    rows = {}
    with np.load(shared("data/pcpnet_shapes.npz")) as stored:
        for name in stored["names"]:
            points, true = (
                stored[f"{part}_{name}"].astype(float) for part in ("points", "normals")
            )
            scored = stored.get(f"pidx_{name}", slice(None))
            true = true[scored] / np.linalg.norm(true[scored], axis=1, keepdims=True)
            found = {
                method: pointcam.normals(points, method=method).shape.normals
                for method in METHODS[:3]
            }
            rows[str(name)] = {
                method: rms_angle(each[scored], true) for method, each in found.items()
            }
    return rows


def cleaning(rng):
    scores = defaultdict(list)
    for mesh in meshes():
        noisy = spoiled(sample(mesh)[0], 0.006, 0.1, rng)
        before, tree = distances(noisy, mesh), Tree(noisy)
        lonely, truth, true = (
            loneliness(tree)[tree.owners],
            before > 0.018,
            np.arange(len(noisy)) < 20_000,
        )
        found = {"usual rule": lonely > lonely.mean() + 2 * lonely.std()}
        for method in ("statistical", "pointcleannet"):
            result = pointcam.clean(noisy, method=method)
            found[method], after = ~result.kept, distances(result.shape.points, mesh)
            scores[f"{method}: distance"].append(after.mean() / before[true].mean())
            scores[f"{method}: true points kept"].append(result.kept[true].mean())
        for name, dropped in found.items():
            scores[f"{name}: F1"].append(
                2 * np.sum(dropped & truth) / (dropped.sum() + truth.sum())
            )
    return dict(sorted(means(scores).items()))


def two_scans(clouds, rng, shares=(0.85, 0.15)):
    """Different samples, each without its own end along a random line. The second is turned."""
    direction, turn = rng.normal(size=3), Rotation.random(rng=rng).as_matrix()
    high, low = np.quantile(clouds[0] @ direction, shares)
    first, second = (spoiled(cloud, 0.0025, 0, rng) for cloud in clouds)
    second = second[second @ direction > low]
    return first[first @ direction < high], second @ turn + rng.normal(size=3), second


def alignment(rng):
    """Three pairs of each mesh that share 70% of it, and one that shares nothing."""
    outcomes, refused = defaultdict(int), []
    for mesh in meshes():
        clouds = [sample(mesh, seed)[0] for seed in (0, 1)]
        for shares in [(0.85, 0.15)] * 3 + [(0.45, 0.55)]:
            first, turned, true = two_scans(clouds, rng, shares)
            try:
                transform = np.array(pointcam.align([first, turned]).transforms[1])
                error = np.sqrt(np.square(moved(turned, transform) - true).sum(axis=1).mean())
                outcome = "right" if error < 0.005 else "wrong"
            except pointcam.JobError:
                outcome = "refused"
            if shares[0] > shares[1]:
                outcomes[outcome] += 1 / 42
            else:
                refused.append(outcome == "refused")
    return outcomes | {"refused when apart": np.mean(refused)}


def meshing(rng):
    medians = []
    for mesh in meshes():
        built = pointcam.reconstruct(spoiled(sample(mesh)[0], 0.0025, 0.05, rng)).shape
        both = [distances(sample(a, 1)[0], b) for a, b in ((mesh, built), (built, mesh))]
        medians.append(float(np.median(np.concatenate(both))))
    return {"mean of the medians": np.mean(medians), "worst": max(medians)}


def speed(rng):
    """A million points, 0.05% noise, from an array to the answers. Both sides build their tree."""
    points = spoiled(sculpted_cloud(2, 10**6).points, 0.0005, 0, rng)

    def theirs(job):
        return job(open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)))

    def our_normals():
        tree = Tree(points)
        return tree.map(partial(fit_planes, tree), 30)[tree.owners, :3]

    def our_strays():
        return find_strays(tree := Tree(points))[tree.owners]

    search = open3d.geometry.KDTreeSearchParamKNN(30)
    return {
        "PCA normals, k = 30": versus(
            our_normals, "Open3D", partial(theirs, lambda c: c.estimate_normals(search)), 3
        ),
        "Outliers, k = 20": versus(
            our_strays, "Open3D", partial(theirs, lambda c: c.remove_statistical_outlier(20, 2)), 3
        ),
    }


def scaling(rng):
    """Whole commands, on PLY files."""
    jobs = {"normals": ("--method", "pca", "--neighbours", 30), "clean": ("--no-smoothing",)}
    rows, base = {}, sculpted_cloud(2, 10**6).points
    with tempfile.TemporaryDirectory() as folder:
        for millions in (1, 1, 10):  # The first pass compiles the kernels.
            copies = np.concatenate([base + [5 * i, 0, 0] for i in range(millions)])
            pointcam.write(
                scan := Path(folder, "a.ply"), copies + rng.normal(0, 0.001, copies.shape)
            )
            for name, options in jobs.items():
                result = command(name, scan, "--out", Path(folder, "b.ply"), *options)
                rows[f"{name}, {millions}M"] = {
                    key: result[key] for key in ("wall_seconds", "peak_gb")
                }
    return rows


SECTIONS = {
    f.__name__: f for f in (normals, pcpnet_shapes, cleaning, alignment, meshing, speed, scaling)
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        if section not in Results("surfaces").rows:
            row = SECTIONS[section](np.random.default_rng(0))
            Results("surfaces").save(section, row)
