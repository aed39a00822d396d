import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import optimize, sparse, special
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import transitions as tr
from transitions import NoiseCorrectedClassifier, channels, labels

both = pytest.mark.parametrize("correction", ["forward", "backward"])


@parametrize_with_checks(
    [NoiseCorrectedClassifier(cv=2), NoiseCorrectedClassifier(None, "backward", 1)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("k", [2, 3, 12])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_without_noise_it_is_logistic_regression(blobs, k, fit_intercept):
    X, y = blobs(150, k)
    weights = np.linspace(0, 2, 150)
    ours = NoiseCorrectedClassifier(alpha=2, fit_intercept=fit_intercept).fit(X, y, weights)
    peer = LogisticRegression(C=0.25, tol=1e-9, fit_intercept=fit_intercept).fit(X, y, weights)
    assert ours.coef_ == pytest.approx(peer.coef_, abs=1e-4)
    assert ours.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-4)


@both
def test_it_minimises_the_stated_objective(blobs, random_corruption, correction):
    (X, y), T = blobs(60), random_corruption(0)
    noisy = T.sample(y, rng=0)
    R = tr.reconstruction(T, method="least_variance")

    def objective(v):
        p = special.softmax(X @ v[:9].reshape(3, 3).T + v[9:], axis=1)
        losses = -np.log(p @ T.matrix.T) if correction == "forward" else -np.log(p) @ R
        return losses[np.arange(60), noisy].sum() + 0.7 * v[:9] @ v[:9]

    model = NoiseCorrectedClassifier(T, correction, 0.7).fit(X, noisy)
    best = optimize.minimize(objective, np.zeros(12))
    assert model.coef_.ravel() == pytest.approx(best.x[:9], abs=1e-3)


NAMES = ["dog", "ant", "cat"]


@both
@pytest.mark.parametrize(
    "T",
    [
        tr.Transition([[0.4, 0, 0.1], [0.6, 0.9, 0], [0, 0.1, 0.9]], inputs=NAMES, outputs=NAMES),
        channels.erasure(NAMES, 0.6),
        channels.partial_labels(NAMES, 0.5),
        channels.complementary_labels(NAMES),
    ],
)
def test_it_recovers_the_clean_posterior(blobs, T, correction):
    X, y = blobs(12_000, spread=1.5)
    model = NoiseCorrectedClassifier(T, correction, 1).fit(X, T.sample(np.array(NAMES)[y], rng=1))
    assert model.classes_.tolist() == list(model.corruption_.inputs) == sorted(NAMES)
    truth = special.softmax(1.5 * X, axis=1)[:, [1, 2, 0]]
    assert np.abs(model.predict_proba(X) - truth).mean() < 0.025


@both
def test_sources_each_get_their_own_corruption(blobs, correction):
    X, y = blobs(3000, spread=1.5)
    by_source = {"not": channels.complementary_labels(3), "some": channels.erasure(3, 0.5)}
    sources = np.array(["some", "not", "not"] * 1000)
    noisy = np.where(sources == "not", *(T.sample(y, rng=1) for T in by_source.values()))
    model = NoiseCorrectedClassifier(by_source, correction).fit(X, noisy, sources=sources)
    assert np.abs(model.predict_proba(X) - special.softmax(1.5 * X, axis=1)).mean() < 0.03


def test_forward_joins_sources_that_are_singular_alone(blobs):
    X, y = blobs(600)
    coarse = {i: channels.deterministic([j == i for j in range(3)]) for i in (0, 1)}
    sources = np.arange(600) % 2
    model = NoiseCorrectedClassifier(coarse).fit(X, y == sources, sources=sources)
    assert np.mean(model.predict(X) == y) > 0.88
    with pytest.raises(ValueError, match="rank 2"):
        model.fit(X, y == 0, sources=np.zeros(600, int))


@pytest.mark.parametrize("corruption", [channels.pair_flips(3, 0.2), "estimate"])
def test_sparse_input_stays_sparse(blobs, corruption, monkeypatch):
    X, y = blobs(200)
    X[X < 0.5] = 0
    dense = NoiseCorrectedClassifier(corruption).fit(X, y).predict_proba(X)
    monkeypatch.setattr(sparse.csr_array, "toarray", None)
    model = NoiseCorrectedClassifier(corruption).fit(sparse.csr_array(X), y)
    assert model.predict_proba(sparse.csr_array(X)) == pytest.approx(dense, abs=1e-4)


@both
def test_weights_are_repeats(blobs, correction):
    (X, y), T = blobs(60), channels.erasure(3, 0.3)
    noisy, repeats = T.sample(y, rng=0), np.arange(60) % 3
    model = NoiseCorrectedClassifier(T, correction)
    weighted = model.fit(X, noisy, sample_weight=repeats).coef_
    assert model.fit(X.repeat(repeats, 0), noisy.repeat(repeats)).coef_ == pytest.approx(weighted)


def test_features_in_any_units(blobs):
    X, y = blobs(200)
    X = X * [1e6, 1, 1e3] + [0, 1e4, 0]
    with warnings.catch_warnings(action="error"):
        model = NoiseCorrectedClassifier(channels.symmetric(3, 0.1)).fit(X, y)
        assert model.score(X, y) > 0.88 and np.isfinite(model.predict_log_proba(X * 1e3)).all()


def test_a_class_missing_from_y(blobs):
    X, y = blobs(150)
    X, y, T = X[y != 1], y[y != 1], channels.symmetric(3, 0.2)
    with warnings.catch_warnings(action="error"):
        forward = NoiseCorrectedClassifier(T).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="corrected count of class 1 is negative"):
        backward = NoiseCorrectedClassifier(T, "backward").fit(X, y)
    for model in (forward, backward):
        assert model.classes_.tolist() == [0, 1, 2] and model.score(X, y) > 0.9
        assert model.predict_proba(X)[:, 1].max() < 0.05


