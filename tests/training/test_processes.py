import json
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from functools import partial

import cloudpickle
import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import pointcam
from pointcam import InputError, JobError
from pointcam.data.procedural import procedural_batch
from pointcam.devices.launching import launch
from pointcam.devices.processes import processes, rank
from pointcam.geometry.grouping import Patches
from pointcam.networks.encoder import Encoder
from pointcam.objectives.masking import RandomMasks
from pointcam.objectives.pointcam import PointCAM
from pointcam.objectives.views import Views
from pointcam.tasks.presets import PRESETS
from pointcam.training import loop
from pointcam.training.plan import Plan
from pointcam.training.step import Stepper

cloudpickle.register_pickle_by_value(sys.modules[__name__])
QUICK = {"batch_size": 8, "device": "cpu"}


def gradients_of_eight_shapes():
    found = {}
    for targets in ("centring", "sinkhorn"):
        torch.manual_seed(0)
        settings = replace(PRESETS["tiny"].method, targets=targets, one_mask=False)
        method = PointCAM(Encoder(PRESETS["tiny"].backbone), settings)
        views = method.views(procedural_batch(8), torch.Generator().manual_seed(0))
        own = Views._make(
            Patches._make(x.unflatten(0, (2, processes(), -1))[:, rank()].flatten(0, 1) for x in v)
            for v in views
        )
        stepper = Stepper(method, None, Plan(steps=1, device="cpu", precision="float32"))
        for part in method.modules():
            if isinstance(part, nn.BatchNorm1d):
                part.eval()
        _, values, gradients = stepper.gradients(own, 0.5)
        found[targets] = values[-1], gradients, [*method.shape_targets.buffers()]
    return found


def test_two_processes_have_the_gradients_of_their_joint_batch():
    together, alone = launch(gradients_of_eight_shapes, 2, "cpu"), gradients_of_eight_shapes()
    assert_close(together, alone, atol=2e-6, rtol=1e-3)


class Stopping(RandomMasks):
    """Random masks, until the second process signals itself in its fourth step."""

    def __init__(self, number):
        super().__init__()
        self.number, self.steps = number, 0

    def forward(self, patches, tokens):
        self.steps += self.training
        if processes() > 1 and self.number == signal.SIGKILL:
            loop.CHECKPOINT_SECONDS = 0
        if self.steps == 4 and rank() == 1:
            os.kill(os.getpid(), self.number)
        return super().forward(patches, tokens)


posix_only = pytest.mark.skipif(os.name != "posix", reason="It names POSIX signals or interfaces.")


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("name, saved", [("SIGKILL", (2, 3)), ("SIGTERM", (4,))])
def test_when_one_process_ends_all_stop_and_one_can_go_on(dataset, tmp_path, name, saved):
    number = signal.Signals[name]
    pretrain = partial(pointcam.pretrain, dataset, tmp_path, steps=6, **QUICK)
    with pytest.raises(JobError, match=f"of 2 ended with status {-number}"):
        pretrain(masks=Stopping(number), devices=2)
    summary = pretrain(masks=Stopping(number)).summary
    assert summary.first_step in saved and summary.steps == 6


@pytest.mark.slow
@posix_only
def test_two_nodes_on_loopback_write_one_run_and_equal_two_devices(dataset, tmp_path):
    data = tmp_path / "shapes.npz"
    np.savez(data, points=[sample.points for sample in dataset.samples], labels=dataset.labels)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]

    def node(number):
        line = (
            f"-m torch.distributed.run --nnodes 2 --node-rank {number} --nproc-per-node 1 "
            f"--master-addr 127.0.0.1 --master-port {port} -m pointcam pretrain {data} "
            f"--out {tmp_path}/{number} --steps 3 --batch-size 8 --device cpu --json"
        )
        settings = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
        return subprocess.Popen(
            [sys.executable, *line.split()], env=os.environ | settings, stdout=subprocess.PIPE
        )

    nodes = [node(0), node(1)]
    first, second = (process.communicate(timeout=300)[0] for process in nodes)
    assert [process.returncode for process in nodes] == [0, 0]
    assert (json.loads(first)["steps"], second) == (3, b"")
    assert not (tmp_path / "1").exists()
    local = pointcam.pretrain(pointcam.load_dataset(data), steps=3, devices=2, **QUICK)
    assert_close(
        pointcam.load(tmp_path / "0", "cpu").embed(data), local.embed(data), atol=0.05, rtol=0
    )


@pytest.mark.slow
def test_fine_tuning_and_embedding_span_processes(dataset, model, tmp_path):
    tuned = pointcam.finetune(dataset, tmp_path, model=model, minutes=0.01, devices=2, **QUICK)
    held_out = dataset.take(dataset.rows("test"))
    assert np.mean(tuned.predict(held_out) == held_out.names) == tuned.summary.accuracy
    odd = dataset.take(range(7))
    shared = pointcam.embed(odd, tmp_path / "index.npz", model=tuned, device="cpu", devices=2)
    assert_close(shared, tuned.embed(odd), atol=1e-4, rtol=0)
    assert np.array_equal(pointcam.load_index(tmp_path / "index.npz").embeddings, shared)


def test_a_batch_that_cannot_be_shared_is_refused_and_bars_nothing(dataset, tmp_path):
    with pytest.raises(InputError, match="batch of 7 evenly.*--batch-size 6"):
        pointcam.pretrain(dataset, tmp_path, steps=1, batch_size=7, device="cpu", devices=2)
    assert pointcam.pretrain(dataset, tmp_path, steps=1, **QUICK).summary.steps == 1
