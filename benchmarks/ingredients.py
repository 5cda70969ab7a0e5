"""Which ingredients of the invented shapes move the probe? The test split is never read.

Each run takes 300 steps on 2,000 shapes, and is scored like those of `recipes.py`. Finished runs
are skipped.
"""

from measuring import Results
from recipes import score, training_shapes

from pointcam.data.inventions import INGREDIENTS
from pointcam.tasks.bundling import train_on_inventions

LEFT_OUT = {
    "nothing": [],
    "everything but blocks": INGREDIENTS,
    "symmetry and repeats": ["symmetry", "repeats"],
    "revolved and swept": ["revolved", "swept"],
    "sheets and holes": ["sheets", "holes"],
    "branching and organic": ["branching", "organic"],
    "designs": ["designs"],
    "scans": ["scans"],
}

shapes, results = training_shapes(), Results("ingredients")
for without, seed in [*((name, 0) for name in LEFT_OUT), ("nothing", 1), ("nothing", 2)]:
    if (name := f"{without}: seed {seed}") not in results.rows:
        kept = [each for each in INGREDIENTS if each not in LEFT_OUT[without]]
        model = train_on_inventions(2000, 300, ingredients=kept, seed=seed)
        results.save(name, {"accuracy": score(model.embed(shapes), shapes)})
