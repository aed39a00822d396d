import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import transitions as tr
from transitions import mcf

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
LOSSES = ("quadratic", "exponential", "logistic")
HALF = mcf.Blankout(0.5)
losses = pytest.mark.parametrize("loss", LOSSES)
classes = pytest.mark.parametrize("K", [2, 3])
forms = pytest.mark.parametrize("form", [np.array, sparse.csr_array])


def stationarity(model, X, y, weights=None):
    """The largest entry of the penalised loss's gradient."""
    on_coef, on_b = mcf.expected_loss_gradient(
        X,
        y,
        model.coef_,
        model.intercept_,
        loss=model.loss,
        noise=model.noise_,
        bound=model.bound_,
        sample_weight=weights,
    )
    return max(abs(on_coef + 2 * model.alpha_ * model.coef_).max(), abs(on_b).max())


def known_failures(estimator):
    poisson = isinstance(getattr(estimator, "noise", None), mcf.Poisson)
    reason = "this check ignores the positive_only tag, and passes negative features"
    return {"check_decision_proba_consistency": reason} if poisson else {}


@parametrize_with_checks(
    [
        *(tr.MCFClassifier(loss, HALF, bound="multinomial") for loss in LOSSES),
        tr.MCFClassifier(noise=mcf.Poisson(), alpha=1, bound="multinomial"),
        tr.MCFClassifier(noise=HALF, bound="pairwise", time_limit=600, progress=False),
        tr.MCFRegressor(mcf.Gaussian(0.1)),
        tr.MCFClassifierCV(noises=[mcf.Blankout(0.1)], alphas=[1, 10], cv=2, bound="pairwise"),
    ],
    expected_failed_checks=known_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@forms
@classes
@losses
def test_the_fit_minimises_the_expected_loss(counts, noise, loss, K, form):
    X, y = counts(K)
    weights = np.arange(len(y)) % 4
    model = tr.MCFClassifier(loss, noise, [0.3, 2, 0.1], tol=1e-12, bound="multinomial")
    model.fit(form(X), y, weights)
    assert stationarity(model, X, y, weights) < 1e-4


@classes
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kind", [mcf.Blankout, mcf.Gaussian, mcf.Laplace])
def test_without_noise_it_is_scikit_learn(counts, kind, fit_intercept, K):
    X, y = counts(K, D=5)
    labels, weights = np.array(["x", "b", "k"])[y], 1.0 + np.arange(len(y)) % 5
    options = {"fit_intercept": fit_intercept, "tol": 1e-12}
    for loss, peer in (
        ("quadratic", RidgeClassifier(2.0, **options)),
        ("logistic", LogisticRegression(C=1 / 4, **options)),
    ):
        model = tr.MCFClassifier(loss, kind(0), 2.0, **options).fit(X, labels, weights)
        peer.fit(X, labels, weights)
        assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-5)
        assert model.predict(X).tolist() == peer.predict(X).tolist()
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-5)


@forms
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(40, 6), (6, 40), (510, 520), (520, 510)])
def test_gaussian_noise_is_ridge_at_every_shape(counts, shape, fit_intercept, form):
    """The primal, the dual, and conjugate gradients on wide and on tall sparse data."""
    X, rng = counts(2, *shape)[0], np.random.default_rng(0)
    Y, weights = rng.normal(3, 1, (len(X), 2)) * [1, 1000], rng.uniform(1, 2, len(X))
    model = tr.MCFRegressor(mcf.Gaussian(0.5), 2.0, fit_intercept=fit_intercept, tol=1e-11)
    ridge = Ridge(2 + 0.25 * weights.sum(), fit_intercept=fit_intercept).fit(X, Y, weights)
    assert_allclose(model.fit(form(X), Y, weights).predict(X), ridge.predict(X), rtol=1e-6)


def test_least_squares_with_a_repeated_feature_and_no_penalty(counts):
    X, y = counts(3)
    X = np.c_[X, X[:, 0], np.ones(len(X))]
    model = tr.MCFRegressor(mcf.Blankout(0), 0).fit(X, y)
    assert_allclose(model.predict(X), X @ np.linalg.lstsq(X, y)[0], atol=1e-8)


@pytest.mark.parametrize("noise", [mcf.Blankout(0.6, rescale=False), mcf.Poisson()])
def test_training_on_copies_approaches_the_closed_form(counts, noise):
    X, y = counts(3)
    limit = tr.MCFRegressor(noise, 1).fit(X, y).coef_
    fits = (
        Ridge(M).fit(mcf.corrupt(X, noise, n_copies=M, rng=0), np.tile(y, M)) for M in (1, 30, 3000)
    )
    few, more, many = (np.linalg.norm(fit.coef_ - limit) for fit in fits)
    assert few > more > many
    assert many < 0.01


