import errno
import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pointcam
from pointcam import InputError, JobError
from pointcam.objectives.masking import RandomMasks
from pointcam.tasks.presets import PRESETS
from pointcam.training import loop
from pointcam.training.run import open_run

# A real command, which signals itself during a given step and saves after every third.
SCRIPT = """
import os, signal, sys
from pointcam.cli import app
from pointcam.training import loop

stop, number, step = int(sys.argv[1]), int(sys.argv[2]), loop.Stepper.__call__

def signalled(self, now, progress):
    loop.CHECKPOINT_SECONDS = 0 if now % 3 == 0 else 1e9
    if now == stop:
        os.kill(os.getpid(), number)
    return step(self, now, progress)

loop.Stepper.__call__ = signalled
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
app(sys.argv[3:])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX signals.")
@pytest.mark.slow
def test_a_run_stopped_five_times_equals_one_never_stopped(dataset, tmp_path):
    data = tmp_path / "shapes.npz"
    np.savez(data, points=[sample.points for sample in dataset.samples], labels=dataset.labels)

    def pretrain(out, stop=-1, number=0):
        options = "pretrain", data, "--out", tmp_path / out, "--steps", 24, "--batch-size", 8
        line = [sys.executable, "-c", SCRIPT, stop, int(number), *options, "--device=cpu", "--json"]
        return subprocess.run(list(map(str, line)), capture_output=True, text=True)

    term, kill = signal.SIGTERM, signal.SIGKILL
    for stop, number in [(2, term), (8, kill), (11, signal.SIGINT), (17, kill), (22, term)]:
        stopped = pretrain("stopped", stop, number)
        assert stopped.returncode != 0 and "Traceback" not in stopped.stderr
        assert number == kill or f"Saved at step {stop + 1}." in stopped.stderr
    assert json.loads(pretrain("stopped").stdout)["first_step"] == 23
    assert json.loads(pretrain("whole").stdout)["first_step"] == 0
    stopped, whole = (pointcam.load(tmp_path / out) for out in ("stopped", "whole"))
    assert stopped.fingerprint == whole.fingerprint
    assert not (tmp_path / "stopped/checkpoint.safetensors").exists()


FAULT = {"fail": None}


class Failing(RandomMasks):
    """Random masks, until the fourth step calls the fault."""

    steps = 0

    def forward(self, patches, tokens):
        self.steps += self.training
        masks = super().forward(patches, tokens)
        return FAULT["fail"](masks) if self.steps == 4 and FAULT["fail"] else masks


def test_minutes_resume_with_the_time_that_is_left(dataset, tmp_path, monkeypatch, request):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    options = {"minutes": 0.05, "batch_size": 4, "masks": Failing()}
    monkeypatch.setitem(FAULT, "fail", lambda masks: signal.raise_signal(signal.SIGINT) or masks)
    with pytest.raises(KeyboardInterrupt):
        pointcam.pretrain(dataset, tmp_path, **options)
    monkeypatch.setitem(FAULT, "fail", None)
    progress, step = [], loop.Stepper.__call__
    monkeypatch.setattr(
        loop.Stepper, "__call__", lambda *given: progress.append(given[2]) or step(*given)
    )
    assert pointcam.pretrain(dataset, tmp_path, **options).summary.first_step == 4
    assert progress[0] > 0


def test_a_loss_that_is_not_finite_leaves_good_weights(dataset, tmp_path, monkeypatch):
    monkeypatch.setitem(FAULT, "fail", lambda masks: masks._replace(penalty=masks.penalty / 0))
    with pytest.raises(JobError, match="mask penalty became nan at step 4"):
        pointcam.pretrain(dataset, tmp_path, steps=9, batch_size=4, masks=Failing())
    assert np.isfinite(pointcam.load(tmp_path).embed(dataset)).all()


def test_a_full_disk_leaves_the_last_checkpoint(dataset, tmp_path, monkeypatch):
    def half(path, content):
        write(path, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    write, options = Path.write_bytes, {"steps": 6, "batch_size": 4, "masks": Failing()}
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setitem(FAULT, "fail", lambda m: patch.setattr(Path, "write_bytes", half) or m)
        pointcam.pretrain(dataset, tmp_path, **options)
    assert pointcam.pretrain(dataset, tmp_path, **options).summary.first_step == 3


def test_other_data_labels_or_settings_are_another_run(dataset, run):
    before = {path: path.read_bytes() for path in run.iterdir()}
    for data, seed, change in [
        (dataset, 1, "seed"),
        (dataset.take(range(40)), 0, "data"),
        (replace(dataset, names=dataset.names[::-1]), 0, "labels"),
    ]:
        with pytest.raises(InputError, match=f"different run: {change}"):
            pointcam.pretrain(data, run, steps=3, batch_size=8, seed=seed)
    assert {path: path.read_bytes() for path in run.iterdir()} == before


def test_two_commands_cannot_share_a_folder(tmp_path):
    with open_run(tmp_path, {}), pytest.raises(InputError, match="Another command"):
        open_run(tmp_path, {}).__enter__()


def test_a_test_split_on_disk_changes_nothing(dataset):
    first = replace(dataset, given_splits=["train"] * 24 + ["test"] * 24)
    models = [pointcam.pretrain(d, steps=2, batch_size=8) for d in (first, first.take(range(30)))]
    assert np.array_equal(models[0].embed(dataset), models[1].embed(dataset))
    assert models[0].summary.verdict == models[1].summary.verdict


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("name, masks", [("small", "block"), ("paper", "adversarial")])
def test_every_preset_trains(dataset, name, masks, precision):
    preset = replace(PRESETS[name], backbone=replace(PRESETS[name].backbone, depth=1))
    few = dataset.take(range(2))
    model = pointcam.pretrain(few, preset=preset, masks=masks, steps=1, precision=precision)
    assert model.summary.steps == 1 and np.isfinite(model.embed(few)).all()


def test_an_edited_strategy_does_not_get_the_old_result(dataset, tmp_path):
    def pretrain(share):
        masks = RandomMasks()
        masks.share = share
        return pointcam.pretrain(dataset.take(range(8)), tmp_path, masks=masks, steps=1)

    assert pretrain(0.3).fingerprint == pretrain(0.3).fingerprint
    with pytest.raises(InputError, match="the hash of your code was"):
        pretrain(0.4)
