"""Variants of `tiny` on ModelNet40's training shapes. The test split is never read.

    python benchmarks/recipes.py [TABLE ...]

A run pre-trains without labels, and each core takes one at a time. Its score is the linear probe's
accuracy over five folds. Finished runs are skipped: delete `results/recipes.json` to start again.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import torch
from measuring import Results, shared

import pointcam
from pointcam.evaluation.probing import cross_validate, standardise
from pointcam.tasks.ablate import PAPER_VARIANTS, parse_variant, variant_options
from pointcam.tasks.presets import PRESETS

PLAIN, MINUTES, STEPS = "masks=adversarial", {"minutes": 3}, {"steps": 600}
UNDONE = [
    "pooling=sum",
    "global_crops.patches=64,global_crops.fewest=19,global_crops.most=31",
    "local_crops.count=8,local_crops.fewest=6,local_crops.most=18",
    "tokenizer=paper",
    "backbone.frequencies=0",
    "backbone.initialisation=paper,method.initialisation=paper",
    "wide=0",
    "object_feature=cls",
    "projector.width=256,batch_norm=false",
    "targets=centring",
    "contrast_weight=0",
    "one_mask=false",
    "student.muon_rate=0",
    "momentum=0.994,hold=0.1",
    "batch_size=128",
]
# The search went from the first of these recipes to the second, and then to the default.
EARLY = "backbone.patches=64,backbone.hidden=352,pooling=both,momentum=0.99,hold=0"
FIRST, SECOND = (f"{EARLY},backbone.patch_points={k}" for k in (32, 48))
LEADS = [
    "student.muon_rate=0.003,student.learning_rate=0.001",
    "backbone.patch_points=48",
    "stretch=0.2,shift=0.05",
    "backbone.depth=1",
    "batch_size=16",
    "wide=768",
    "backbone.patches=96",
    "backbone.patch_points=64",
    "backbone.patch_points=48,backbone.patches=96",
]
LIMITS = ["backbone=hierarchy", "backbone=hierarchy,fine_masks=true", "unequal=true"]
RATES = [
    f"method=point-mae,learning.learning_rate={rate:g},learning.muon_rate={3 * rate:g}"
    for rate in (5e-4, 2e-3, 6e-3)
] + [f"student.learning_rate={rate:g},student.muon_rate={3 * rate:g}" for rate in (1e-3, 4e-3)]
TABLES = {  # The recipe that the variants change, the variants, the budget and the seeds.
    "first": (FIRST, [PLAIN], MINUTES, 3),
    "leads": (FIRST, LEADS, MINUTES, 1),
    "second": (SECOND, [PLAIN], MINUTES, 3),
    "undone": (SECOND, UNDONE, MINUTES, 1),
    "default": (PLAIN, [PLAIN], MINUTES, 3),
    "masks": (PLAIN, PAPER_VARIANTS, STEPS, 3),
    "limits": (PLAIN, LIMITS, MINUTES, 3),
    "rates": (PLAIN, RATES, MINUTES, 1),
}


def training_shapes():
    dataset = pointcam.load_dataset(shared("data/modelnet40"))
    return dataset.take(dataset.rows("train"))


def score(embeddings, shapes):
    features = standardise(embeddings, embeddings)
    return cross_validate(features, shapes.labels, shapes.families, (0.01,), count=5).accuracy


def trial(base, variant, budget, seed, threads=1):
    torch.set_num_threads(threads)
    shapes, tiny = training_shapes(), replace(PRESETS["tiny"], validation_shapes=300)
    options = variant_options(tiny, parse_variant(f"{base},{variant}"))
    model = pointcam.pretrain(shapes, seed=seed, device="cpu", **budget, **options)
    row = {"accuracy": score(model.embed(shapes), shapes)}
    if variant == PLAIN and budget == MINUTES:
        row["untrained_accuracy"] = score(model.untrained(shapes.samples).embed(shapes), shapes)
    return row | {name: getattr(model.summary, name) for name in ("retrieval", "steps", "seconds")}


if __name__ == "__main__":
    shared("data/modelnet40")
    torch.set_num_threads(1)
    results, runs = Results("recipes"), {}
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        for table in sys.argv[1:] or TABLES:
            base, variants, budget, seeds = TABLES[table]
            for seed in range(seeds):
                for variant in variants:
                    if (name := f"{table}: {variant}: seed {seed}") not in results.rows:
                        runs[name] = pool.submit(trial, base, variant, budget, seed)
        for name, run in runs.items():
            results.save(name, run.result())
