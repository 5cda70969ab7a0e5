"""The classic networks, forward and backward, against torch-pointcloud 0.0.18 at equal size.

    pip install --no-deps --target PEER torch-pointcloud==0.0.18 torch-geometric \
        pandas python-dateutil six xxhash requests urllib3 idna certifi charset-normalizer
    PYTHONPATH=PEER python benchmarks/peer_networks.py

The peer's searches need pyg-lib, which is not on PyPI, so it is given stand-ins. On both sides the
time spent in sampling and in neighbour searches is measured and left out.
"""

import math
import statistics
import sys
import time
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import torch
from measuring import Results, compared, shared

import pointcam
from pointcam.core.memory import reusing_memory
from pointcam.geometry import balls, grouping
from pointcam.networks.catalogue import known_backbones
from pointcam.networks.heads import HeadSettings, ShapeHead
from pointcam.networks.pyramid import collecting_penalties
from pointcam.tasks.recipes import PUBLISHED_HEADS

if not find_spec("torch_pointcloud"):
    sys.exit(print("Skipped: torch-pointcloud is not installed."))

searching = {"seconds": 0.0, "depth": 0}


def untimed(search):
    def call(*arguments, **options):
        start, searching["depth"] = time.perf_counter(), searching["depth"] + 1
        found = search(*arguments, **options)
        searching["depth"] -= 1
        searching["seconds"] += 0 if searching["depth"] else time.perf_counter() - start
        return found

    return call


def spans(x, starts):
    return zip(starts[:-1], starts[1:], strict=True) if starts is not None else [(0, len(x))]


def fps(points, starts, ratio, random_start):
    picks = []
    for a, b in spans(points, starts):
        count = math.ceil((b - a) * float(ratio))
        picks.append(
            a + torch.from_numpy(grouping.farthest_points(points[None, a:b].numpy(), count)[0])
        )
    return torch.cat(picks)


def nearest(x, y, x_starts, y_starts, k, radius=math.inf):
    pairs = []
    for (a, b), (c, d) in zip(spans(x, x_starts), spans(y, y_starts), strict=True):
        distances, rows = torch.cdist(y[c:d], x[a:b]).topk(min(k, b - a), largest=False)
        queries, places = (distances <= radius).nonzero().T
        pairs.append(torch.stack([queries + c, rows[queries, places] + a]))
    return torch.cat(pairs, dim=1)


def grid_cluster(points, size, start=None, end=None):
    start = points.amin(dim=0) if start is None else start
    cells = ((points - start) / size).long()
    return torch.from_numpy(
        np.ravel_multi_index(cells.T.numpy()[::-1], (cells.amax(0) + 1).tolist()[::-1])
    )


def import_peer():
    torch.jit.script = lambda thing: thing  # The peer's dependency predates its removal.
    import torch_geometric.typing as present

    for search in ("FPS", "KNN", "RADIUS", "GRID_CLUSTER"):
        setattr(present, f"WITH_{search}", True)
    torch.ops.pyg.fps, torch.ops.pyg.grid_cluster = untimed(fps), grid_cluster
    torch.ops.pyg.knn = untimed(lambda x, y, a, b, k, *_: nearest(x.detach(), y.detach(), a, b, k))
    torch.ops.pyg.radius = untimed(lambda x, y, a, b, r, k, *_: nearest(x, y, a, b, k, r))
    from torch_pointcloud.models import create_model

    return create_model


kinds, create_model = known_backbones(), import_peer()
for module in [m for name, m in sys.modules.items() if name.startswith("pointcam.networks.")]:
    for search in (
        *(grouping.choose_centres, grouping.neighbour_rows),
        *(balls.ball_rows, balls.ball_links, balls.feature_rows),
    ):
        with suppress(AttributeError):
            setattr(module, search.__name__, untimed(getattr(module, search.__name__)))

# Each pair has the same layers. Where the defaults differ, the changes make them equal.
CELLS = [0.04 * 2**level for level in range(5)]
PAIRS = {
    "pointnet": ("pointnet.modelnet40", {}, {}),
    "pointnet2": ("pointnet2-ssg.modelnet40.xu-yan", {}, {}),
    "dgcnn": ("dgcnn.modelnet40-1024.an-tao", {}, {}),
    "kpconv": (
        "kpfcnn.modelnet40",
        {
            "in_channels": 3,
            "stem_channels": 64,
            "encoder_depths": [1, 2, 2, 2, 2],
            "encoder_channels": [128, 256, 512, 1024, 2048],
            "encoder_num_neighbors": [64] * 5,
            "grid_sizes": CELLS[1:],
            "radii": [2.5 * cell for cell in CELLS],
            "kp_radius": [1.5 * cell for cell in CELLS],
            "kp_sigma": CELLS,
        },
        {"spacing": CELLS[0], "cell": 1},
    ),
    "point-transformer": (
        "point-transformer.modelnet40",
        {"in_channels": 3, "encoder_depths": (1, 1, 1, 1, 1)},
        {},
    ),
}


def seconds(step):
    searching["seconds"], start = 0.0, time.perf_counter()
    with collecting_penalties() as penalties:
        (step().square().mean() + sum(penalties.values())).backward()
    return time.perf_counter() - start - searching["seconds"], searching["seconds"]


def race(name, batch):
    peer_name, theirs, ours = PAIRS[name]
    peer = create_model(peer_name, task="classification", **theirs).train()
    backbone = kinds[name](replace(kinds[name].sizes["paper"], **ours))
    hidden, dropout, _ = PUBLISHED_HEADS[name]
    head = ShapeHead(HeadSettings("classify", 40, backbone.width, hidden=hidden, dropout=dropout))
    points, clouds = batch.points.flatten(0, 1), torch.arange(len(batch)).repeat_interleave(1024)
    steps = {
        "ours": lambda: head(backbone(batch), torch.zeros(len(batch), 2)),
        "theirs": lambda: peer(points if theirs else None, points, clouds),
    }
    with reusing_memory():
        rounds = [{side: seconds(step) for side, step in steps.items()} for _ in range(6)][1:]
    (ours, searches), (theirs, _) = (
        map(statistics.median, zip(*(row[side] for row in rounds), strict=True)) for side in steps
    )
    counts = [
        sum(p.numel() for part in parts for p in part.parameters())
        for parts in ([backbone, head], [peer])
    ]
    extra = dict(zip(("parameters", "baseline_parameters"), counts, strict=True))
    return compared(ours, "torch-pointcloud", theirs) | extra | {"search_seconds": searches}


shapes = pointcam.load_dataset(shared("data/modelnet40")).samples[:8000:1000]
batch, results = (
    next(pointcam.Model(kinds["pointnet"](kinds["pointnet"].Settings())).batches(shapes)),
    Results("peer_networks"),
)
for name in sys.argv[1:] or PAIRS:
    results.save(name, race(name, batch))
