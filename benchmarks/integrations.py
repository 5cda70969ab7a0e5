"""`Embedder` in a cross-validation, and the ONNX graph without torch, on part of ModelNet40."""

import tempfile
from pathlib import Path

import numpy as np
from measuring import Results, command, python, shared
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pointcam

RUNTIME = """
import sys
sys.modules["torch"] = None
import numpy as np, onnxruntime
session, clouds = onnxruntime.InferenceSession(sys.argv[1]), np.load(sys.argv[2])
pieces = [session.run(None, {"points": some})[0] for some in np.split(clouds, [1, 8, 100])]
np.save(sys.argv[2], np.concatenate(pieces))
print({})
"""

with np.load(shared("data/modelnet40/test.npz")) as stored:
    names = stored["classes"][stored["labels"]]
    chosen = np.isin(names, ["airplane", "bed", "car", "chair"])
    clouds, names = stored["points"][chosen].astype(np.float32) / 127, names[chosen]

results, model, row = Results("integrations"), pointcam.load(), {"shapes": len(clouds)}
untrained = model.untrained(pointcam.load_dataset(clouds).samples)
for name, network in {"accuracy": None, "untrained_accuracy": untrained}.items():
    pipeline = make_pipeline(pointcam.Embedder(network), StandardScaler(), LogisticRegression())
    row[name] = cross_val_score(pipeline, clouds, names, cv=5).mean()
results.save("embedder", row)

with tempfile.TemporaryDirectory() as folder:
    command("export", "--out", graph := Path(folder, "model.onnx"))
    np.save(file := Path(folder, "points.npy"), clouds)
    python("-c", RUNTIME, graph, file)
    pair = np.stack([model.embed(clouds), np.load(file)], dtype=float)
pair -= pair[0].mean(axis=0)
gaps = 1 - np.vecdot(*pair / np.linalg.norm(pair, axis=2, keepdims=True))
results.save("onnx", {"shapes": len(gaps), "median_gap": np.median(gaps), "worst_gap": gaps.max()})
