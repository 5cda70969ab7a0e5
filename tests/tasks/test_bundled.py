import numpy as np

import pointcam
from pointcam.data.inventions import invented_dataset
from pointcam.models.storage import BUNDLED_FILE


def test_the_weights_are_small_and_trained(shapes):
    assert BUNDLED_FILE.stat().st_size < 10**7
    result = pointcam.probe(shapes)
    assert result.accuracy > result.untrained_accuracy + 0.03


def test_a_head_that_learned_from_dense_clouds_knows_sparse_ones(tmp_path):
    shapes = pointcam.procedural_dataset(240)
    pointcam.probe(shapes, out=tmp_path)
    rng = np.random.default_rng(0)
    sparse = [rng.permutation(sample.points)[:400] for sample in shapes.samples]
    assert np.mean(pointcam.load(tmp_path).predict(sparse) == shapes.names) > 0.85


def test_training_starts_from_them_unless_it_is_pretraining(command, folder_of, tmp_path):
    root = folder_of(*(f"{name}/{i}.ply" for name in "ab" for i in range(5)))

    def drift(task, *options):
        command(
            task, root, "--out", out := tmp_path / f"{task}{len(options)}", "--steps", 1, *options
        )
        weights = (pointcam.load(m).backbone.tokenizer.first.weight for m in (out, None))
        return (next(weights) - next(weights)).abs().max()

    assert (
        max(drift("finetune"), drift("pretrain", "--model", "bundled")) < 0.05 < drift("pretrain")
    )


def test_an_index_of_older_weights_opens_and_asks_to_be_rebuilt(command, folder_of, tmp_path):
    root, path = folder_of("a.ply", "b.ply"), tmp_path / "i.npz"
    command("embed", root, "--out", path, "--pose", "upright")
    index = pointcam.load_index(path)
    assert index.model == "bundled"
    index.model_fingerprint = "0" * 16
    index.save(path)
    assert f"embed {root} --out {path} --pose upright" in command.refusal(
        "search", root, "--index", path
    )
    assert command("duplicates", path)["shapes"] == 2


def test_invented_shapes_are_finite_and_all_differ():
    shapes = invented_dataset(300, seed=5, points=256)
    assert all(np.isfinite(sample.points).all() for sample in shapes.samples)
    assert len(set(shapes.likeness)) > 290
