"""The validation probe against training time, for `tiny` and its rivals, on idle cores.

Each budget is a run of its own, with a whole schedule. The score is that of `recipes.py`, whose
table `rates` chose the learning rates. Finished runs are skipped.
"""

import runpy

import torch
from measuring import Results, shared
from recipes import PLAIN, score, training_shapes, trial

from pointcam.networks.linear import native_bfloat16

RUNS = {"pointcam": (1, 2, 5), "point-mae": (2, 10)}


def reference(script, minutes):
    """A plain script of the recipe that the search began from."""
    parts = runpy.run_path(str(script))
    torch.manual_seed(0)
    (clouds, _), student = parts["read"]("train"), parts["Student"]()
    steps = parts["train"](student, clouds, 60 * minutes, native_bfloat16())
    embeddings = parts["embed"](student.encoder.eval(), clouds)
    return {"accuracy": score(embeddings, training_shapes()), "steps": steps}


script, results = shared("baseline/short_run.py"), Results("compute")
for method, budgets in RUNS.items():
    for minutes in budgets:
        if (name := f"{method}: {minutes}") not in results.rows:
            budget, threads = {"minutes": minutes}, torch.get_num_threads()
            results.save(name, trial(PLAIN, f"method={method}", budget, 0, threads))
if "reference: 10" not in results.rows:
    results.save("reference: 10", reference(script, 10))