def test_folds_that_lack_a_class(blobs):
    X, y = blobs(90)
    order, T = np.argsort(y), channels.symmetric(3, 0.1)
    scorer = labels.clean_accuracy_scorer(T)
    model = NoiseCorrectedClassifier(T)
    assert np.isfinite(
        cross_val_score(model, X[order], y[order], cv=KFold(2), scoring=scorer)
    ).all()
    y[0] = 3
    with pytest.warns(tr.AccuracyWarning, match="none is assumed for class 3"):
        assert NoiseCorrectedClassifier("estimate").fit(X, y).corruption_.shape == (4, 4)


def test_one_class_and_mixed_labels():
    X = np.array([[0.0], [1.0], [2.0], [3.0]])
    assert NoiseCorrectedClassifier().fit(X, ["a"] * 4).predict_proba(X).tolist() == [[1]] * 4
    model = NoiseCorrectedClassifier(channels.erasure(2, 0.5, missing="?"))
    assert model.fit(X, [0, "?", "?", 1]).predict(X).tolist() == [0, 0, 1, 1]


def test_it_warns_when_it_stops_early(blobs):
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        NoiseCorrectedClassifier(max_iter=2).fit(*blobs(50))


FLIPS = channels.binary_flips(0.1, 0.3)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"corruption": channels.symmetric(2, 0.5)}, {}, "rank 1"),
        ({"corruption": channels.symmetric(2, 0.5), "correction": "backward"}, {}, "rank 1"),
        ({"corruption": FLIPS}, {"y": [0, 1, -1]}, "y has -1, not among"),
        ({"corruption": FLIPS}, {"y": [0, 1, np.nan]}, "y has nan"),
        ({"corruption": FLIPS}, {"y": [0, 1]}, "y has 2 entries"),
        ({"corruption": channels.erasure(2, 0)}, {"y": [0, 1, -1]}, "probability 0"),
        ({"corruption": FLIPS}, {"sources": [0, 0, 0]}, "needs corruption to be a dict"),
        ({"corruption": {"a": FLIPS}}, {}, "sources must give"),
        ({"corruption": {"a": FLIPS}}, {"sources": list("aab")}, "sources has 'b'"),
        ({"corruption": {}}, {}, "empty dict"),
        ({"corruption": "guess"}, {}, "corruption must be"),
        ({"corruption": "estimate"}, {"groups": [1, 1, 1]}, "1 group"),
        ({"corruption": FLIPS, "correction": "backward", "alpha": 0}, {}, "not bounded below"),
        ({"corruption": "estimate", "cv": [([0, 1], [2])]}, {}, "exactly once"),
        ({"correction": "both"}, {}, "correction must be"),
        ({"correction": "relabel"}, {}, "needs an estimator"),
        ({"alpha": [1, 2]}, {}, "X has 3 features"),
        ({"alpha": -1}, {}, "alpha must be"),
    ],
)
def test_refusals(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        NoiseCorrectedClassifier(**parameters).fit(np.eye(3), **{"y": [0, 1, 1], **arguments})


def test_a_refused_fit_leaves_the_model_as_it_was(blobs):
    X, y = blobs(60)
    model = NoiseCorrectedClassifier().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="y has 2"):
        model.set_params(corruption=FLIPS).fit(X[:, :2], y)
    assert model.predict(X).tolist() == before.tolist()