@classes
@pytest.mark.parametrize("loss", ["exponential", "logistic"])
def test_laplace_stays_inside_its_domain(loss, K):
    """Separable classes and no penalty press the weights against the edge."""
    y = np.arange(12) % K
    X = 60.0 * np.eye(K)[y]
    model = tr.MCFClassifier(loss, mcf.Laplace(5.0), 0, bound="multinomial").fit(X, y)
    codes = np.where(np.eye(3), 1, -0.5) if (loss, K) == ("exponential", 3) else None
    arguments = model.coef_ if codes is None else codes @ model.coef_
    least = 0 if (loss, K) == ("logistic", 3) else 0.7  # That bound grows with the weights.
    assert least < abs(5 * arguments).max() < 1
    assert model.score(X, y) == 1


@losses
def test_counts_of_thirty_thousand(counts, noise, loss):
    X, y = counts(3)
    X *= 30_000 / X.max()
    model = tr.MCFClassifier(loss, noise, bound="multinomial").fit(X, y)
    fitted, idle = (
        mcf.expected_loss(X, y, c * model.coef_, c * model.intercept_, loss=loss, noise=noise)
        for c in (1, 0)
    )
    assert fitted < 0.97 * idle


@losses
@pytest.mark.parametrize(
    "noise", [mcf.Blankout(0.5), mcf.Poisson(), mcf.Gaussian(300), mcf.Laplace(300)], ids=repr
)
def test_labelme_does_not_overflow(data, noise, loss):
    X, labels = sparse.load_npz(data / "labelme/X.npz"), pd.read_csv(data / "labelme/labels.csv")
    assert X.max() > 30_000
    rows = np.r_[np.flatnonzero(labels["split"] == "train")[::4], X.argmax() // X.shape[1]]
    y, test = labels["label"].to_numpy(), np.setdiff1d(np.arange(len(labels)), rows)
    model = tr.MCFClassifier(loss, noise, 1e4, tol=1e-3, bound="multinomial").fit(X[rows], y[rows])
    assert model.score(X[test], y[test]) > 0.35  # of eight classes


@losses
@pytest.mark.parametrize("noise", [mcf.Blankout(0.5), mcf.Gaussian(0.1)], ids=repr)
def test_sparse_data_is_never_made_dense(noise, loss):
    n = 100_000  # 80 GB if it were
    y = np.arange(n) % 2
    model = tr.MCFClassifier(loss, noise, 1, tol=1e-2).fit(sparse.eye_array(n), y)
    assert model.score(sparse.eye_array(n), y) == 1


@forms
@classes
@losses
def test_with_no_features_to_go_on_it_picks_the_largest_class(noise, loss, K, form):
    X, y = form(np.zeros((7, 3))), np.r_[np.arange(4) % K, 1, 1, 1]
    assert (
        tr.MCFClassifier(loss, noise, bound="multinomial").fit(X, y).predict(X).tolist() == [1] * 7
    )


def test_a_class_of_weight_zero_is_left_out(counts):
    X, y = counts(3)
    weighted, dropped = (
        tr.MCFClassifier().fit(X, y, y > 0),
        tr.MCFClassifier().fit(X[y > 0], y[y > 0]),
    )
    assert weighted.classes_.tolist() == [1, 2]
    assert_allclose(weighted.coef_, dropped.coef_)


def test_a_warm_start_saves_steps_and_survives_a_smaller_domain(counts):
    X, y = counts(3, D=20)
    model = tr.MCFClassifier(noise=mcf.Laplace(0.1), warm_start=True, bound="multinomial").fit(X, y)
    assert model.n_iter_ > 2 * model.fit(X, y).n_iter_
    model.set_params(noise__scale=20)
    assert_allclose(clone(model).fit(X, y).coef_, model.fit(X, y).coef_, atol=1e-7)


def test_too_few_steps_warn(counts):
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        tr.MCFClassifier(max_iter=2).fit(*counts(3))


def test_only_the_logistic_loss_has_probabilities():
    offered = [hasattr(tr.MCFClassifier(loss), "predict_proba") for loss in LOSSES]
    assert offered == [False, False, True]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (tr.MCFClassifier("hinge"), "loss must"),
        (tr.MCFClassifier(noise=0.5), "noise must"),
        (tr.MCFClassifier(alpha=-1), "alpha must"),
        (tr.MCFClassifier(alpha="cv"), "alpha must"),
        (tr.MCFClassifier(alpha=[1, -1, 1]), r"alpha\[1\] must"),
        (tr.MCFClassifier(alpha=[1, 1]), "alpha has 2 entries"),
        (tr.MCFClassifier(bound="tight"), "bound must"),
        (tr.MCFClassifier(warm_start="no"), "warm_start must"),
        (tr.MCFClassifier(time_limit=-1), "time_limit must"),
        (tr.MCFClassifierCV(progress="no"), "progress must"),
        (tr.MCFClassifierCV(fit_intercept="no"), "fit_intercept must"),
        (tr.MCFRegressor(max_iter=0), "max_iter must"),
        (tr.MCFRegressor(fit_intercept="yes"), "fit_intercept must"),
        (tr.MCFClassifierCV(noises=mcf.Poisson()), "noises must be a list"),
        (tr.MCFClassifierCV(alphas=[]), "alphas must be a list"),
        (tr.MCFClassifierCV(scoring=["accuracy"]), "one name"),
    ],
)
def test_bad_settings_are_named(counts, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*counts(2))


