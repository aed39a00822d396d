"""Likelihoods, posteriors and prevalence."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import transitions as tr
from transitions import channels, labels

T = tr.Transition([[0.7, 0.1], [0.2, 0.6], [0.1, 0.3]], inputs=["b", "a"], outputs=list("xyz"))
FLIPS = channels.binary_flips(0.1, 0.3)


def test_likelihoods_are_rows_matched_by_label():
    by_source = {"crowd": T, "lab": channels.identity(["a", "b"])}
    rows = labels.likelihoods(["z", "a", "x"], by_source, sources=["crowd", "lab", "crowd"])
    assert rows == pytest.approx(np.array([[0.1, 0.3], [0, 1], [0.7, 0.1]]))
    with pytest.raises(ValueError, match="y has -1, which the corruption gives probability 0"):
        labels.likelihoods([0, -1], channels.erasure(2, 0))


def test_the_posterior_is_bayes_rule():
    p = pd.DataFrame({"a": 0.8, "b": 0.2}, [7, 7, 7])
    expected = T.posterior({"a": 0.8, "b": 0.2}).matrix.T
    assert labels.posterior(list("xyz"), p, T) == pytest.approx(expected)
    twice = T.joint(T).posterior({"a": 0.8, "b": 0.2}).to_frame()[("x", "z")].to_numpy()
    pooled = labels.posterior(list("xyz"), p, T, groups=["q", "p", "q"])
    assert pooled == pytest.approx(np.array([twice, expected[1], twice]))
    with pytest.warns(tr.OrientationWarning, match="predict_proba sorts"):
        assert labels.posterior(list("xyz"), p.to_numpy()[:, ::-1], T) == pytest.approx(expected)
    swapped = pd.DataFrame([[0.2, 0.8]], columns=[1, 0])
    assert labels.posterior([0], swapped, FLIPS) == pytest.approx(
        labels.posterior([0], [[0.8, 0.2]], FLIPS)
    )


def test_posteriors_at_the_extremes():
    assert labels.posterior([0], [[0, 1]], channels.erasure(2, 0.5)).tolist() == [[1, 0]]
    many = labels.posterior([1] * 9000, [[0.5, 0.5]] * 9000, FLIPS, groups=[0] * 9000)
    assert many[0].tolist() == [0, 1]
    with pytest.raises(ValueError, match="group 'i' rule out every class"):
        labels.posterior([0, 1], np.eye(2), channels.identity(2), groups=["i", "i"])


def test_prevalence_has_clopper_and_pearsons_interval():
    for ones in (0, 9, 20, 40):
        found = labels.prevalence([1] * ones + [0] * (40 - ones), FLIPS, confidence=0.9)
        seen = [ones / 40, *stats.binomtest(ones, 40).proportion_ci(0.9)]
        expected = np.clip((np.array(seen) - 0.1) / 0.6, 0, 1)
        assert [found.estimate[1], *found.intervals.loc[1]] == pytest.approx(expected, abs=1e-8)
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)


@pytest.mark.parametrize("seed", range(5))
def test_prevalence_maximises_the_likelihood(random_corruption, seed):
    noise, rng = random_corruption(seed, 4), np.random.default_rng(seed)
    observed = noise.sample(rng.choice(4, 60, p=[0.7, 0.25, 0.05, 0]), rng=rng)
    rows, p = noise.matrix[observed], np.full(4, 0.25)
    for _ in range(3000):
        p = p * (rows / (rows @ p)[:, None]).mean(axis=0)
    assert labels.prevalence(observed, noise).estimate.to_numpy() == pytest.approx(p, abs=1e-4)


def test_prevalence_from_sources_that_are_singular_alone():
    y, sources = np.tile([0, 0, 0, 1, 1, 2], 200), np.arange(1200) // 600
    coarse = {i: channels.deterministic([j == i for j in range(3)]) for i in (0, 1)}
    found = labels.prevalence(y == sources, coarse, sources=sources)
    assert found.estimate.to_numpy() == pytest.approx([1 / 2, 1 / 3, 1 / 6], abs=1e-6)
    with pytest.raises(ValueError, match="rank 2"):
        labels.prevalence(y == 0, coarse[0])


@pytest.mark.parametrize("trusted", [0, 60])
def test_prevalence_intervals_cover(random_corruption, trusted):
    noise, rng, shares = random_corruption(0), np.random.default_rng(0), [0.7, 0.28, 0.02]
    covered, widths = [], []
    for _ in range(200):
        counts = rng.multinomial(trusted, noise.matrix.T)
        known = tr.Transition.from_counts(counts, inputs_on="rows") if trusted else noise
        observed = rng.choice(5, 1000, p=noise @ shares)
        lower, upper = labels.prevalence(observed, known, confidence=0.8).intervals.to_numpy().T
        covered.append((lower <= shares) & (shares <= upper))
        widths.append(upper - lower)
    assert np.mean(covered, axis=0).min() > 0.74 and np.mean(covered) < 0.95
    assert np.mean(widths) < (0.25 if trusted else 0.08)


def test_prevalence_refusals():
    for observed, message in (([], "is empty"), ([0, 2], "observed has 2"), ([0, np.nan], "nan")):
        with pytest.raises(ValueError, match=message):
            labels.prevalence(observed, FLIPS)
    with pytest.raises(ValueError, match="confidence"):
        labels.prevalence([0], FLIPS, confidence=95)
    assert labels.prevalence(["a"], channels.identity(["a"])).intervals.to_numpy().tolist() == [
        [1, 1]
    ]
    silent = labels.prevalence([-1] * 5, channels.erasure(2, 0.9)).intervals
    assert silent.to_numpy().tolist() == [[0, 1], [0, 1]]


@pytest.mark.peer
def test_corrected_functions_keep_torch_gradients(random_corruption):
    torch = pytest.importorskip("torch")
    noise, y = random_corruption(0), np.array([4, 0, 2, 2])
    start = np.random.default_rng(0).normal(size=(4, 3))
    targets = labels.corrected_targets(y, noise)
    expected = special.softmax(start, axis=1) - targets
    options = {"method": "least_variance", "convex": True}

    def entropy(label, scores):
        return torch.nn.functional.cross_entropy(scores, torch.as_tensor(label), reduction="none")

    loss = tr.corrected_loss(entropy, noise, **options)
    for form in (torch.tensor, np.array):
        scores = torch.tensor(start, dtype=torch.float32, requires_grad=True)
        values = loss(form(y), scores)
        (values.sum() + loss(form(4), scores[0])).backward()
        assert values.dtype == torch.float32
        assert scores.grad.numpy() == pytest.approx(expected * [[2], [1], [1], [1]], abs=1e-5)


@pytest.mark.peer
@pytest.mark.slow
def test_the_manuals_torch_recipe():
    torch = pytest.importorskip("torch")
    from sklearn.datasets import load_digits

    page = (Path(__file__).parents[2] / "docs/labels.md").read_text(encoding="utf-8")
    X, y = load_digits(return_X_y=True)
    noise, train = channels.pair_flips(10, 0.4), np.arange(len(y)) % 10 < 7
    torch.manual_seed(0)
    names = {"tr": tr, "X": X[train] / 16, "noisy": noise.sample(y[train], rng=0), "noise": noise}
    exec(re.search(r"```python\n(import torch.*?)```", page, re.DOTALL)[1], names)
    predicted = names["network"](torch.tensor(X[~train] / 16).float()).argmax(dim=1).numpy()
    assert names["loss"].item() > 0 and np.mean(predicted == y[~train]) > 0.94
