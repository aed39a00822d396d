"""Forward correction of a user's estimator."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse, special
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_moons
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import transitions as tr
from transitions import NoiseCorrectedClassifier, channels

FLIPS = channels.binary_flips(0.1, 0.4)
NAMES = np.array(["dog", "ant", "cat"])


@parametrize_with_checks([NoiseCorrectedClassifier(estimator=LogisticRegression(tol=1e-10))])
def test_scikit_learn_checks_with_an_estimator(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The noise cannot be identified")
@parametrize_with_checks(
    [
        NoiseCorrectedClassifier("estimate", cv=2),
        NoiseCorrectedClassifier("estimate", cv=2, estimator=LogisticRegression(tol=1e-10)),
    ]
)
def test_scikit_learn_checks_with_unknown_noise(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "T",
    [
        tr.Transition([[0.4, 0, 0.1], [0.6, 0.9, 0], [0, 0.1, 0.9]], inputs=NAMES, outputs=NAMES),
        channels.erasure(NAMES, 0.6),
        channels.partial_labels(NAMES, 0.5),
        channels.complementary_labels(NAMES),
    ],
)
def test_em_reaches_the_clean_posterior(blobs, T):
    X, y = blobs(4000, spread=1.5)
    model = NoiseCorrectedClassifier(T, estimator=LogisticRegression())
    model.fit(X, T.sample(NAMES[y], rng=1))
    assert model.classes_.tolist() == model.estimator_.classes_.tolist() == sorted(NAMES)
    truth = special.softmax(1.5 * X, axis=1)[:, [1, 2, 0]]
    assert np.abs(model.predict_proba(X) - truth).mean() < 0.03


@pytest.mark.parametrize("corruption", [FLIPS, "estimate"])
def test_a_forest_that_memorises_its_labels(corruption):
    (X, y), test = (make_moons(900, noise=0.15, random_state=seed) for seed in (1, 2))
    forest, noisy = RandomForestClassifier(15, random_state=0), FLIPS.sample(y, rng=0)
    model = NoiseCorrectedClassifier(corruption, estimator=forest, cv=3).fit(X, noisy)
    assert not hasattr(forest, "classes_")
    assert model.score(*test) > forest.fit(X, noisy).score(*test) + 0.05
    assert model.corruption_.matrix == pytest.approx(FLIPS.matrix, abs=0.12)


def selecting():
    return make_pipeline(SelectKBest(k=2), LogisticRegression())


def encoding(encoder):
    return make_pipeline(FunctionTransformer(np.round), encoder, LogisticRegression())


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
@pytest.mark.parametrize(
    "learner",
    [
        SVC(probability=True, random_state=0),
        KNeighborsClassifier(15),
        selecting(),
        encoding(TargetEncoder(cv=2)),
        pytest.param(encoding(tr.DeficiencyEncoder()), marks=pytest.mark.slow),
        CalibratedClassifierCV(selecting(), cv=2),
        OneVsRestClassifier(LogisticRegression()),
        StackingClassifier([("bayes", GaussianNB())], cv=2),
        GridSearchCV(selecting(), {"selectkbest__k": [2]}, cv=2),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_a_learner_that_does_not_honour_weights_is_not_harmed(blobs, learner):
    (X, y), T = blobs(1400, 2, spread=2), channels.symmetric(2, 0.2)
    X = np.c_[np.random.default_rng(1).normal(size=(1400, 4)), X]
    train, test = (X[:400], T.sample(y[:400], rng=0)), (X[400:], y[400:])
    model = NoiseCorrectedClassifier(T, estimator=learner, cv=3).fit(*train)
    assert model.score(*test) > max(sklearn.clone(learner).fit(*train).score(*test) - 0.02, 0.85)
    assert model.predict(X).tolist() == model.estimator_.predict_proba(X).argmax(axis=1).tolist()


class Spoilt(GaussianNB):
    """It takes weights, and does the opposite when it gets them."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X if sample_weight is None else -X, y, sample_weight)


def test_the_way_is_judged_or_taken_as_given(blobs):
    X, y = blobs(600, 2)
    model, noisy = NoiseCorrectedClassifier(FLIPS, estimator=Spoilt()), FLIPS.sample(y, rng=0)
    assert model.fit(X, noisy).correction_ == "relabel" and model.score(X, y) > 0.94
    truth = special.softmax(2.5 * X, axis=1)
    assert np.abs(model.predict_proba(X) - truth).mean() < 0.05
    assert model.set_params(correction="reweight").fit(X, noisy).correction_ == "reweight"
    assert model.score(X, y) < 0.5
    assert NoiseCorrectedClassifier(estimator=Spoilt()).fit(X, y).correction_ == "none"


def test_a_learner_too_large_for_the_folds_goes_uncorrected(blobs):
    X, y = blobs(20, 2)
    model = NoiseCorrectedClassifier(FLIPS, estimator=KNeighborsClassifier(19))
    assert model.fit(X, y).correction_ == "none"
    with pytest.raises(ValueError, match="takes no sample_weight"):
        model.fit(X, y, sample_weight=np.arange(20))


@pytest.mark.slow
def test_a_forest_on_real_crowd_labels(data):
    X, truth = (
        sparse.load_npz(data / "labelme/X.npz").toarray(),
        pd.read_csv(data / "labelme/labels.csv"),
    )
    answers, test = (
        pd.read_csv(data / "labelme/answers.csv").drop_duplicates("item"),
        truth.split == "test",
    )
    T = tr.Transition.from_samples(answers.truth, answers.answer)
    forest, train = RandomForestClassifier(20, random_state=0), (X[answers["item"]], answers.answer)
    model = NoiseCorrectedClassifier(T, estimator=forest, cv=3).fit(*train)
    assert model.score(X[test], truth.label[test]) > forest.fit(*train).score(
        X[test], truth.label[test]
    )


