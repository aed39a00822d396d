"""The shares of the true classes, and their intervals."""

import pickle

import numpy as np
import pytest
from scipy import stats

import transitions as tr
from transitions import channels
from transitions.labels import prevalence

FLIPS = channels.binary_flips(0.1, 0.3)


def counted(T, size, rng, **options):
    counts = rng.multinomial(size, T.matrix.T)
    return tr.Transition.from_counts(counts, inputs_on="rows", margins=False, **options)


def test_two_labels_have_clopper_and_pearsons_interval():
    for ones in (4, 9, 20, 28):
        found = prevalence([1] * ones + [0] * (40 - ones), FLIPS, confidence=0.9)
        seen = [ones / 40, *stats.binomtest(ones, 40).proportion_ci(0.9)]
        expected = np.clip((np.array(seen) - 0.1) / 0.6, 0, 1)
        assert [found.estimate[1], *found.intervals.loc[1]] == pytest.approx(expected, abs=1e-7)
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)


@pytest.mark.filterwarnings("ignore::transitions.AccuracyWarning")
def test_the_estimate_is_the_maximum_even_near_singularity():
    """The likelihood is concave, so no slope above 1 means that no distribution does better."""
    rng, ridge = np.random.default_rng(0), np.array([[1, 0, 1000], [1000, 1, 10], [0, 0, 101]])
    cases = [(ridge / ridge.sum(axis=0), np.array([6, 2, 2]))]
    for i in range(60):
        c, k = sorted(rng.integers(2, 8, 2), reverse=True)
        contrast = [1, 1e-2, 1e-4][i % 3]
        T = contrast * rng.dirichlet(np.full(c, 0.3), k).T + (1 - contrast) / c
        cases.append((T, rng.multinomial(10 ** (1 + i % 4), T @ rng.dirichlet(np.full(k, 0.3)))))
    for T, counts in cases:
        found = prevalence(np.repeat(range(len(T)), counts), tr.Transition(T))
        p, (lower, upper) = found.estimate.to_numpy(), found.intervals.to_numpy().T
        assert p.min() >= 0 and p.sum() == pytest.approx(1)
        assert (counts / counts.sum() / (T @ p) @ T).max() < 1 + 1e-9
        assert ((lower <= p) & (p <= upper) & (lower < upper)).all()


@pytest.mark.parametrize("label", [0, 1])
def test_labels_that_say_almost_nothing(label):
    found = prevalence([label] * 10, channels.symmetric(2, 0.4999))
    assert found.estimate.tolist() == pytest.approx([1 - label, label])
    assert found.intervals.to_numpy().tolist() == [[0, 1], [0, 1]]
    silent = prevalence([-1] * 5, channels.erasure(2, 0.9)).intervals
    assert silent.to_numpy().tolist() == [[0, 1], [0, 1]]


def test_unlucky_labels_keep_an_interval_and_impossible_ones_get_none():
    noise = channels.binary_flips(0.02, 0.1)
    lower, upper = prevalence([1] * 2 + [0] * 398, noise).intervals.to_numpy().T
    assert lower[1] == 0 and 0.01 < upper[1] < 0.02 and lower[0] == pytest.approx(1 - upper[1])
    with pytest.warns(tr.AccuracyWarning, match="do not fit"):
        assert prevalence([0] * 4000, noise).intervals.to_numpy().tolist() == [[0, 1], [0, 1]]


def test_sources_that_are_singular_alone():
    y, sources = np.tile([0, 0, 0, 1, 1, 2], 200), np.arange(1200) // 600
    coarse = {i: channels.deterministic([j == i for j in range(3)]) for i in (0, 1)}
    found = prevalence(y == sources, coarse, sources=sources)
    assert found.estimate.to_numpy() == pytest.approx([1 / 2, 1 / 3, 1 / 6], abs=1e-6)
    with pytest.raises(ValueError, match="rank 2"):
        prevalence(y == 0, coarse[0])


@pytest.mark.parametrize(
    ("trusted", "smoothing", "widest"), [(0, 0, 0.08), (20, 2, 0.35), (300, 0, 0.1)]
)
def test_intervals_cover(trusted, smoothing, widest):
    noise = tr.Transition([[0.7, 0.1, 0], [0.1, 0.6, 0.2], [0, 0.1, 0.7], [0.2, 0.2, 0.1]])
    rng, shares, limits = np.random.default_rng(0), [0.7, 0.28, 0.02], []
    for _ in range(120):
        known = counted(noise, trusted, rng, smoothing=smoothing) if trusted else noise
        observed = rng.choice(4, 1000, p=noise @ shares)
        limits.append(prevalence(observed, known, confidence=0.8).intervals.to_numpy().T)
    lower, upper = np.swapaxes(limits, 0, 1)
    assert ((lower <= shares) & (shares <= upper)).mean(axis=0).min() > 0.73
    assert np.mean(upper - lower) < widest


def test_sampling_error_is_kept_or_refused(tmp_path):
    few = tr.Transition.from_counts([[5, 0], [0, 6]], inputs_on="rows", smoothing=1)
    observed, path = [0, 1] * 500, tmp_path / "few.csv"
    wide = prevalence(observed, few).intervals.to_numpy()
    assert np.ptp(wide, axis=1).min() > 0.5
    few.to_csv(path)
    shared = prevalence(observed, dict.fromkeys(range(5), few), sources=np.arange(1000) // 200)
    for found in prevalence(observed, tr.read_csv(path)), shared:
        assert found.intervals.to_numpy() == pytest.approx(wide)
    with pytest.raises(ValueError, match="sampling error cannot be bounded"):
        prevalence(observed, channels.symmetric(2, 0.1) @ few)
    assert np.ptp(prevalence(observed, tr.Transition(few.to_frame())).intervals.loc[0]) < 0.1
    unseen = tr.Transition.from_counts([[5, 1], [0, 0]], inputs_on="rows", smoothing=1)
    with pytest.raises(ValueError, match="no counts for class 1"):
        prevalence(observed, unseen)


def test_a_time_limit_leaves_a_distribution():
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        rough = prevalence([0, 0, 1], FLIPS, time_limit=0)
    assert rough.estimate.sum() == pytest.approx(1)


def test_refusals():
    for observed, message in (([], "is empty"), ([0, 2], "observed has 2"), ([0, np.nan], "nan")):
        with pytest.raises(ValueError, match=message):
            prevalence(observed, FLIPS)
    with pytest.raises(ValueError, match="confidence"):
        prevalence([0], FLIPS, confidence=95)
    assert prevalence(["a"], channels.identity(["a"])).intervals.to_numpy().tolist() == [[1, 1]]
