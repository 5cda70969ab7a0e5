import json
import sys
from dataclasses import dataclass, replace

import numpy as np
import onnxruntime
import pytest
import torch
from numpy.testing import assert_allclose

import pointcam
from pointcam import InputError, Model
from pointcam.data.procedural import procedural_cloud
from pointcam.networks.backbone import Backbone
from pointcam.networks.catalogue import find_backbone
from pointcam.tasks.presets import PRESETS

CLOUDS = np.stack(
    [(i + 1) * procedural_cloud("animal", i, 1024).points + 7 for i in range(5)], dtype=np.float32
)


def untrained(name):
    kind = find_backbone(name)
    return Model(kind(PRESETS["tiny"].settings_for(kind, False)))


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_a_head_is_exported_with_its_up_axis_and_real_size(task, dataset, command, tmp_path):
    labels = dataset.names if task == "classify" else np.linspace(1, 9, len(dataset))
    pointcam.probe(dataset, out=tmp_path / "run", task=task, labels=labels, keep_size=True, up="y")
    model = pointcam.load(tmp_path / "run")
    result = command("export", "--model", tmp_path / "run", "--out", tmp_path / "a.onnx")

    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    wanted = (model.predict_proba if task == "classify" else model.predict)(CLOUDS)
    for count in (1, 5):
        embeddings, answers = session.run(result["outputs"], {"points": CLOUDS[:count]})
        assert_allclose(embeddings, model.embed(CLOUDS[:count]), atol=2e-3)
        assert_allclose(answers, wanted[:count], atol=2e-3, rtol=0.01)
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    assert classes == (model.classes if task == "classify" else [])
    assert b"pointcam/networks" not in (tmp_path / "a.onnx").read_bytes()


@pytest.mark.parametrize("fill", ["repeats", "between"])
@pytest.mark.parametrize("count, grid", [(100, 1e-4), (1024, 0.05), (3000, 0.02)])
def test_the_module_prepares_clouds_as_embed_does(fill, count, grid):
    model = pointcam.load(device="cpu")
    model.preprocessing = replace(model.preprocessing, fill=fill)
    clouds = np.stack([procedural_cloud(name, 1, count).points for name in ("animal", "tree")])
    clouds = torch.tensor(np.round(clouds / grid))
    assert_allclose(model.as_module()(clouds).detach(), model.embed(clouds), atol=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hierarchy", "pointnet2", "dgcnn", "point-transformer"])
def test_other_backbones_are_exported(name, dataset, tmp_path):
    model = untrained(name).untrained(dataset.samples)
    assert pointcam.export(tmp_path / "a.onnx", model=model).cosine > 0.999


@dataclass(frozen=True)
class NoSettings:
    pass


class Peeking(Backbone):
    width = 3
    name, Settings = "peeking", NoSettings

    def __init__(self, settings):
        super().__init__(settings)
        self.weight = torch.nn.Parameter(torch.ones(3))

    def forward(self, batch):
        return self.weight * batch.points[:, 0] * (1 if batch.points[0, 0, 0] > 0 else 2)

    point_features = forward


def with_normals():
    model = pointcam.load()
    return replace(model, preprocessing=replace(model.preprocessing, features=["normals"]))


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: untrained("sparse"), 'cannot express the backbone "sparse"'),
        (lambda: untrained("kpconv"), 'cannot express the backbone "kpconv"'),
        (lambda: Model(Peeking(NoSettings())), 'cannot express the backbone "peeking"'),
        (lambda: pointcam.load(pose="any"), "for pose any"),
        (with_normals, "reads normals"),
    ],
)
def test_what_onnx_cannot_express_is_refused_and_nothing_is_written(make, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        pointcam.export(tmp_path / "new/a.onnx", model=make())
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_or_another_suffix_is_named(command, monkeypatch, tmp_path):
    assert "ends in .onnx" in command.refusal("export", "--out", tmp_path / "model.safetensors")
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert "pointcam[onnx]" in command.refusal("export", "--out", tmp_path / "a.onnx")
