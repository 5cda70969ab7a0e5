"""Time every feature beside its baseline. `pages.py` turns the JSON into the manual's page.

    python benchmarks/speed.py                  # every section that this machine can run
    python benchmarks/speed.py gpu              # only the named sections
    python benchmarks/speed.py --against main   # the steps, against another commit's

A section is a function in a `speed_*.py` that yields rows.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import speed_commands
import speed_files
import speed_jobs
import speed_steps
from measuring import Missing, Results

SECTIONS = {
    "steps": speed_steps.steps,
    "bfloat16": speed_steps.bfloat16,
    "gpu": speed_steps.gpu,
    "parts": speed_jobs.parts,
    "commands": speed_commands.on_folders,
    "clouds": speed_commands.on_clouds,
    "files": speed_files.files,
    "folders": speed_files.folders,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("sections", nargs="*", choices=SECTIONS)
parser.add_argument("--against", metavar="COMMIT")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    os.environ["POINTCAM_CACHE"] = f"{scratch}/cache"
    if options.against:
        for what, row in speed_steps.against(options.against, Path(scratch)):
            print(what, json.dumps(row))
    for name in options.sections or ([] if options.against else SECTIONS):
        results, folder = Results(f"speed_{name}", on_gpu=name == "gpu"), Path(scratch, name)
        results.rows = {}
        folder.mkdir()
        try:
            for what, row in SECTIONS[name](folder):
                results.save(what, row)
        except Missing as missing:
            print(f"Skipped the rest of {name}: {missing}")
