import inspect
import subprocess
import sys

import numpy as np
import pytest

import pointcam
from pointcam import cli


@pytest.mark.parametrize(
    "code", ["import pointcam", "from pointcam.cli import app; app(['--help'])"]
)
def test_starting_loads_nothing_heavy(code):
    heavy = "sorted({'torch', 'numba', 'k3d', 'nbdev', 'numpy'} & set(sys.modules))"
    script = f"import atexit, sys; atexit.register(lambda: print({heavy})); {code}"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert output.stdout.splitlines()[-1] == "[]"


@pytest.mark.parametrize("callback", [command.callback for command in cli.app.registered_commands])
def test_commands_have_their_functions_options(callback):
    options = inspect.signature(callback).parameters
    function = inspect.signature(getattr(pointcam, callback.__name__)).parameters
    assert set(options) - {"as_json"} == set(function)
    assert {o.default for n, o in options.items() if n != "as_json"} <= {None, inspect._empty}


def test_a_cached_folder_opens_without_kernels(folder_of):
    pointcam.info(root := folder_of("a.ply", "b.ply"))
    script = "import sys, pointcam; pointcam.info(sys.argv[1]); "
    script += "print({'torch', 'numba'} & {*sys.modules})"
    assert (
        subprocess.check_output([sys.executable, "-c", script, root], text=True).strip() == "set()"
    )


def test_a_folder_goes_from_pretraining_to_a_score(command, folder_of, tmp_path):
    data = folder_of(*(f"{name}/{i}.ply" for name in ("=a, é", "$b_$") for i in range(5)))
    (data / "broken.ply").write_bytes(b"ply\n")
    options = "--out", data / "run", "--steps", 2, "--batch-size", 4
    trained = command("pretrain", data, *options)
    assert (trained["steps"], trained["first_step"], trained["helped"]) == (2, 0, False)
    assert [skipped["id"] for skipped in trained["skipped"]] == ["broken.ply"]
    assert command("pretrain", data, *options) == trained

    for _ in range(2):
        embedded = command("embed", data, "--model", data / "run", "--out", data / "index.npz")
        assert (embedded["shapes"], len(embedded["skipped"])) == (10, 1)
    with np.load(data / "index.npz") as index:
        assert index["ids"][-1] == "=a, é/4.ply"
        assert np.array_equal(index["embeddings"], pointcam.load(data / "run").embed(data))
    scores = command("probe", data, "--model", data / "run")
    assert (scores["test_shapes"], scores["seen_in_pretraining"]) == (10, 10)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("pretrain absent --out run", "no such file"),
        ("pretrain clouds.npz --out run --preset huge", "tiny, small, paper"),
        ("pretrain clouds.npz --out run --steps 1 --minutes 1", "not both"),
        ("pretrain clouds.npz --out run --steps 0", "at least 1"),
        ("pretrain clouds.npz --out run --device tpu", 'no device "tpu"'),
        ("pretrain clouds.npz --out run --devices 9999", "Pass --devices"),
        ("embed clouds.npz --model {run} --out a.npz --devices 0", "at least 1"),
        ("pretrain clouds.npz --out run --up w", 'no up axis "w"'),
        ("pretrain clouds.npz --out . --steps 1", "not a run"),
        ("pretrain clouds.npz --out clouds.npz --steps 1", "Cannot write"),
        ("probe clouds.npz --model {run}", "has a label"),
        ("probe clouds.npz --model clouds.npz", "not a model"),
        ("embed clouds.npz --model {run} --out clouds.npz", "not an index"),
    ],
)
def test_bad_input_gets_one_line(command, run, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    np.savez("clouds.npz", points=np.random.default_rng(0).random((4, 50, 3)))
    assert cause in command.refusal(*(word.format(run=run) for word in arguments.split()))
    assert [path.name for path in tmp_path.iterdir()] == ["clouds.npz"]


def test_a_process_that_loaded_the_training_libraries_ends_on_its_one_line(tmp_path):
    line = [sys.executable, "-m", "pointcam", "pretrain", "absent", "--out", "run"]
    ended = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert ended.stderr.startswith("InputError: ") and ended.stderr.count("\n") == 1