def test_sources_known_and_unknown(blobs):
    X, y = blobs(2000)
    by_source = {"careful": channels.identity(3), "hasty": channels.pair_flips(3, 0.4)}
    sources = np.array(["careful", "hasty", "hasty", "hasty"] * 500)
    noisy = np.where(sources == "careful", y, by_source["hasty"].sample(y, rng=1))
    for corruption in (by_source, "estimate"):
        model = NoiseCorrectedClassifier(corruption, estimator=GaussianNB())
        assert np.mean(model.fit(X, noisy, sources=sources).predict(X) == y) > 0.91
        for source, T in by_source.items():
            assert model.corruption_[source].matrix == pytest.approx(T.matrix, abs=0.08)


def test_noise_in_both_features_and_labels(blobs):
    X, y = blobs(900, 2, spread=3)
    inner = tr.MCFClassifier(noise=tr.mcf.Blankout(0.3))
    X, noisy = sparse.csr_array(X), FLIPS.sample(y, rng=0)
    model = NoiseCorrectedClassifier(FLIPS, estimator=inner).fit(X, noisy)
    clean = inner.fit(X, y).predict_proba(X)
    assert np.abs(model.predict_proba(X) - clean).mean() < 0.04
    assert np.abs(inner.fit(X, noisy).predict_proba(X) - clean).mean() > 0.15


@pytest.mark.parametrize("corruption", [FLIPS, "estimate"])
def test_a_pipeline_of_raw_text(corruption):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    words = np.array(["bad", "dull", "the", "film", "good", "fine"])
    texts = [" ".join(rng.choice(words[2 * c : 2 * c + 4], 8)) for c in y]
    pipeline = make_pipeline(TfidfVectorizer(), make_pipeline(LogisticRegression(C=0.01)))
    model = NoiseCorrectedClassifier(corruption, estimator=pipeline, cv=3)
    model = pickle.loads(pickle.dumps(model.fit(texts, FLIPS.sample(y, rng=1))))
    assert model.score(texts, y) > 0.9


def test_frames_weights_and_routing(blobs):
    X, y = blobs(200, 2)
    X, noisy = pd.DataFrame(X, np.arange(200)[::-1], ["a", "b"]), FLIPS.sample(y, rng=0)
    weights, folds = (
        np.arange(200) % 4 > 0,
        [(np.r_[:100], np.r_[100:200]), (np.r_[100:200], np.r_[:100])],
    )
    model = NoiseCorrectedClassifier(FLIPS, estimator=LogisticRegression(), cv=folds)
    expected = model.fit(X, noisy, weights).predict_proba(X)
    assert model.fit(X, np.where(weights, noisy, 0), weights).predict_proba(X) == pytest.approx(
        expected
    )
    assert model.estimator_.feature_names_in_.tolist() == model.feature_names_in_.tolist()
    with sklearn.config_context(enable_metadata_routing=True):
        model.estimator = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=True),
            LogisticRegression().set_fit_request(sample_weight=True),
        )
        assert model.fit(X, noisy).score(X, y) > 0.9
    assert not hasattr(model.set_params(estimator=None).fit(X, noisy), "estimator_")


def test_a_search_in_worker_processes(blobs):
    X, y = blobs(200, 2)
    model = NoiseCorrectedClassifier(FLIPS, estimator=GaussianNB(), cv=2)
    grid, scorer = {"estimator__var_smoothing": [1e-9, 1]}, tr.labels.clean_accuracy_scorer(FLIPS)
    search = GridSearchCV(model, grid, scoring=scorer, cv=2, n_jobs=2, error_score="raise")
    with joblib.parallel_config(backend="multiprocessing"):
        assert search.fit(X, FLIPS.sample(y, rng=0)).best_estimator_.score(X, y) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": KNeighborsClassifier(1), "correction": "reweight"}, "no sample_weight"),
        ({"estimator": make_pipeline(StandardScaler(), LinearSVC())}, "predict_proba"),
        ({"estimator": GaussianNB}, "predict_proba"),
        ({"estimator": "forest"}, "predict_proba"),
        ({"estimator": SVC(kernel="precomputed")}, "precomputed"),
        ({"estimator": GaussianNB(), "correction": "backward"}, "can be negative"),
    ],
)
def test_refused_estimators(options, message):
    with pytest.raises(ValueError, match=message):
        NoiseCorrectedClassifier(FLIPS, **options).fit(np.eye(4), [0, 1, 0, 1])


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
@pytest.mark.parametrize("corruption", [None, "estimate", channels.symmetric(["a", "b"], 0.1)])
def test_gaps_flags_and_limits(corruption, estimator):
    model, X = NoiseCorrectedClassifier(corruption, estimator=estimator), np.eye(4)
    with pytest.raises(ValueError, match=r"y\[2\] is missing"):
        model.fit(X, ["a", "b", np.nan, "a"])
    with pytest.raises(ValueError, match="y has masked"):
        model.fit(X, np.ma.array(list("abab"), mask=[0, 0, 1, 0]))
    with pytest.raises(ValueError, match="X has masked"):
        model.fit(np.ma.masked_equal(X, 1), list("abab"))
    if corruption is not None:
        with pytest.raises(TimeoutError):
            model.set_params(time_limit=0).fit(X, list("abab"))
    with pytest.raises(ValueError, match="fit_intercept must be True or False"):
        model.set_params(fit_intercept="no").fit(X, list("abab"))
