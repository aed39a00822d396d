import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

import transitions as tr


@estimator_checks.parametrize_with_checks([tr.DeficiencyEncoder()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_scikit_learn_checks_of_column_names(check):
    check("DeficiencyEncoder", tr.DeficiencyEncoder())


def samples(table):
    """One column and y, from each level's counts by class."""
    pairs = [(x, y) for x, counts in table.items() for y, n in enumerate(counts) for _ in range(n)]
    return [[x] for x, _ in pairs], [y for _, y in pairs]


def test_the_example_as_samples():
    X, y = samples({"a": (3, 0), "b": (5, 4), "c": (2, 6)})
    encoder = tr.DeficiencyEncoder(2, smoothing=0).fit(X, y)
    assert encoder.codes_[0].tolist() == [0, 0, 1]
    assert encoder.deficiencies_ == pytest.approx([0.075])


def test_planted_groups_are_recovered_and_the_deficiency_is_theirs(plain_deficiency):
    rng = np.random.default_rng(0)
    level = rng.integers(24, size=6000)
    y = np.where(rng.random(6000) < 0.7, level % 3, rng.choice(3, 6000, p=[0.7, 0.2, 0.1]))
    X = pd.DataFrame({"town": pd.Categorical(level), "flag": rng.random(6000) < 0.5})
    encoder = tr.DeficiencyEncoder(3, smoothing=2, random_state=0).set_output(transform="pandas")
    model = make_pipeline(encoder, OneHotEncoder(), LogisticRegression()).fit(X, y)
    assert (model.predict(X) == level % 3).all()
    assert encoder.transform(X)["town"].tolist() == (level % 3).tolist()
    prior = np.bincount(y) / 6000
    counts = pd.crosstab(level, y).to_numpy() + 2 * prior
    value = plain_deficiency(np.eye(3)[:, np.arange(24) % 3], counts / counts.sum(axis=0), prior)
    assert encoder.deficiencies_ == pytest.approx([value, 0], abs=1e-7)


@pytest.mark.parametrize(("smoothing", "code"), [(0, 2), (20, 1)])
def test_smoothing_draws_a_rare_level_to_the_prior(smoothing, code):
    X, y = samples({"low": (90, 10), "mid": (50, 50), "high": (10, 90), "rare": (0, 1)})
    encoder = tr.DeficiencyEncoder(3, smoothing=smoothing).fit(X, y)
    assert encoder.transform([["rare"], ["new"], [None]]).ravel().tolist() == [code, 1, 1]


def test_missing_values_are_one_level():
    X, y = samples({"a": (9, 1), 7: (10, 10), None: (1, 4), np.nan: (0, 5)})
    encoder = tr.DeficiencyEncoder(handle_unknown="error").fit(X, y)
    assert len(encoder.categories_[0]) == 3
    probes = [["a"], [7.0], [None], [np.nan], [pd.NA], [pd.NaT]]
    assert encoder.transform(probes).ravel().tolist() == [0, 1, 2, 2, 2, 2]
    with pytest.raises(ValueError, match="Column 0 of X has '7'"):
        encoder.transform([["7"]])


def test_columns_keep_their_own_types():
    X = pd.DataFrame(
        {
            "id": [2**60, 2**60 + 1] * 3,
            "size": [0.5, np.nan] * 3,
            "count": pd.array([1, None] * 3, dtype="Int64"),
            "day": pd.to_datetime(["2020-01-01", None] * 3),
            "name": ["nan", None] * 3,
        }
    )
    encoder = tr.DeficiencyEncoder().fit(X, ["no", "yes"] * 3)
    assert encoder.transform(X[::-1]).T.tolist() == [[1, 0] * 3] * 5
    assert encoder.get_feature_names_out().tolist() == [*X]


def test_a_refused_fit_changes_nothing():
    X = pd.DataFrame({"town": ["a", "b", "b"]})
    encoder = tr.DeficiencyEncoder().fit(X, [0, 1, 1])
    with pytest.raises(ValueError, match="continuous"):
        encoder.fit([[1, 2], [3, 4]], [0.5, 1.5])
    assert encoder.get_feature_names_out().tolist() == ["town"]
    assert encoder.transform(X).ravel().tolist() == [0, 1, 1]


def test_one_class_gives_one_code():
    assert not tr.DeficiencyEncoder().fit_transform([["a"], ["b"], ["b"]], [1, 1, 1]).any()


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"n_features": 0}, [0, 1], "n_features"),
        ({"smoothing": -1}, [0, 1], "smoothing"),
        ({"handle_unknown": "ignore"}, [0, 1], "handle_unknown"),
        ({}, [0.5, 1.2], "continuous"),
        ({}, ["a", None], r"y\[1\] is missing"),
        ({}, [0, 1, 1], "inconsistent"),
    ],
)
def test_bad_arguments(options, y, message):
    with pytest.raises(ValueError, match=message):
        tr.DeficiencyEncoder(**options).fit([["a"], ["b"]], y)


def downstream(X, y, encode):
    """The accuracy on new rows of a model that is trained on the codes of the first thousand."""
    encoder = tr.DeficiencyEncoder(random_state=0, n_restarts=0)
    codes = encode(encoder, X[:1000], y[:1000])
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    return model.fit(codes, y[:1000]).score(encoder.transform(X[1000:]), y[1000:])


def levels(n_classes, n_levels, effect):
    """A useful column of six levels and another of many, sorted as exports often are."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(6, size=6000), rng.integers(n_levels, size=6000)]
    X[:1000] = X[np.argsort(X[:1000, 1])]
    few, many = (rng.normal(size=(n, n_classes)) for n in (6, n_levels))
    scores = 1.5 * few[X[:, 0]] + effect * many[X[:, 1]] + rng.gumbel(size=(6000, n_classes))
    return X, scores.argmax(axis=1)


@pytest.mark.parametrize("n_classes", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_cross_fitting_stops_a_useless_column_from_misleading(n_classes):
    X, y = levels(n_classes, 700, 0)
    alone, crossed = (downstream(x, y, tr.DeficiencyEncoder.fit_transform) for x in (X[:, :1], X))
    leaked = downstream(X, y, lambda encoder, X, y: encoder.fit(X, y).transform(X))
    assert leaked + 0.03 < alone - 0.02 < crossed


def test_cross_fitting_keeps_useful_rare_levels():
    X, y = levels(2, 300, 2)
    alone, crossed = (downstream(x, y, tr.DeficiencyEncoder.fit_transform) for x in (X[:, :1], X))
    assert crossed > alone + 0.05


@pytest.mark.parametrize("options", [{}, {"smoothing": 0}, {"min_frequency": 60}])
def test_cross_fitted_codes_mean_what_the_final_ones_do(options):
    level = np.arange(1500) % 30
    X, y = np.c_[level, level % 2], np.array(["c", "a", "b"])[level % 3]
    encoder = tr.DeficiencyEncoder(3, random_state=0, **options).set_output(transform="pandas")
    assert encoder.fit_transform(X, y, np.arange(1500) % 7).equals(encoder.transform(X))
