#!/usr/bin/env bash
# The checks of the project. It installs what it needs into .venv.
# --slow adds the three lessons that train longest, and the tests that start many processes.
set -euo pipefail
cd "$(dirname "$0")"

if [ -z "${VIRTUAL_ENV:-}" ]; then
  [ -d .venv ] || python3 -m venv .venv
  source .venv/bin/activate
  pip install --quiet --no-compile -c constraints.txt -e ".[dev]"
fi
export MPLBACKEND=Agg
unset PYTHONDONTWRITEBYTECODE  # Python compiles only what is imported, and only once.

# The package must be what the notebooks export, and the notebooks must be clean.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r nbs pyproject.toml "$copy"
(cd "$copy" && nbdev-clean && nbdev-export)
diff -r -x '.*' nbs "$copy/nbs"
diff -r -x __init__.py -x __main__.py -x __pycache__ -x py.typed -x weights pointcam "$copy/pointcam"

ruff check
ruff format --check
lint-imports --no-logo

skipped='|_demo|_motion|_finetune' marks='not slow'
if [ "${1:-}" = --slow ]; then skipped='' marks=''; fi
export OMP_NUM_THREADS=1
mypy &
# pytest runs the tutorials and the landing page, with their budgets cut.
nbdev-test --n-workers 2 --skip-folder-re '^[_.]|tutorials' --skip-file-re "^[_.]|^index$skipped"
wait $!
pytest -q -n 2 --dist worksteal -m "$marks"
