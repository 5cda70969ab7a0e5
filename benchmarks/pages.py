"""Write the manual's pages of figures, from the templates in `pages/` and the JSON in `results/`.

python benchmarks/pages.py
"""

import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

HERE = Path(__file__).parent
MANUAL = HERE.parent / "nbs" / "reference"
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


def stored(name: str) -> dict[str, Any]:
    return json.loads((HERE / "results" / f"{name}.json").read_bytes())


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def cell(column: str, value: object) -> str:
    if not isinstance(value, int | float):
        return str(value or "")
    if column.endswith("seconds"):
        return duration(value)
    return f"{value:.2f} GB" if column == "peak_gb" else f"**{value:.3g}**"


def timings(section: str) -> str:
    """One section of `speed.py` as a table, after the machine that measured it."""
    if not (HERE / "results" / f"speed_{section}.json").exists():
        return f"Section `{section}` has not been measured."
    machine, rows = stored(f"speed_{section}").values()
    columns = [column for column in COLUMNS if any(column in row for row in rows.values())]
    table = [["What", *map(COLUMNS.get, columns)], ["---"] * (1 + len(columns))]
    table += [[what, *(cell(c, row.get(c)) for c in columns)] for what, row in rows.items()]
    where = machine.get("gpu") or f"{machine['threads']} cores of an {machine['cpu']}"
    lines = (f"| {' | '.join(row)} |" for row in table)
    return "\n".join([f"Section `{section}`, on {where}, with torch {machine['torch']}.\n", *lines])


def pages() -> dict[str, str]:
    """The text of each page, by its file's name."""
    templates = Environment(
        loader=FileSystemLoader(HERE / "pages"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals |= {"rows": lambda name: stored(name)["rows"], "timings": timings}
    templates.filters |= {
        "score": "{:.3f}".format,
        "percent": lambda share: f"{100 * share:.3g}%",
        "whole": "{:,.0f}".format,
        "angle": "{:.1f}°".format,
        "duration": duration,
    }
    return {name: templates.get_template(name).render() for name in templates.list_templates()}


if __name__ == "__main__":
    for name, text in pages().items():
        (MANUAL / name).write_text(text, encoding="utf-8", newline="\n")
