import json
import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

import pointcam
from pointcam.cli import app
from pointcam.data.procedural import procedural_cloud


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("POINTCAM_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("POINTCAM_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "files").is_dir():
        pytest.skip("The extra test data is not here.")
    return folder


@pytest.fixture(scope="session")
def dataset():
    return pointcam.procedural_dataset(48)


@pytest.fixture(scope="session")
def run(tmp_path_factory, dataset):
    folder = tmp_path_factory.mktemp("run")
    pointcam.pretrain(dataset, folder, steps=3, batch_size=8)
    return folder


@pytest.fixture(scope="session")
def model(run):
    return pointcam.load(run, "cpu")


@pytest.fixture
def folder_of(tmp_path):
    """Write a different small cloud at each of the given paths, and return their folder."""

    def write(*ids):
        for seed, id in enumerate(ids):
            pointcam.write(tmp_path / "shapes" / id, procedural_cloud("chair", seed, 64).points)
        return tmp_path / "shapes"

    return write


class Command:
    def __call__(self, *arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def refusal(self, *arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code, result.stdout) == (2, "")
        assert result.stderr.startswith("InputError: ") and result.stderr.count("\n") == 1
        return result.stderr


@pytest.fixture
def command():
    return Command()
