"""Accuracy on ModelNet40 against the labels a class, after pre-training and from nothing.

Each point is three draws of the labelled shapes, fine-tuned for 150 steps and scored on the whole
test split. The point for all labels is the ten-minute run of `downstream.py`.
"""

import statistics

import numpy as np
from matplotlib.figure import Figure
from measuring import ROOT, RUNS, Results, shared

import pointcam

dataset, results = pointcam.load_dataset(shared("data/modelnet40")), Results("label_curve")
train, test = dataset.rows("train"), dataset.rows("test")
starts = {
    "pre-trained": {"model": RUNS / "modelnet40-tiny-0"},
    "from nothing": {"backbone": "transformer"},
}
COUNTS, SEEDS = (1, 5, 20), range(3)

for seed in SEEDS:
    shuffled = np.random.default_rng(seed).permutation(train)
    for count in COUNTS:
        rows = [shuffled[dataset.labels[shuffled] == label][:count] for label in range(40)]
        few = dataset.take(np.concatenate([*rows, test]))
        for start, network in starts.items():
            if (name := f"{count} a class, {start}, seed {seed}") not in results.rows:
                tuned = pointcam.finetune(few, steps=150, seed=seed, **network)
                results.save(name, {"accuracy": tuned.summary.accuracy})

figure, whole = Figure(figsize=(6, 4), layout="constrained"), Results("downstream").rows
axes = figure.subplots()
for start in starts:
    scores = [
        [results.rows[f"{n} a class, {start}, seed {s}"]["accuracy"] for s in SEEDS] for n in COUNTS
    ]
    everything = whole[f"classes, {start}"]
    means = [*map(statistics.fmean, scores), everything["accuracy"]]
    spreads = [*map(statistics.stdev, scores), everything["spread"]]
    axes.errorbar([*COUNTS, len(train) / 40], means, spreads, marker="o", capsize=4, label=start)
axes.set(xscale="log", xlabel="Labels a class", ylabel="Test accuracy")
axes.set_xticks([*COUNTS, len(train) / 40], [*map(str, COUNTS), "all"])
axes.legend()
figure.savefig(ROOT / "nbs/reference/label_curve.png", dpi=100)
