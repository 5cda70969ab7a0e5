"""Each job with labels, after pre-training and from nothing. Finished rows are skipped.

The ModelNet40 rows use the first seed's model from `modelnet40.py`. Give part of a row's name to
run only the rows that have it.
"""

import sys

from measuring import RUNS, Results, command, shared

modelnet, psb, results = shared("data/modelnet40"), shared("data/psb_parts"), Results("downstream")
PRETRAINING = {
    modelnet: (RUNS / "modelnet40-tiny-0", "--minutes", 10),
    psb: (RUNS / "psb", "--minutes", 2),
}
JOBS = {
    "classes": ("finetune", modelnet, "--minutes", 10),
    "parts": ("finetune", psb, "--task", "segment", "--minutes", 8),
    **{
        f"{ways}-way 10-shot{name}": ("fewshot", modelnet, "--ways", ways, "--shots", 10, *option)
        for ways in (5, 10)
        for name, option in {"": [], ", frozen": ["--frozen"]}.items()
    },
}

for start in ("pre-trained", "from nothing"):
    for job, arguments in JOBS.items():
        name, (model, *budget) = f"{job}, {start}", PRETRAINING[arguments[1]]
        if name in results.rows or not all(part in name for part in sys.argv[1:]):
            continue
        if start == "pre-trained" and not (model / "summary.json").exists():
            command("pretrain", arguments[1], "--out", model, *budget)
        network = ("--model", model) if start == "pre-trained" else ("--backbone", "transformer")
        out = ("--out", RUNS / name) if arguments[0] == "finetune" else ()
        row = command(*arguments, *network, *out)
        results.save(name, {key: row[key] for key in row if key not in ("confusion", "classes")})
