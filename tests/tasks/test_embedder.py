import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pointcam
from pointcam import Embedder
from pointcam.data.procedural import procedural_cloud

NAMES = ["chair", "mug"] * 6
CLOUDS = [procedural_cloud(name, seed, 300 + seed).points for seed, name in enumerate(NAMES)]


@pytest.fixture
def paths(tmp_path):
    for number, cloud in enumerate(CLOUDS):
        pointcam.write(tmp_path / f"{number:02}.ply", cloud)
    return sorted(tmp_path.iterdir())


def test_a_grid_search_runs_in_two_processes(paths):
    pipeline = make_pipeline(Embedder(), StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"embedder__pose": ["fixed", "upright"]}, cv=2, n_jobs=2)
    assert search.fit(paths, NAMES).best_score_ == 1
    assert search.predict(paths[:2]).tolist() == NAMES[:2]
    assert len(search.best_estimator_[:-1].get_feature_names_out()) == 1152


def test_arrays_of_paths_and_ragged_clouds_give_a_row_each(paths):
    wanted, column = pointcam.load().embed(CLOUDS), np.array(paths)[:, None]
    for given in (np.array(CLOUDS, object), column, column[:, 0], column[:, 0].astype(str)):
        assert_allclose(Embedder().fit_transform(given), wanted, atol=0.01)


def test_pretraining_needs_a_fit_and_survives_pickling_but_not_cloning(tmp_path):
    embedder = Embedder(steps=2, batch_size=4)
    with pytest.raises(NotFittedError):
        embedder.transform(CLOUDS)
    embeddings = embedder.fit_transform(CLOUDS)
    assert embedder.model_.origin["steps"] == 2 and not hasattr(clone(embedder), "model_")
    joblib.dump(embedder, tmp_path / "embedder.joblib")
    assert_array_equal(joblib.load(tmp_path / "embedder.joblib").transform(CLOUDS), embeddings)


def test_a_given_model_is_used_and_never_changed(run, model):
    assert_array_equal(Embedder(run).fit_transform(CLOUDS), model.embed(CLOUDS))
    before = model.fingerprint
    assert Embedder(model, steps=1, batch_size=4).fit(CLOUDS).model_.fingerprint != before
    assert model.fingerprint == before
