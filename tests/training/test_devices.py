import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pointcam
from pointcam import InputError
from pointcam.core.batch import Batch
from pointcam.data.batches import shuffled_batches
from pointcam.data.preprocessing import Preprocessing
from pointcam.geometry.augmentation import Augmentation
from pointcam.networks.encoder import Encoder
from pointcam.networks.heads import HeadSettings, build_head
from pointcam.networks.hierarchy import Hierarchy
from pointcam.objectives.point_mae import PointMAE
from pointcam.objectives.pointcam import PointCAM
from pointcam.objectives.supervised import FineTuning, Supervised
from pointcam.tasks.presets import PRESETS
from pointcam.training import capacity, loop
from pointcam.training.plan import Plan
from pointcam.training.step import Stepper

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU.")


def test_a_batch_that_does_not_fit_names_one_that_does(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "free_bytes", lambda: 10**8)
    with pytest.raises(InputError, match=r"0.1 GB are free. Pass --batch-size \d+ ") as refusal:
        pointcam.pretrain(dataset, tmp_path, steps=1, batch_size=48, device="cpu")
    size = int(str(refusal.value).split("--batch-size ")[1].split()[0])
    assert pointcam.pretrain(
        dataset, tmp_path, steps=1, batch_size=size, device="cpu"
    ).summary.steps


def test_a_gpu_that_runs_out_is_bad_input(dataset, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(loop.Stepper, "__call__", full)
    with pytest.raises(InputError, match="Pass --batch-size 4 or less"):
        pointcam.pretrain(dataset, steps=1, batch_size=8)


def test_kernels_are_cached_when_the_package_cannot_be_written(tmp_path):
    package = tmp_path / "site/pointcam"
    shutil.copytree(Path(pointcam.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "geometry/__pycache__").touch()  # This bars even a user who may write anywhere.
    script = "import numpy; from pointcam.geometry import normalising as n; "
    script += "n.normalise(numpy.eye(3)); print(len(n._normalise.stats.cache_hits))"
    settings = {name: str(tmp_path) for name in ("HOME", "XDG_CACHE_HOME")}
    options = {"cwd": package.parent, "env": os.environ | settings | {"NUMBA_CACHE_DIR": ""}}
    hits = [subprocess.check_output([sys.executable, "-c", script], **options) for _ in range(2)]
    assert [int(count) for count in hits] == [0, 1]


@pytest.mark.parametrize("name", ["tiny", "paper", "point-mae", "classify", "segment"])
@pytest.mark.parametrize("kind", [Encoder, Hierarchy])
def test_a_step_off_the_cpu_reads_no_value(name, kind, monkeypatch):
    """A tensor on the meta device has no values, and takes the routes that a GPU's takes."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    preset = PRESETS.get(name, PRESETS["tiny"])
    backbone = kind(replace(preset.settings_for(kind), depth=2, channels=3))
    views = replace(preset.method.views, drawn=80, points=64)
    if name == "point-mae":
        objective = PointMAE(backbone, preset.point_mae, views)
    elif name in PRESETS:
        objective = PointCAM(backbone, replace(preset.method, views=views))
    else:
        some = Batch(*torch.rand(2, 2, 128, 3))
        local, whole = backbone.features_at(some, some.points)
        widths = {"place_width": local.shape[2], "pool_width": whole.shape[1], "channels": 3}
        head = build_head(
            HeadSettings(name, 5, backbone.width, True, (64,), describe=True, **widths)
        )
        objective = Supervised(backbone, head, FineTuning(augmentation=Augmentation(turn=1)))
    labels = torch.zeros((4, 128) if name == "segment" else 4, dtype=torch.long)
    targets = {"sizes": torch.zeros(4, 2), "labels": labels}
    batch = Batch(*torch.zeros(2, 4, 128, 3), targets=targets, has_normals=True).to("meta")
    views = objective.to("meta").views(batch, torch.Generator())
    sum(objective(views, torch.zeros((), device="meta")).values()).backward()
    assert backbone.tokenizer.first.weight.grad.is_meta


def stepper_of(name, dataset, device, precision="float32"):
    torch.manual_seed(0)
    preset = PRESETS[name]
    method = PointCAM(Encoder(replace(preset.backbone, depth=2)), preset.method)
    points = Preprocessing(preset.method.views.pool // 4 + 768)
    source = shuffled_batches(dataset.samples, points, 8, 0, device=device)
    return Stepper(method, source, Plan(steps=99, device=device, precision=precision))


@gpu
def test_a_gpu_has_the_gradients_of_the_cpu(dataset):
    cpu, cuda = (stepper_of("paper", dataset, device) for device in ("cpu", "cuda"))
    views = cpu.objective.views(cpu.source(0), torch.Generator().manual_seed(0))
    moved = views._make(patches._make(x.cuda() for x in patches) for patches in views)
    cpu.objective.eval(), cuda.objective.eval()
    expected, found = cpu.gradients(views, 0.5)[1:], cuda.gradients(moved, 0.5)[1:]
    assert_close(found, expected, check_device=False, atol=2e-4, rtol=1e-3)


@gpu
@pytest.mark.parametrize("name", ["tiny", "paper"])
def test_recorded_steps_equal_plain_ones(dataset, name):
    recorded, plain = (stepper_of(name, dataset, "cuda") for _ in range(2))
    plain.replay = None
    for step in range(40):
        plain.objective.load_state_dict(recorded.objective.state_dict())
        assert_close(recorded(step, step / 40), plain(step, step / 40), atol=1e-3, rtol=1e-3)
    assert recorded.replay.recordings


@gpu
@pytest.mark.parametrize("task", ["pretrain", "classify", "segment"])
def test_a_step_never_waits_for_the_gpu(dataset, task, monkeypatch):
    def strict(self, number, progress):
        torch.cuda.set_sync_debug_mode("error" if number in (1, 9) else "default")
        try:
            return step(self, number, progress)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    options = {"steps": 12, "batch_size": 8, "backbone": "transformer", "features": "normals"}
    train = pointcam.pretrain if task == "pretrain" else pointcam.finetune
    options |= {} if task == "pretrain" else {"task": task}
    train(dataset, **options)  # Making a recording does wait, once.
    step = loop.Stepper.__call__
    monkeypatch.setattr(loop.Stepper, "__call__", strict)
    assert train(dataset, **options).summary.steps == 12


@gpu
def test_a_model_file_means_the_same_on_every_device(dataset, tmp_path):
    pointcam.pretrain(dataset, tmp_path, steps=30, batch_size=8, device="cuda")
    cpu, cuda = (pointcam.load(tmp_path, device).embed(dataset) for device in ("cpu", "cuda"))
    assert np.abs(cuda - cpu).max() < 1e-3 * cpu.std()
