"""A query against 100,000 embeddings, and the parts of a cloud of a million points.

Neither time depends on how well the models are trained, so they get only a few steps.
"""

import os
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import Results, command, race

import pointcam
from pointcam.data.procedural import procedural_cloud

results = Results("answering")
with tempfile.TemporaryDirectory() as scratch:
    folder, shapes = Path(scratch), pointcam.procedural_dataset(120)
    os.environ["POINTCAM_CACHE"] = f"{scratch}/cache"
    model = pointcam.finetune(
        shapes, folder / "run", task="segment", backbone="transformer", steps=3
    )

    pointcam.embed(shapes, folder / "index.npz", model=model)
    small, rng = pointcam.load_index(folder / "index.npz"), np.random.default_rng(0)
    embeddings = rng.choice(small.embeddings, 100_000) + rng.normal(0, 0.1, (100_000, 640))
    index = replace(
        small, embeddings=embeddings.astype(np.float32), ids=np.arange(100_000).astype(str)
    )
    query = procedural_cloud("chair", 1).points
    calls = {"seconds": lambda: pointcam.search(query, index)}
    results.save("a query from raw points, 100,000 embeddings", race(calls, 21))

    pointcam.write(folder / "large.ply", cloud := procedural_cloud("chair", 1, 10**6).points)
    options = "--model", folder / "run", "--out", folder / "labelled.ply"
    runs = [command("predict", folder / "large.ply", *options) for _ in range(3)]
    row = {
        name: statistics.median(run[name] for run in runs) for name in ("wall_seconds", "peak_gb")
    }
    results.save(
        "parts of 1M points", row | race({"library_seconds": lambda: model.predict(cloud)}, 3)
    )
