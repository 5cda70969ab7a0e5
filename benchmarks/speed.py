"""Time every feature beside its baseline, and write the JSON and the manual's page.

    python benchmarks/speed.py                  # every section that this machine can run
    python benchmarks/speed.py gpu              # only the named sections
    python benchmarks/speed.py --against main   # the steps, against another commit's

A section is a function in a `speed_*.py` that yields rows. Its docstring is its method.
"""

import argparse
import inspect
import json
import os
import tempfile
from pathlib import Path

import speed_files
import speed_jobs
import speed_steps
from measuring import ROOT, Missing, Results

SECTIONS = {
    "steps": ("Training steps", speed_steps.steps),
    "bfloat16": ("Training steps in bfloat16", speed_steps.bfloat16),
    "gpu": ("On a GPU", speed_steps.gpu),
    "parts": ("Embedding, sampling, probing and searching", speed_jobs.parts),
    "commands": ("Commands", speed_jobs.commands),
    "files": ("Reading a file", speed_files.files),
    "folders": ("Reading a folder", speed_files.folders),
}
COLUMNS = {
    "seconds": "Ours",
    "library_seconds": "In Python",
    "cold_seconds": "Cold",
    "peak_gb": "Peak memory",
    "baseline": "Baseline",
    "baseline_seconds": "Its time",
    "ratio": "Ratio",
    "note": "Note",
}
INTRODUCTION = """# Speed

`python benchmarks/speed.py` measures these figures and writes this page. Give it a section's \
name to run only that. A ratio is the baseline's time over ours, from one run in which the two \
take turns, so above 1 is quicker. Times are medians after a warm-up, unless marked cold. The \
machines are shared, so compare only within a row. The rows of `tiny` and `small` are with 64 \
patches at inference and `pooling="both"`, and `tiny` with a SwiGLU of 352.
"""


def cell(column: str, value: object) -> str:
    if not isinstance(value, int | float):
        return str(value or "")
    if column.endswith("seconds"):
        return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"
    return f"{value:.2f} GB" if column == "peak_gb" else f"**{value:.3g}**"


def write_page() -> None:
    lines = [INTRODUCTION]
    for name, (title, section) in SECTIONS.items():
        if not (path := Results(f"speed_{name}").path).exists():
            continue
        machine, rows = json.loads(path.read_text()).values()
        columns = [column for column in COLUMNS if any(column in row for row in rows.values())]
        table = [["What", *map(COLUMNS.get, columns)], ["---"] * (1 + len(columns))]
        table += [[what, *(cell(c, row.get(c)) for c in columns)] for what, row in rows.items()]
        where = machine.get("gpu") or f"{machine['threads']} cores of an {machine['cpu']}"
        method = " ".join(inspect.getdoc(section).split())
        lines += [
            f"## {title}\n",
            f"{method} Section `{name}`, on {where}, with torch {machine['torch']}.\n",
        ]
        lines += [*(f"| {' | '.join(row)} |" for row in table), ""]
    (ROOT / "nbs/reference/speed.md").write_text("\n".join(lines), encoding="utf-8")


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("sections", nargs="*", help=f"{', '.join(SECTIONS)}, or page to measure none")
parser.add_argument("--against", metavar="COMMIT")
options = parser.parse_args()
if unknown := set(options.sections) - {*SECTIONS, "page"}:
    parser.error(f"There is no section {unknown.pop()}.")

with tempfile.TemporaryDirectory() as scratch:
    os.environ["POINTCAM_CACHE"] = f"{scratch}/cache"
    if options.against:
        for what, row in speed_steps.against(options.against, Path(scratch)):
            print(what, json.dumps(row))
    for name in options.sections or ([] if options.against else SECTIONS):
        if name in SECTIONS:
            results, folder = Results(f"speed_{name}", on_gpu=name == "gpu"), Path(scratch, name)
            results.rows = {}
            folder.mkdir()
            try:
                for what, row in SECTIONS[name][1](folder):
                    results.save(what, row)
            except Missing as missing:
                print(f"Skipped the rest of {name}: {missing}")
write_page()
