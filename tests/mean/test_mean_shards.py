import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import transitions as tr
from transitions import MeanClassifier
from transitions.mean import merge

MODELS = [
    MeanClassifier(),
    MeanClassifier("linear", class_weight="balanced"),
    MeanClassifier("linear", corruption=tr.channels.pair_flips(3, 0.2)),
    MeanClassifier(gamma="loo", class_weight={0: 2, 1: 1, 2: 0.5}),
    MeanClassifier("poly", fit_threshold=True, multi_class="ovo"),
    MeanClassifier(lambda A, B: (A @ B.T) ** 2, corruption=[[0.9, 0, 0], [0.1, 1, 0], [0, 0, 1]]),
]


@pytest.fixture
def shards(blobs):
    """The data sorted by falling class, so that shards lack classes, and its uneven parts."""
    X, y, w, new = blobs(3)
    order = np.argsort(-y)
    w[3::11] = 0
    whole = X[order], y[order], w
    return whole, list(zip(*(np.split(a, [1, 30, 100]) for a in whole), strict=True)), new


def assert_same(model, expected, new):
    assert_array_equal(model.classes_, expected.classes_)
    assert_allclose(model.binary_scores(new), expected.binary_scores(new), rtol=1e-10)
    if model.kernel != "linear":
        assert_array_equal(model.support_, expected.support_)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_shards_fitted_in_other_processes_merge_into_one_fit(shards, model):
    whole, parts, new = shards
    fitted = Parallel(2)(delayed(clone(model).fit)(*part) for part in parts)
    before = fitted[0].decision_function(new)
    assert_same(merge(fitted), clone(model).fit(*whole), new)
    assert_same(merge([merge(fitted[:2]), merge(fitted[2:])]), clone(model).fit(*whole), new)
    assert_array_equal(fitted[0].decision_function(new), before)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("classes", [None, [2, 0, 1]])
def test_partial_fit_equals_one_fit(shards, model, classes):
    whole, parts, new = shards
    stream = clone(model)
    for X, y, w in parts:
        stream.partial_fit(X, y, classes, w)
    assert_same(stream, clone(model).fit(*whole), new)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_sparse_and_dense_shards_mix(blobs, kernel):
    X, y, _, new = blobs(3)
    y = np.array(["a", "bb", "ccc"])[y]
    model = MeanClassifier(kernel).fit(X[:2], y[:2]).partial_fit(sparse.csr_array(X[2:]), y[2:])
    assert_same(model, MeanClassifier(kernel).fit(X, y), new)


def test_a_refused_batch_or_fit_changes_nothing(blobs):
    X, y, _, new = blobs(2)
    model = MeanClassifier().partial_fit(X, y, classes=[0, 1])
    with pytest.raises(ValueError, match="y has 2, not among the classes"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="give one each"):
        model.fit(X[:, :1], y[1:])
    assert_same(model, MeanClassifier().fit(X, y), new)


def test_unlike_models_are_refused(blobs):
    X, y, _, _ = blobs(2)
    model = MeanClassifier().fit(X, y)
    cubic, square = (MeanClassifier(lambda A, B, p=p: (A @ B.T) ** p).fit(X, y) for p in (3, 2))
    flips = MeanClassifier(corruption=tr.channels.symmetric(2, 0.1)).fit(X, y)
    for models, message in [
        ([], "non-empty list"),
        (model, "non-empty list"),
        ([model, MeanClassifier(gamma=2).fit(X, y)], r"models\[1\] has gamma=2"),
        ([model, MeanClassifier().fit(X[:, :2], y)], "n_features_in_=2"),
        ([model, MeanClassifier().fit(pd.DataFrame(X, columns=list("abcd")), y)], "feature_names"),
        ([model, MeanClassifier().fit(X, y.astype(str))], "string and number"),
        ([model, flips], "corruption"),
        ([cubic, square], "kernel"),
        ([model, model.compress(size=5).model], "compressed"),
        ([MeanClassifier("precomputed").fit(X @ X.T, y)], "precomputed"),
        ([MeanClassifier("linear", fit_threshold=True).fit(X, y)], "keeps no data"),
    ]:
        with pytest.raises(ValueError, match=message):
            merge(models)
    with pytest.raises(NotFittedError):
        merge([model, MeanClassifier()])
    with pytest.raises(ValueError, match="kept no data"):
        MeanClassifier("linear").fit(X, y).set_params(kernel="rbf").partial_fit(X, y)
