"""One contract, run over every classic network."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.testing import assert_close

import pointcam
from pointcam.core.batch import Batch
from pointcam.data.procedural import procedural_batch
from pointcam.geometry.links import Links, linked_max, linked_sum
from pointcam.networks.catalogue import known_backbones
from pointcam.networks.heads import HeadSettings, PointHead, ShapeHead
from pointcam.networks.pyramid import collecting_penalties
from pointcam.tasks.recipes import PUBLISHED_HEADS

KINDS = {name: kind for name, kind in known_backbones().items() if hasattr(kind, "sizes")}
each = pytest.mark.parametrize("name", KINDS)


def build(name, size="tiny", **changes):
    torch.manual_seed(0)
    settings = KINDS[name].sizes.get(size, KINDS[name].sizes["paper"])
    known = {key: value for key, value in changes.items() if hasattr(settings, key)}
    return KINDS[name](replace(settings, **known))


def parameters(*networks):
    return sum(p.numel() for network in networks for p in network.parameters())


def heads_of(name):
    return PUBLISHED_HEADS.get(name) or PUBLISHED_HEADS[name.rpartition("-")[0]]


@pytest.fixture(scope="module")
def batch():
    return procedural_batch(3, 300)


@pytest.mark.parametrize(
    "name, changes, published",
    [
        ("pointnet", {"t_net": ()}, 819_624),
        ("pointnet", {}, 3_480_049),
        ("pointnet2", {}, 1_475_688),
        ("pointnet2-msg", {}, 1_747_368),
        ("pointnet2-mrg", {}, 2_020_968),
        ("dgcnn", {}, 1_809_576),
        ("kpconv", {}, 14_295_144),
        ("kpconv-deformable", {}, 14_986_479),
        ("sparse", {}, 33_167_976),
        ("sparse", {"in_time": True}, 35_609_192),
        ("point-transformer", {}, 2_159_682),
        ("pct", {}, 2_876_136),
    ],
)
def test_classifiers_have_their_published_size(name, changes, published):
    backbone = build(name, "paper", **changes)
    head = ShapeHead(HeadSettings("classify", 40, backbone.width, hidden=heads_of(name)[0]))
    assert parameters(backbone, head) == pytest.approx(published, rel=0.004)


@pytest.mark.parametrize(
    "name, changes, parts, published",
    [
        ("pointnet", {}, 50, 3_558_907),
        ("pointnet2", {"channels": 3}, 50, 1_409_202),
        ("sparse", {}, 20, 37_856_052),
        ("sparse", {"in_time": True}, 20, 40_559_412),
        ("point-transformer", {"channels": 3}, 13, 7_767_729),
    ],
)
def test_segmenters_have_their_published_size(batch, name, changes, parts, published):
    backbone = build(name, "paper segmenter", decoder=True, **changes).eval()
    batch = replace(batch, features=batch.points[..., : backbone.settings.channels])
    with torch.no_grad():
        local, whole = backbone.features_at(batch, batch.points[:, :5])
    widths = {"place_width": local.shape[2], "pool_width": whole.shape[1] * (name == "pointnet")}
    head = PointHead(HeadSettings("segment", parts, 1, hidden=heads_of(name)[2], **widths))
    assert parameters(backbone, head) == pytest.approx(published, rel=0.004)


@each
def test_order_and_company_do_not_matter(name, batch):
    network, order = build(name, decoder=True).double().eval(), torch.randperm(300)
    points = batch.points.double()
    for parameter in network.parameters():  # Some start at zero, and would hide their layers.
        parameter.data += 0.05 * torch.randn_like(parameter)
    alone, together = Batch(points[1:2, order]), Batch(points)
    assert_close(network(alone), network(together)[1:2], atol=1e-5, rtol=1e-5)
    features = network.point_features(alone), network.point_features(together)[1:2, order]
    assert_close(*features, atol=1e-5, rtol=1e-5)


AWKWARD = {
    "two points": lambda points: points[:, :2],
    "repeats": lambda points: points[:, :5].repeat(1, 20, 1),
    "one place": lambda points: points[:, :1].repeat(1, 40, 1),
    "negative": lambda points: points[:, :80] - 5,
}


@each
@pytest.mark.parametrize("size", ["tiny", "paper segmenter"])
def test_awkward_clouds_give_finite_results_and_gradients(name, size, batch):
    network = build(name, size, decoder=True)
    for spoil in AWKWARD.values():
        points = spoil(batch.points[:2])
        with collecting_penalties() as penalties:
            local, whole = network.features_at(Batch(points), points[:, :2] + 0.01)
        (local.square().mean() + whole.square().mean() + sum(penalties.values())).backward()
        assert local.isfinite().all() and whole.isfinite().all()
    assert all(p.grad.isfinite().all() for p in network.parameters())


@each
def test_published_classifiers_run_from_their_stored_settings(name, batch):
    stored = json.loads(json.dumps(asdict(KINDS[name].sizes["paper"])))
    network = KINDS[name](KINDS[name].Settings(**stored)).eval()
    with torch.no_grad():
        assert network(Batch(batch.points[:2, :50])).shape == (2, network.width)


@each
def test_bfloat16_is_near_to_float32(name, batch):
    network, small = build(name, decoder=True).eval(), Batch(batch.points[:2, :100])
    with torch.autocast("cpu", torch.bfloat16):
        rough = network.point_features(small)
        learning = network.train().features_at(small, small.points[:, :5])
    sum(x.float().sum() for x in learning).backward()
    assert all(p.grad.isfinite().all() for p in network.parameters())
    exact = build(name, decoder=True).eval().point_features(small)
    assert (rough - exact).norm() < 0.1 * exact.norm()


@each
def test_channels_can_be_added_and_moved_without_a_change(name, batch):
    network, features = build(name, decoder=True, channels=2).eval(), torch.rand(3, 300, 3)
    before = network.point_features(replace(batch, features=features[..., [2, 0]]))
    after = network.with_channels([1, None, 0]).point_features(replace(batch, features=features))
    assert_close(after, before, atol=1e-4, rtol=1e-4)


@each
def test_it_classifies_then_segments_and_survives_saving(name, dataset, tmp_path):
    few, options = dataset.take(np.flatnonzero(dataset.labels < 2)), {"steps": 1, "batch_size": 2}
    first = pointcam.finetune(few, backbone=name, **options)
    loaded = pointcam.load(first.save(tmp_path / "classes"))
    assert_array_equal(loaded.predict_proba(few), first.predict_proba(few))

    second = pointcam.finetune(few, task="segment", model=loaded, **options)
    cloud, loaded = few.samples[0].points[:500], pointcam.load(second.save(tmp_path / "parts"))
    assert_allclose(loaded.predict_proba(cloud), second.predict_proba(cloud))
    assert loaded.embed_points(cloud).shape[0] == 500


def test_radii_follow_the_spacing_of_the_data():
    spacings = [
        pointcam.finetune(
            pointcam.procedural_dataset(24, points=points), backbone="kpconv", steps=1, batch_size=2
        ).backbone.settings.spacing
        for points in (64, 1024)
    ]
    assert 2.5 < spacings[0] / spacings[1] < 5.5


@pytest.mark.parametrize(
    "name, penalty", [("pointnet", "orthogonality"), ("kpconv-deformable", "kernel_fit")]
)
def test_penalties_are_part_of_the_loss(name, penalty, dataset, tmp_path):
    pointcam.finetune(dataset.take(np.arange(24)), tmp_path, backbone=name, steps=2, batch_size=2)
    assert penalty in (tmp_path / "metrics.csv").read_text().splitlines()[0]


def test_links_run_on_other_devices():
    links = Links(*torch.zeros(2, 7, dtype=torch.long, device="meta"), 3)
    values = torch.zeros(5, 4, device="meta")
    assert linked_sum(values, links).shape == linked_max(values, links).shape == (3, 4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU.")
@each
def test_a_gpu_agrees_with_the_cpu(name, batch):
    results = []
    for device in ("cpu", "cuda"):
        network = build(name, decoder=True).double().to(device)
        features = network.point_features(Batch(batch.points.double().to(device)))
        features.square().mean().backward()
        results.append([features.cpu(), next(network.parameters()).grad.cpu()])
    assert_close(*results, atol=1e-3, rtol=1e-3)


def test_refusals_list_what_would_do(command, folder_of, tmp_path):
    shapes, out = folder_of("a/1.ply", "a/2.ply", "b/1.ply", "b/2.ply"), tmp_path / "run"
    unknown = command.refusal("finetune", shapes, "--out", out, "--backbone", "pointnet3")
    assert all(name in unknown for name in KINDS)
    with pytest.raises(pointcam.InputError, match="no tokens to mask.*transformer, hierarchy"):
        pointcam.pretrain(shapes, out, backbone="dgcnn", steps=1)
    assert not out.exists()
