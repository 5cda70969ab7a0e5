"""Train the bundled weights from nothing, and put them in the package. It resumes if stopped."""

from dataclasses import replace
from pathlib import Path

from pointcam.tasks.bundling import train_on_inventions
from pointcam.tasks.metric import with_metrics

root = Path(__file__).parent
model = train_on_inventions(shapes=24_000, steps=9000, out=root / "runs" / "weights")
model = replace(with_metrics(model), preprocessing=replace(model.preprocessing, fill="between"))
print(model.save(root / "pointcam" / "weights"))
