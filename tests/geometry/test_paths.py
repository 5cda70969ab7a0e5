import numpy as np
import pytest
import torch

from pointcam.geometry.neighbours import nearest_neighbours
from pointcam.geometry.portable import torch_farthest_points, torch_nearest_neighbours
from pointcam.geometry.sampling import farthest_points

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("n", [2, 31, 128, 129, 1000])
@pytest.mark.parametrize("grid", [2, 16, 2**20])
def test_numba_and_torch_agree(n, grid, device):
    clouds = (np.random.default_rng(n).integers(-grid, grid, (3, n, 3)) / grid).astype(np.float32)
    tensors, k = torch.from_numpy(clouds).to(device), min(n, 32)
    assert np.array_equal(farthest_points(clouds, 40), torch_farthest_points(tensors, 40).cpu())
    found = torch_nearest_neighbours(tensors, tensors[:, :20], k).cpu()
    assert np.array_equal(nearest_neighbours(clouds, clouds[:, :20], k), found)
