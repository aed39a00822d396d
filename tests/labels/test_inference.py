"""Likelihoods and posteriors."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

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
    swapped = pd.DataFrame([[0.2, 0.8]], columns=[1, 0])
    assert labels.posterior([0], swapped, FLIPS) == pytest.approx(
        labels.posterior([0], [[0.8, 0.2]], FLIPS)
    )


def test_an_array_from_predict_proba_is_refused_unless_the_classes_are_sorted():
    spam = channels.symmetric(["spam", "ham"], 0.2)
    with pytest.raises(ValueError, match=r"columns=model.classes_"):
        labels.posterior(["ham"], [[0.99, 0.01]], spam)
    named = pd.DataFrame([[0.99, 0.01]], columns=["ham", "spam"])
    assert labels.posterior(["ham"], named, spam)[0, 1] == pytest.approx(0.792 / 0.794)
    in_order = channels.symmetric(["ham", "spam"], 0.2)
    assert labels.posterior(["ham"], [[0.99, 0.01]], in_order)[0, 0] == pytest.approx(0.792 / 0.794)


def test_posteriors_at_the_extremes():
    assert labels.posterior([0], [[0, 1]], channels.erasure(2, 0.5)).tolist() == [[1, 0]]
    many = labels.posterior([1] * 9000, [[0.5, 0.5]] * 9000, FLIPS, groups=[0] * 9000)
    assert many[0].tolist() == [0, 1]
    with pytest.raises(ValueError, match="group 'i' rule out every class"):
        labels.posterior([0, 1], np.eye(2), channels.identity(2), groups=["i", "i"])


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