@pytest.mark.parametrize("T", [channels.erasure(3, 0.4), channels.complementary_labels(3)])
def test_model_selection_without_clean_labels(blobs, T):
    X, y = blobs(900)
    noisy, scorer = T.sample(y, rng=0), labels.clean_accuracy_scorer(T)
    grid = {"fit_intercept": [False, True]}  # Far from the origin, only an intercept will do.
    search = GridSearchCV(NoiseCorrectedClassifier(T, alpha=3), grid, scoring=scorer, cv=3)
    X[:, 0] = X[:, 0] / 3 + 50
    X = X[:, :2]
    model = search.fit(X, noisy).best_estimator_
    assert model.fit_intercept
    assert search.best_score_ == pytest.approx(np.mean(model.predict(X) == y), abs=0.08)
    with pytest.warns(UserWarning, match="clean_accuracy_scorer"):
        assert model.score(X, noisy) == np.mean(model.predict(X) == noisy)


def test_clean_accuracy_is_unbiased(random_corruption):
    T = random_corruption(0)
    confusion = np.random.default_rng(0).dirichlet(np.ones(9)).reshape(3, 3)  # truth × prediction
    observed, predicted = np.indices((5, 3)).reshape(2, -1)
    weights = (T.matrix @ confusion).ravel()
    estimate = labels.clean_accuracy(observed, predicted, T, sample_weight=weights)
    assert estimate == pytest.approx(np.trace(confusion))


