"""Pre-train `tiny` on ModelNet40 for ten minutes and probe it, with three seeds.

Finished seeds are skipped. Delete `results/modelnet40.json` and `runs/benchmarks` to start again.
"""

import statistics

from measuring import RUNS, Results, command, shared

data, results = shared("data/modelnet40"), Results("modelnet40")
seeds = {f"seed {seed}": seed for seed in range(3)}
for name, seed in seeds.items():
    if name not in results.rows:
        run = RUNS / f"modelnet40-{seed}"
        options = "--preset", "tiny", "--minutes", 10, "--seed", seed, "--out", run
        trained = command("pretrain", data, *options)
        results.save(name, {"pretrain": trained, "probe": command("probe", data, "--model", run)})

probes = [results.rows[name]["probe"] for name in seeds]
scores = "accuracy", "class_accuracy", "knn_accuracy", "untrained_accuracy", "validation_accuracy"
results.save("mean", {name: statistics.fmean(row[name] for row in probes) for name in scores})
