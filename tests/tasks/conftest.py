import pytest

import pointcam


@pytest.fixture(scope="session")
def shapes():
    return pointcam.procedural_dataset(120)


@pytest.fixture(scope="session")
def classifier(tmp_path_factory, shapes, model):
    folder = tmp_path_factory.mktemp("classifier")
    pointcam.finetune(shapes, folder, model=model, steps=3, batch_size=8)
    return folder
