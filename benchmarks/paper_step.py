"""The `paper` training step at batch 8 in float32, against the plain form of the same step.

The two take turns, each in a process of its own. Ours includes making its views, and its crops
are held at the plain form's lengths, which are the means.
"""

import json
import statistics
import sys
from dataclasses import replace

from measuring import Results, python, race, shared


def our_step() -> float:
    from pointcam.core.memory import reusing_memory
    from pointcam.data.batches import shuffled_batches
    from pointcam.data.preprocessing import Preprocessing
    from pointcam.data.procedural import procedural_dataset
    from pointcam.networks.encoder import Encoder
    from pointcam.objectives.pointcam import PointCAM
    from pointcam.objectives.views import Crops
    from pointcam.tasks.presets import PRESETS
    from pointcam.training.loop import Stepper
    from pointcam.training.plan import Plan

    paper = PRESETS["paper"]
    crops = {"global_crops": Crops(2, 64, 25, 25), "local_crops": Crops(8, 64, 12, 12)}
    method = replace(paper.method, views=replace(paper.method.views, **crops))
    source = shuffled_batches(procedural_dataset(8, points=8192).samples, Preprocessing(8192), 8, 0)
    plan = Plan(steps=100, device="cpu", precision="float32")
    stepper = Stepper(PointCAM(Encoder(paper.backbone), method), source, plan)
    with reusing_memory():
        return race({"step": lambda: stepper(0, 0.1)}, rounds=3)["step"]


if sys.argv[1:] == ["ours"]:
    print(json.dumps({"seconds": our_step()}))
else:
    baseline = shared("baseline/plain_pointcam.py"), "step", "--batch", 8, "--repeats", 2
    turns = [(python(*baseline)["seconds"], python(__file__, "ours")["seconds"]) for _ in range(3)]
    plain, ours = map(statistics.median, zip(*turns, strict=True))
    row = {"plain_seconds": plain, "seconds": ours, "ratio": plain / ours, "turns": turns}
    Results("paper_step").save("float32", row)
