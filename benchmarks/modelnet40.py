"""Pre-train on ModelNet40 and probe: `tiny` for ten minutes with three seeds, `small` for 90 once.

    python benchmarks/modelnet40.py [PRESET ...]

Finished runs are skipped. Delete `results/modelnet40.json` and `runs/benchmarks` to start again.
"""

import statistics
import sys

from measuring import RUNS, Results, command, shared

MINUTES_AND_SEEDS = {"tiny": (10, 3), "small": (90, 1)}
SCORES = "accuracy", "class_accuracy", "knn_accuracy", "untrained_accuracy", "validation_accuracy"

data, results = shared("data/modelnet40"), Results("modelnet40")
for preset in sys.argv[1:] or MINUTES_AND_SEEDS:
    minutes, seeds = MINUTES_AND_SEEDS[preset]
    names = [f"{preset}: seed {seed}" for seed in range(seeds)]
    for seed, name in enumerate(names):
        if name not in results.rows:
            run = RUNS / f"modelnet40-{preset}-{seed}"
            options = "--preset", preset, "--minutes", minutes, "--seed", seed, "--out", run
            trained = command("pretrain", data, *options)
            probed = command("probe", data, "--model", run)
            results.save(name, {"pretrain": trained, "probe": probed})
    probes = [results.rows[name]["probe"] for name in names]
    means = {score: statistics.fmean(row[score] for row in probes) for score in SCORES}
    results.save(f"{preset}: mean", {"minutes": minutes} | means)
