"""Train the bundled patch networks on sculptures, and put them in the package. It resumes."""

import sys
from pathlib import Path

import pointcam
from pointcam.data.examples import invented_examples

RECIPES = {  # The backbone, the clouds and the steps.
    "normals": ("pcpnet", 400, 9000),
    "outliers": ("pointcleannet", 200, 2000),
    "denoise": ("pointcleannet", 200, 3000),
}
root = Path(__file__).parent
for task in sys.argv[1:] or RECIPES:
    backbone, clouds, steps = RECIPES[task]
    examples = invented_examples(clouds, strays=task == "outliers")
    model = pointcam.finetune(
        examples, root / "runs" / task, task=task, backbone=backbone, steps=steps
    )
    print(
        model.summary, model.save(root / "pointcam" / "weights" / f"{task}.safetensors"), sep="\n"
    )
