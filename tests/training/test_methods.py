"""Every way to pre-train, on every token backbone."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import pointcam
from pointcam import InputError
from pointcam.data.procedural import procedural_batch, procedural_cloud
from pointcam.networks.hierarchy import Hierarchy
from pointcam.objectives.pointcam import PointCAM
from pointcam.tasks.presets import PRESETS

CLOUD = procedural_cloud("animal", points=2000).points
SHORT = {"steps": 2, "batch_size": 4}


@pytest.fixture(scope="module")
def few(dataset):
    return dataset.take(range(8))


@pytest.fixture(scope="module")
def hierarchy(few):
    return pointcam.pretrain(few, backbone="hierarchy", **SHORT)


@pytest.mark.parametrize(
    "options",
    [
        ["--unequal-masks"],
        ["--method", "point-mae"],
        ["--backbone", "hierarchy", "--all-masks"],
        ["--backbone", "hierarchy", "--masks", "block", "--features", "normals"],
        ["--backbone", "hierarchy", "--fine-masks", "--precision", "bfloat16"],
        ["--backbone", "hierarchy", "--method", "point-mae", "--precision", "bfloat16"],
    ],
    ids=" ".join,
)
def test_each_variant_moves_its_tokenizer_and_loads_again(command, options, tmp_path):
    for seed in range(4):
        pointcam.write(tmp_path / f"shapes/{seed}.ply", procedural_cloud("chair", seed, 600))
    command("pretrain", tmp_path / "shapes", "--out", tmp_path / "run", "--steps", 2, *options)
    model = pointcam.load(tmp_path / "run")
    start = model.untrained(model.dataset_for(tmp_path / "shapes").samples)
    moved = model.backbone.tokenizer.first.weight - start.backbone.tokenizer.first.weight
    assert 1e-4 < moved.abs().max() < 0.1
    assert np.isfinite(model.embed(tmp_path / "shapes")).all()


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("method", ["pointcam", "point-mae"])
def test_every_preset_has_a_hierarchy_and_a_rival(few, name, method):
    preset = replace(PRESETS[name], backbone=replace(PRESETS[name].backbone, depth=1, patches=16))
    options = {"preset": preset, "method": method, "backbone": "hierarchy", "steps": 1}
    assert pointcam.pretrain(few.take(range(2)), **options).summary.steps == 1


@pytest.mark.parametrize("fine", [False, True])
def test_the_adversary_learns_through_a_hierarchy(fine):
    tiny = PRESETS["tiny"]
    free = replace(tiny.method.generator, sparsity=0, diversity=0)
    settings = replace(tiny.method, fine_masks=fine, generator=free)
    method = PointCAM(Hierarchy(tiny.settings_for(Hierarchy)), settings)
    views = method.views(procedural_batch(2), torch.Generator().manual_seed(0))
    count = views.global_patches.centres.shape[1] // (1 if fine else tiny.hierarchy.fineness)
    assert method.maskable(views.global_patches).centres.shape[1] == count
    sum(method(views, 0.0).values()).backward()
    assert method.masking.read.weight.grad.abs().max() > 0


@pytest.mark.parametrize("cloud", [CLOUD, np.round(CLOUD * 50), CLOUD[:20]])
def test_a_hierarchy_ignores_order_units_place_and_batch(hierarchy, cloud):
    both = hierarchy.embed([cloud, CLOUD[:, ::-1]])
    spread = np.linalg.norm(both[0] - both[1])
    shuffled = np.random.default_rng(0).permutation(cloud)
    for copy in (shuffled, cloud * 1e-4, cloud + [512345, 5401234, 210], cloud):
        assert np.linalg.norm(hierarchy.embed(copy)[0] - both[0]) < 1e-2 * spread


@pytest.mark.parametrize("task", ["classify", "segment"])
def test_a_hierarchy_is_fine_tuned_saved_and_used(hierarchy, dataset, task, tmp_path):
    tuned = pointcam.finetune(dataset, tmp_path, model=hierarchy, task=task, **SHORT)
    loaded = pointcam.load(tmp_path)
    assert_array_equal(loaded.predict(CLOUD), tuned.predict(CLOUD))
    assert_allclose(loaded.embed_points(CLOUD[::-1]), tuned.embed_points(CLOUD)[::-1], atol=1e-4)


@pytest.mark.parametrize(
    "options, remedy",
    [
        ({"fine_masks": True}, "Pass --backbone hierarchy"),
        ({"unequal_masks": True, "masks": "block"}, "Drop --masks or --unequal-masks"),
        ({"method": "point-mae", "masks": "block"}, "draws its own random masks"),
        ({"method": "mae"}, "pointcam, point-mae"),
    ],
)
def test_options_that_cannot_act_are_refused(few, options, remedy):
    with pytest.raises(InputError, match=remedy):
        pointcam.pretrain(few, **options, **SHORT)
