"""The same predictions, held in other forms, give the same tables or a refusal."""

import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import transitions as tr
from transitions.cli import main
from transitions.core import OrientationWarning

RNG = np.random.default_rng(0)
TWO, THREE = RNG.integers(2, size=300), RNG.integers(3, size=300)
SCORE = expit(RNG.normal(2 * TWO - 1))
P = softmax(RNG.normal(size=(300, 3)) + 2 * np.eye(3)[THREE], axis=1)
NAMES = np.array(["dog", "cat", "owl"])


def table(truth, answers):
    return tr.from_predictions(truth, {"a": answers})["a"]


def accuracy(models):
    [value] = tr.compare(models, confidence=None).ranking["accuracy"]
    return value


def read(**columns):
    return tr.read_predictions(io.StringIO(pd.DataFrame(columns).to_csv(index=False)), truth="y")


@pytest.mark.parametrize("form", [str, Decimal])
def test_scores_as_text_or_decimals_are_scores(form):
    assert np.array_equal(table(TWO, list(map(form, SCORE))).matrix, table(TWO, SCORE).matrix)


def test_probabilities_in_tuples_are_probabilities():
    assert np.array_equal(table(THREE, list(map(tuple, P))).matrix, table(THREE, P).matrix)


@pytest.mark.parametrize("noise", [RNG.integers(10**6, size=300), [f"x{i}" for i in range(300)]])
def test_answers_that_never_repeat_are_not_a_perfect_model(noise):
    with pytest.raises(ValueError, match="occur once"):
        table(THREE, noise)


def test_a_dict_is_not_read_by_its_keys():
    with pytest.raises(ValueError, match="is a dict"):
        table(TWO, dict(enumerate(SCORE)))


def test_two_models_indexed_in_different_orders_are_refused():
    with pytest.raises(ValueError, match="'b' has the index of 'a' in another order"):
        tr.from_predictions(TWO, {"a": pd.Series(SCORE), "b": pd.Series(SCORE)[::-1]})


@pytest.mark.parametrize("truth", [THREE, THREE + 1, np.sort(NAMES)[THREE]])
def test_numbered_columns_keep_their_classes_when_reversed(truth):
    reversed_columns = table(truth, pd.DataFrame(P).iloc[:, ::-1])
    assert accuracy({"a": reversed_columns}) == np.mean(P.argmax(axis=1) == THREE)


def test_columns_named_by_some_classes_are_not_taken_by_position():
    with pytest.raises(ValueError, match="'bird'"):
        table(NAMES[THREE], pd.DataFrame(P, columns=["dog", "cat", "bird"]))


def test_unnamed_columns_in_another_order_are_pointed_out():
    with pytest.warns(OrientationWarning, match="another order"):
        table(NAMES[THREE], P)


def test_a_model_may_know_a_class_that_no_item_has():
    truth, shares = THREE[THREE < 2], P[THREE < 2]
    named = pd.DataFrame(shares, columns=[f"net_{x}" for x in NAMES])
    right = np.mean(shares.argmax(axis=1) == truth)
    assert accuracy({"a": table(truth, shares)}) == right
    assert accuracy({"a": table(NAMES[truth], named)}) == right
    assert accuracy(read(y=NAMES[truth], **named)) == right


def test_what_is_worked_out_from_a_score_is_no_model():
    derived = {
        "confidence": np.maximum(SCORE, 1 - SCORE),
        "correct": (SCORE > 0.5) == TWO,
        "error": abs(SCORE - TWO),
    }
    with pytest.warns(OrientationWarning, match="left out"):
        assert list(read(y=TWO, net=SCORE, **derived)) == ["net"]


def test_without_intervals_the_json_guarantees_nothing(tmp_path, capsys):
    pd.DataFrame({"y": TWO, "net": SCORE}).to_csv(file := tmp_path / "scores.csv", index=False)
    assert main(["compare", str(file), "--truth", "y", "--interval", "none", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["guaranteed"], report["interval"]) == (False, None)
