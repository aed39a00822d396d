"""What deficiency takes, refuses and returns."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import transitions as tr

E = np.array([[0.7, 0.2, 0.1], [0.3, 0.8, 0.9]])
F = np.array([[0.5, 0.0, 0.1], [0.4, 0.3, 0.0], [0.1, 0.1, 0.8], [0.0, 0.6, 0.1]])
NAMES = ["a", "b", "c"]


@pytest.mark.parametrize("form", [np.ndarray.tolist, sparse.csr_array, pd.DataFrame, tr.Transition])
def test_every_form_of_matrix(form, plain_program):
    assert tr.deficiency(form(E), form(F)).value == pytest.approx(plain_program(E, F))


def test_parameters_and_priors_match_by_label(plain_program):
    source = pd.DataFrame(E, ["x", "y"], NAMES)
    target = pd.DataFrame(F, list("pqrs"), NAMES)[["c", "a", "b"]]
    d = tr.deficiency(source, target, {"b": 0.3, "c": 0.1, "a": 0.6})
    assert d.value == pytest.approx(plain_program(E, F, np.array([0.6, 0.3, 0.1])))
    assert (d.garbling.inputs, d.garbling.outputs) == (("x", "y"), tuple("pqrs"))
    risks = [tr.bayes_risk(x, d.witness, d.prior) for x in (d.source, d.target)]
    assert risks[0] - risks[1] == pytest.approx(d.value)


def test_empty_and_repeated_outcomes_change_nothing(plain_program):
    padded = [np.vstack([X[:1] / 2, X[:1] / 2, np.zeros(3), X[1:]]) for X in (E, F)]
    for method in ("highs", "interior_point"):
        value = tr.deficiency(*padded, method=method).value
        assert value == pytest.approx(plain_program(E, F), abs=1e-8)


def test_cvxpy_takes_another_solver(plain_program):
    d = tr.deficiency(E, F, method="cvxpy", solver="clarabel", tol=1e-6)
    assert d.value == pytest.approx(plain_program(E, F), abs=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": E.T}, "source.*from_rows"),
        ({"target": 100 * F}, "target.*from_counts"),
        ({"target": F * [1, np.nan, 1]}, "target has nan in row 0, column 1"),
        ({"target": F[:, :2]}, "3.*2|2.*3"),
        ({"target": pd.DataFrame(F, columns=["a", "b", "d"])}, "'d'"),
        ({"prior": [0.5, 0.4, 0.3]}, "prior"),
        ({"prior": [0.5, 0.5]}, "prior"),
        ({"prior": "flat"}, "uniform"),
        ({"method": "fast"}, "interior_point"),
        ({"method": "closed_form"}, "2 parameters"),
        ({"method": "highs", "exact": True}, "method"),
        ({"method": "cvxpy", "solver": "mine"}, "HIGHS"),
        ({"solver": "HIGHS"}, "cvxpy"),
        ({"tol": 0}, "tol"),
        ({"tol": np.nan}, "tol"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"source": pd.DataFrame(E, columns=NAMES), "target": F} | change
    with pytest.raises(ValueError, match=message):
        tr.deficiency(**arguments)


def test_arguments_are_left_alone():
    source, prior = E + 1e-13, np.array([0.2, 0.3, 0.5])
    copies = source.copy(), prior.copy()
    tr.deficiency(source, F, prior)
    for array, copy in zip((source, prior), copies, strict=True):
        assert array.flags.writeable and np.array_equal(array, copy)


def test_verify_catches_a_forged_result():
    d = tr.deficiency(E, F)
    assert pickle.loads(pickle.dumps(d)).verify() == d.verify()
    for forgery in (
        {"lower": d.lower + 1e-6},
        {"upper": d.upper - 1e-6},
        {"garbling": tr.Transition(np.full((4, 2), 0.25))},
        {"witness": tr.Loss(3 * d.witness.matrix)},
        {"prior": 2 * d.prior},
    ):
        with pytest.raises(ValueError, match=r"certificate|witness|prior"):
            dataclasses.replace(d, **forgery).verify()


def test_rounding_is_not_shown_as_a_value():
    d = tr.deficiency(F, np.array([[0.3, 0.1, 0.9, 0.6], [0.7, 0.9, 0.1, 0.4]]) @ F)
    assert d.value == 0 and repr(d).endswith("simulates the target to within this error")
    assert repr(dataclasses.replace(d, upper=3e-12)).startswith("Deficiency ≤ 3e-12")
    assert "≤ 0.84" in repr(dataclasses.replace(d, upper=5 / 6))
    assert "between 0.666666 and 0.833334" in repr(dataclasses.replace(d, lower=2 / 3, upper=5 / 6))


def test_labels_stay_text_in_html():
    source = tr.Transition(E, inputs=["<b>x</b>", "b", "c"])
    for result in (tr.deficiency(source, F), tr.compare({"<b>x</b>": source, "y": F})):
        assert "<b>x" not in result._repr_html_() and "&lt;b&gt;x" in result._repr_html_()