def test_sources_are_routed_to_the_scorer(blobs):
    X, y = blobs(600)
    by_source = {"yes": channels.identity(3), "not": channels.complementary_labels(3)}
    sources = pd.Series(["yes", "not"] * 300, index=np.arange(600)[::-1])
    noisy = np.where(sources == "yes", y, by_source["not"].sample(y, rng=0))
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(
            NoiseCorrectedClassifier(by_source).set_fit_request(sources=True, groups=False),
            X,
            noisy,
            cv=GroupKFold(3),
            scoring=labels.clean_accuracy_scorer(by_source).set_score_request(sources=True),
            params={"sources": sources, "groups": np.arange(600) // 4},
        )
    assert scores.mean() == pytest.approx(0.93, abs=0.06)


def test_digits_in_small_units():
    X, y = load_digits(return_X_y=True)
    T, train = channels.pair_flips(10, 0.3), np.arange(len(y)) % 10 < 7
    model = NoiseCorrectedClassifier(T).fit(0.001 * X[train], T.sample(y[train], rng=0))
    assert model.score(0.001 * X[~train], y[~train]) >= 0.95


def test_score_refuses_text_for_numbered_classes():
    X, y = np.arange(6.0)[:, None], np.arange(6) // 3
    with pytest.raises(ValueError, match="same type"):
        tr.NoiseCorrectedClassifier().fit(X, y).score(X, y.astype(str))


def test_empty_columns_cost_nothing():
    y = np.arange(200) % 20
    X = sparse.csr_array((np.ones(200), (np.arange(200), 5000 * y)), (200, 2**20))
    model = NoiseCorrectedClassifier(channels.symmetric(20, 0.1), alpha=1).fit(X, y)
    assert model.score(X, y) == 1 and np.count_nonzero(model.coef_.any(axis=0)) == 20


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("corruption", [None, "estimate"])
def test_identifiers_as_labels_are_refused(corruption):
    with pytest.raises(tr.TooLargeError, match="30,000 classes"):
        NoiseCorrectedClassifier(corruption).fit(np.zeros((30_000, 1)), np.arange(30_000))


@both
def test_the_default_penalty_is_free_of_units(blobs, correction):
    (X, y), (X_test, y_test), T = blobs(200), blobs(1000, seed=1), channels.pair_flips(3, 0.3)
    model, noisy = NoiseCorrectedClassifier(T, correction), T.sample(y, rng=0)
    plain = model.fit(X, noisy).predict_proba(X_test)
    assert model.fit(1e-4 * X, noisy).predict_proba(1e-4 * X_test) == pytest.approx(plain, abs=1e-3)
    units = np.array([1e-5, 1, 1e5])
    predicted = model.fit(X * units, noisy).predict(X_test * units)
    assert np.mean(predicted == y_test) > 0.85
    given = NoiseCorrectedClassifier(T, correction, model.alpha_).fit(X * units, noisy)
    assert given.coef_ == pytest.approx(model.coef_ * model.temperature_)


def test_a_given_penalty_costs_no_search(blobs):
    model = NoiseCorrectedClassifier(FLIPS, alpha=3, cv="never read").fit(*blobs(50, 2))
    assert (model.alpha_, model.temperature_, model.correction_) == (3, None, "forward")


@pytest.mark.slow
def test_tf_idf_newsgroups(data):
    table = pd.read_csv(data / "newsgroups20/labels.csv")
    X = TfidfTransformer().fit_transform(sparse.load_npz(data / "newsgroups20/X.npz"))
    table = table[table.label % 4 == 0]  # Five of the twenty groups are much quicker.
    X, y, test = X[table.index], table.label.to_numpy() // 4, table.split.to_numpy() == "test"
    T = channels.pair_flips(5, 0.3)
    model = NoiseCorrectedClassifier(T).fit(X[~test], T.sample(y[~test], rng=0))
    assert model.score(X[test], y[test]) > 0.9


def test_clean_accuracy_leaves_out_a_source_of_low_rank():
    by_source = {"good": FLIPS, "constant": [[1, 1], [0, 0]], "absent": channels.uninformative(2)}
    y, predicted, sources = [0, 1, 1, 0, 0], [0, 1, 0, 1, 1], 3 * ["good"] + 2 * ["constant"]
    with pytest.warns(tr.AccuracyWarning, match="from 'constant' are left out"):
        found = labels.clean_accuracy(y, predicted, by_source, sources=sources)
    assert found == pytest.approx(labels.clean_accuracy(y[:3], predicted[:3], FLIPS))
    with pytest.warns(tr.AccuracyWarning, match="'constant', 'absent'"):
        labels.clean_accuracy_scorer(by_source)
    with pytest.raises(ValueError, match=r"corruption\['constant'\] cannot be undone"):
        labels.clean_accuracy(y[3:], predicted[3:], by_source, sources=sources[3:])
