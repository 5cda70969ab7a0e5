import numpy as np

import pointcam
from pointcam.tasks.reproduce import CELLS


def test_cells_run_one_at_a_time_and_say_how_they_differ(command, tmp_path):
    shapes = pointcam.procedural_dataset(48, points=128)
    (tmp_path / "data/modelnet40").mkdir(parents=True)
    for split, rows in {"train": range(36), "test": range(36, 48)}.items():
        some = shapes.take(rows)
        points = [sample.points for sample in some.samples]
        np.savez(tmp_path / f"data/modelnet40/{split}.npz", points=points, labels=some.names)
    where = "reproduce", tmp_path / "data", "--out", tmp_path / "paper"
    for cell in ("1", "modelnet40", "block-masks"):
        command(*where, "--preset", "tiny", "--steps", 1, "--batch-size", 4, "--cell", cell)

    rows = {row["name"]: row for row in command(*where, "--report")["rows"]}
    assert len(rows) == len(CELLS)
    assert [name for name, row in rows.items() if row["ours"] is not None] == [
        "probe",
        "modelnet40",
        "block-masks",
    ]
    assert (rows["probe"]["published"], rows["probe"]["seen_in_pretraining"]) == (0.9152, 0)
    assert "preset tiny; steps 1" in rows["probe"]["differs"]
    assert "not ShapeNet" in rows["probe"]["differs"]
    assert rows["parts"]["differs"] == "ShapeNetPart is absent"
    assert "different run" in command.refusal(*where, "--steps", 2)
