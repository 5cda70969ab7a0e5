"""`pointcam demo` from start to report, and how still its model's embeddings stay."""

import os
import tempfile

import numpy as np
from measuring import Results, command

import pointcam
from pointcam.data.designs import DESIGNS
from pointcam.data.procedural import procedural_cloud

results = Results("demo")
with tempfile.TemporaryDirectory() as folder:
    os.environ["NUMBA_CACHE_DIR"] = f"{folder}/numba"
    for name in ("first run, with kernels to compile", "later run"):
        results.save(name, command("demo", "--out", f"{folder}/{name}"))
    model = pointcam.load(f"{folder}/later run")

rng = np.random.default_rng(0)
smooth = [procedural_cloud(name, 7, n).points for name in DESIGNS for n in (500, 1024, 20_000)]
changes = {
    "shuffled": lambda clouds: model.embed([rng.permutation(cloud) for cloud in clouds]),
    "scaled by 1e-4": lambda clouds: model.embed([cloud * 1e-4 for cloud in clouds]),
    "moved": lambda clouds: model.embed([cloud + [512345, 5401234, 210] for cloud in clouds]),
    "alone": lambda clouds: np.concatenate([model.embed(cloud) for cloud in clouds]),
    "again": model.embed,
}
for kind, clouds in {"smooth": smooth, "rounded": [cloud.round(2) for cloud in smooth]}.items():
    embeddings = model.embed(clouds)
    spread = np.linalg.norm(embeddings - embeddings.mean(axis=0), axis=1).mean()
    moves = {
        name: float(np.linalg.norm(change(clouds) - embeddings, axis=1).max() / spread)
        for name, change in changes.items()
    }
    results.save(f"largest move over the spread, {kind} clouds", moves)