def test_a_refused_fit_leaves_the_last_one_usable(counts):
    X, y = counts(2)
    model = tr.MCFClassifier(noise=mcf.Poisson()).fit(X, y)
    before = model.decision_function(X)
    with pytest.raises(ValueError, match="Negative"):
        model.fit(-X[:, :2], y)
    assert_allclose(model.decision_function(X), before)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_the_search_agrees_with_grid_search(counts, n_jobs):
    X, y = counts(3, D=30)
    levels, alphas, groups = [0.0, 0.4, 0.8], [10.0, 0.1], np.arange(len(y)) // 10
    options = {"cv": GroupKFold(3), "scoring": "neg_log_loss"}
    pairs = [(q, bound) for q in levels for bound in ("multinomial", "pairwise")[: 2 if q else 1]]
    grids = [{"noise__q": [q], "bound": [bound], "alpha": alphas} for q, bound in pairs]
    peer = GridSearchCV(tr.MCFClassifier(tol=1e-12), grids, **options).fit(X, y, groups=groups)
    noises = [mcf.Blankout(q) for q in levels]
    model = tr.MCFClassifierCV(noises=noises, alphas=alphas, n_jobs=n_jobs, tol=1e-12, **options)
    with parallel_config("threading"):
        model.fit(X, y, groups=groups)
    scores = model.cv_results_["mean_test_score"]
    assert_allclose(scores, peer.cv_results_["mean_test_score"], atol=1e-4)
    assert {
        "noise__q": model.noise_.q,
        "bound": model.bound_,
        "alpha": model.alpha_,
    } == peer.best_params_
    assert_allclose(model.coef_, peer.best_estimator_.coef_, atol=1e-6)


def test_a_sparse_column_of_timestamps_keeps_its_spread():
    y = np.linspace(0, 1, 500)
    X = np.c_[1.7e9 + 60 * y, np.arange(500) % 7 == 0]
    model = tr.MCFRegressor(tr.mcf.Blankout(0)).fit(sparse.csr_array(X), y)
    assert model.score(X, y) == pytest.approx(1, abs=1e-6)


def test_numbered_columns_match_levels_and_weights_by_name():
    X, y = pd.DataFrame([[1.0, 2], [3, 1], [0, 4]], columns=[20, 10]), [0, 1, 0]
    noise = tr.mcf.Blankout(pd.Series({10: 0.9, 20: 0.0}))
    assert tr.MCFClassifier(noise=noise).fit(X, y).noise_.q.tolist() == [0, 0.9]
    named = tr.mcf.expected_loss(X, y, pd.Series({10: 0.3, 20: -1.0}), noise=noise)
    assert named == tr.mcf.expected_loss(X, y, [-1.0, 0.3], noise=noise)


def test_separable_classes_without_a_penalty_have_no_minimum():
    X, y = np.array([[-2.0], [-1], [1], [3]]), [0, 0, 1, 1]
    with pytest.warns(ConvergenceWarning, match="Raise alpha"):
        assert tr.MCFClassifier(noise=tr.mcf.Blankout(0), alpha=0).fit(X, y).score(X, y) == 1


@losses
def test_an_empty_column_has_no_weight_to_learn(loss):
    columns, y = 5000 * np.arange(200), np.arange(200) % 20
    X = sparse.csr_array((np.ones(200), (np.arange(200), columns)), shape=(200, 2**20))
    wide, narrow = (tr.MCFClassifier(loss, HALF, 1).fit(data, y) for data in (X, np.eye(200)))
    assert_allclose(wide.coef_[:, columns], narrow.coef_, atol=1e-6)
    assert np.count_nonzero(wide.coef_) == np.count_nonzero(wide.coef_[:, columns])
    assert wide.score(X, y) == 1


@losses
def test_leaving_out_an_empty_column_keeps_the_minimum(counts, noise, loss):
    X, y = counts(3)
    X[:, 0] = 0
    model = tr.MCFClassifier(loss, noise, 0.3, tol=1e-12).fit(sparse.csr_array(X), y)
    assert stationarity(model, X, y) < 1e-4
