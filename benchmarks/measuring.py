"""What the benchmarks share: timing a call or a command, and keeping the results."""

import gc
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("POINTCAM_SHARED", ROOT.parent / "shared"))
RUNS = ROOT / "runs" / "benchmarks"


class Missing(Exception):
    """A benchmark needs something that this machine lacks."""


def needed(name: str) -> Path:
    """A path among the benchmark data."""
    if not (SHARED / name).exists():
        raise Missing(f"{SHARED / name} is not here.")
    return SHARED / name


def shared(name: str) -> Path:
    """The same, for a script that ends quietly without it."""
    try:
        return needed(name)
    except Missing as missing:
        print(f"Skipped: {missing}")
        sys.exit(0)


# A process inherits its parent's peak memory, so a small one in between does the measuring.
METER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=True).stdout
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
peak *= 1 if sys.platform == "darwin" else 1024
print(json.dumps(json.loads(output) | {"wall_seconds": seconds, "peak_gb": peak / 1e9}))
"""


def python(*arguments: object, **options: Any) -> dict[str, Any]:
    """Run Python in a new process. Return its JSON output, wall time and peak memory."""
    line = [sys.executable, "-c", METER, sys.executable, *map(str, arguments)]
    return json.loads(subprocess.check_output(line, **options))


def command(*arguments: object, **options: Any) -> dict[str, Any]:
    """Run a `pointcam` command as a user would. Paths are left out of its result."""
    result = python("-m", "pointcam", *arguments, "--json", **options)
    return {name: value for name, value in result.items() if name not in ("model", "report")}


def race(calls: dict[str, Callable[[], object]], rounds: int = 7) -> dict[str, float]:
    """The median seconds of each call, after a warm-up. They take turns, to share any noise."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds + 1):
        for name, call in random.sample(list(calls.items()), len(calls)):
            gc.collect()
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def compared(seconds: float, baseline: str, baseline_seconds: float) -> dict[str, Any]:
    """A row that sets our time beside a baseline's."""
    return locals() | {"ratio": baseline_seconds / seconds}


def versus(
    ours: Callable[[], object], baseline: str, theirs: Callable[[], object], rounds: int
) -> dict[str, Any]:
    """That row, from a race of two calls."""
    seconds = race({"ours": ours, "theirs": theirs}, rounds)
    return compared(seconds["ours"], baseline, seconds["theirs"])


class Results:
    """One benchmark's JSON file. A row is saved as soon as it is measured."""

    def __init__(self, name: str, on_gpu: bool = False) -> None:
        self.on_gpu = on_gpu
        self.path = ROOT / "benchmarks" / "results" / f"{name}.json"
        stored = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.machine, self.rows = stored.get("machine"), stored.get("rows", {})

    def save(self, name: str, row: dict[str, Any]) -> None:
        """Keep `row`, and print it. It names its machine if that is not the first row's."""
        import torch

        row = json.loads(json.dumps(row), parse_float=_rounded)
        machine = {
            "cpu": torch.cpu.get_capabilities().get("cpu_name"),
            **({"gpu": torch.cuda.get_device_name()} if self.on_gpu else {}),
            "threads": torch.get_num_threads(),
            "torch": torch.__version__,
            "date": str(date.today()),
        }
        self.machine = self.machine if self.rows else machine
        self.rows[name] = row if machine == self.machine else row | {"machine": machine}
        self.path.parent.mkdir(exist_ok=True)
        stored = {"machine": self.machine, "rows": self.rows}
        self.path.write_text(json.dumps(stored, indent=1) + "\n")
        print(name, json.dumps(row), flush=True)


def _rounded(number: str) -> float:
    return float(f"{float(number):.4g}")
