"""Constructors, labels, and what becomes of bad input."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import transitions as tr
from transitions.learning import as_sample_weight

M = np.array([[0.5, 0.125], [0.25, 0.125], [0.25, 0.75]])
FRAME = pd.DataFrame(M, pd.Index(list("xyz"), name="answer"), pd.Index(list("ab"), name="truth"))
T = tr.Transition(FRAME)


@pytest.mark.parametrize(
    "form",
    [np.ndarray.tolist, np.asfortranarray, sparse.csr_array, sparse.coo_matrix, pd.DataFrame],
)
def test_containers(form):
    for made in (tr.Transition(form(M)), tr.Transition.from_rows(form(M.T))):
        assert_array_equal(made.matrix, M)
        assert (made.shape, made.inputs, made.outputs) == ((3, 2), None, None)
        assert not made.is_exact


@pytest.mark.parametrize("ratio", [Fraction, sympy.Rational, lambda a, b: Decimal(a) / b])
def test_rationals_are_kept(ratio):
    entries = [[ratio(1, 10), 1], [ratio(9, 10), 0]]
    assert tr.Transition(entries).fractions.tolist() == [[Fraction(1, 10), 1], [Fraction(9, 10), 0]]


def test_sympy_matrices_and_vectors():
    third = sympy.Rational(1, 3)
    S = tr.Transition(sympy.Matrix([[third, 1], [2 * third, 0]]))
    assert S.fractions[1, 0] == Fraction(2, 3)
    assert_allclose(S @ sympy.Matrix([third, 2 * third]), [7 / 9, 2 / 9])


def test_frames_keep_labels_and_names():
    pd.testing.assert_frame_equal(T.to_frame(), FRAME)
    assert "truth → answer" in repr(T)
    assert tr.Transition.from_rows(FRAME.T) == T


@pytest.mark.parametrize("source", [FRAME, T])
def test_own_labels_in_another_order_reorder(source):
    assert_array_equal(tr.Transition(source, inputs=["b", "a"]).matrix, M[:, ::-1])


def test_new_labels_rename_a_transition():
    renamed = tr.Transition(T, inputs=["q", "p"])
    assert (renamed.inputs, renamed.outputs) == (("q", "p"), T.outputs)
    assert_array_equal(renamed.matrix, M)


def test_rounding_is_accepted_and_removed():
    single = np.random.default_rng(0).dirichlet(np.ones(50), size=3).T.astype(np.float32)
    mixed = pd.DataFrame(single).astype({0: float})
    for matrix in (single, mixed, M * (1 + 1e-10), [[-1e-13, 0.5], [1 + 1e-13, 0.5]]):
        made = tr.Transition(matrix).matrix
        assert made.min() >= 0
        assert_allclose(made.sum(axis=0), 1, atol=1e-15, rtol=0)
        assert_allclose(made, matrix, atol=1e-6)


def spoilt(value):
    matrix = M.astype(object)
    matrix[2, 1] = value
    return matrix.tolist()


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (M.T, "from_rows"),
        (M * 100, "from_counts"),
        ([[3, 1], [1, 5]], "from_counts"),
        (M * (1 + 1e-6), "column 0 sums to 1.000001"),
        ([[Fraction(1, 10**30)], [1]], "must each sum to 1"),
        *[
            (spoilt(value), "row 2, column 1")
            for value in (-0.1, np.nan, np.inf, 0.75 + 1j, None, "0.75")
        ],
        (spoilt(sympy.Symbol("p")), "column 1 sums to p"),
        (FRAME.replace(0.75, np.nan), "row 'z', column 'b'"),
        (np.ma.masked_greater(M, 0.6), "masked"),
        (np.zeros((0, 2)), "empty"),
        ([0.5, 0.5], "two-dimensional"),
        (sparse.coo_array(np.array([0.5, 0.5])), "two-dimensional"),
        (None, "two-dimensional"),
        ([[0.5, 1], [0.5]], "different lengths"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises(ValueError, match=message):
        tr.Transition(matrix)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"], "1 labels, but 2"),
        (["a", "a"], "repeats 'a'"),
        ("ab", "list of labels"),
        ({"a", "b"}, "in order"),
        (["a", np.nan], "missing label"),
        (["a", None], "missing label"),
        ([("a", []), "b"], "numbers, strings or tuples"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=f"inputs .*{message}"):
        tr.Transition(M, inputs=labels)


def test_counts():
    counts = [[3, 1, 0], [1, 1, 3]]
    made = tr.Transition.from_counts(counts, inputs_on="rows", smoothing=1, inputs=["a", "b"])
    assert (made.fractions * [7, 8]).T.tolist() == [[4, 2, 1], [2, 2, 4]]
    assert_allclose(made.matrix, made.fractions.astype(float))
    assert made.counts.T.tolist() == counts
    assert made.restrict(["b"]).counts.T.tolist() == counts[1:]
    assert not tr.Transition.from_counts(counts, inputs_on="rows", smoothing=0.5).is_exact
    assert_allclose(tr.Transition.from_counts(M * 1e308, inputs_on="columns").matrix, M)


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ([[1, 2], [0, 0]], {"inputs": ["a", "b"]}, "input 'b'.*smoothing"),
        ([[1, 2], [-1, 3]], {}, "-1 in row 1, column 0"),
        ([[1, 2]], {"smoothing": -1}, "smoothing must be"),
        ([[1, 2]], {"inputs_on": None}, "inputs_on must be"),
    ],
)
def test_bad_counts(counts, options, message):
    with pytest.raises(ValueError, match=message):
        tr.Transition.from_counts(counts, **{"inputs_on": "rows", **options})


@pytest.mark.parametrize("classes", [[0, 1, 2], ["a", "b", "c"], [(0, 1), (1, 0), (1, 1)]])
def test_samples_agree_with_crosstab(classes):
    rng = np.random.default_rng(0)
    i, y = rng.integers(3, size=200), rng.choice(list("pq"), size=200)
    made = tr.Transition.from_samples([classes[j] for j in i], y)
    assert (made.inputs, made.outputs) == (tuple(classes), ("p", "q"))
    assert_array_equal(made.counts, pd.crosstab(y, i))


def test_samples_with_listed_labels():
    made = tr.Transition.from_samples([1, 1, 0], ["a", 2, 2], inputs=[1, 0], outputs=[2, "a", "b"])
    assert made.counts.tolist() == [[1, 1], [1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([0], {}, "pair up"),
        ([], {}, "x is empty"),
        ([0, None], {}, r"x\[1\] is missing"),
        ([[0], [1]], {}, "x must hold labels"),
        ([0, 5], {"inputs": [0, 1]}, "x has 5, not among"),
        ([0, 0], {"inputs": [0, 1]}, "no counts for input 1"),
    ],
)
def test_bad_samples(x, options, message):
    with pytest.raises(ValueError, match=message):
        tr.Transition.from_samples(x, ["a", "b"], **options)


@pytest.mark.parametrize(
    ("inputs", "prior"),
    [
        (["a", "b"], [0.25, 0.75]),
        (["a", "b"], {"b": 0.75, "a": 0.25}),
        (["a", "b"], pd.Series([0.75, 0.25], ["b", "a"])),
        (["a", "b"], np.float32([0.25, 0.75])),
        ([1, 0], {0: 0.75, 1: 0.25}),
        (None, {1: Fraction(3, 4), 0: Fraction(1, 4)}),
        ([(0, 1), (1, 0)], {(1, 0): 0.75, (0, 1): 0.25}),
    ],
)
def test_priors_match_by_label(inputs, prior):
    assert_allclose(tr.Transition(M, inputs=inputs) @ prior, M @ [0.25, 0.75])


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ([0.5, 0.6], "sums to 1.1"),
        ([1.5, -0.5], "negative"),
        ([np.nan, 1], "finite"),
        ([0.2, 0.3, 0.5], "2 and 3"),
        ({"a": 0.5, "c": 0.5}, "'b' and only the entries of prior have 'c'"),
        ("flat", '"uniform"'),
        ([[0.5], [0.2, 0.3]], '"uniform"'),
        (None, '"uniform"'),
        ({}, '"uniform"'),
    ],
)
def test_bad_priors(prior, message):
    with pytest.raises(ValueError, match=message):
        T.posterior(prior)


@pytest.mark.parametrize("bare", [np.array, pd.DataFrame, sparse.csr_array, np.float32])
def test_a_bare_array_that_reads_both_ways_is_refused(bare):
    cycle = np.array([[0.7, 0.1, 0.2], [0.2, 0.7, 0.1], [0.1, 0.2, 0.7]])
    assert tr.mutual_information(tr.Transition(bare(cycle))) > 0
    assert tr.mutual_information(bare((cycle + cycle.T) / 2)) > 0
    for call in (tr.mutual_information, tr.reconstruction, lambda M: tr.dominates(M, np.eye(3))):
        with pytest.raises(ValueError, match=r"two ways.*from_rows"):
            call(bare(cycle))


WIDE = tr.Transition(np.full((20_000, 2), 1 / 20_000))


@pytest.mark.parametrize(
    "build",
    [
        lambda: tr.channels.symmetric(10, 0.1).replicate(1000),
        lambda: WIDE.replicate(10**12),
        lambda: WIDE.joint(WIDE),
        lambda: WIDE.tensor(WIDE),
        lambda: WIDE @ WIDE.posterior(),
        lambda: tr.Transition(sparse.eye_array(10**5)),
        lambda: tr.Transition.from_samples(range(20_000), range(20_000)),
        lambda: tr.channels.identity(10**6),
        lambda: tr.channels.partial_labels(40, 0.1),
        lambda: tr.channels.binomial(10**9, [0.5]),
        lambda: tr.channels.identity(2300).fractions,
    ],
)
def test_huge_problems_are_refused_with_size_and_limit(build):
    with pytest.raises(tr.TooLargeError, match=r"needs .*\d entries, and the limit is \d"):
        build()


def test_sample_weights():
    assert as_sample_weight(None, 2).tolist() == [1, 1]
    for weights, message in ([1], "shape"), ([1, -1], r"\[1\] is -1"), ([0, 0], "all zero"):
        with pytest.raises(ValueError, match=message):
            as_sample_weight(weights, 2)


@pytest.mark.parametrize("rng", ["a", -1, 0.5])
def test_a_bad_seed_is_named(rng):
    with pytest.raises(ValueError, match="rng must be"):
        tr.channels.symmetric(2, 0.1).sample([0], rng=rng)


def test_a_range_index_against_shuffled_numbers_is_not_matched_in_silence():
    E = tr.Transition([[0.2, 0.9], [0.8, 0.1]], inputs=[1, 0])
    for inputs in ([1, 0], [1, 2], ["1", "0"], [1.0, 5.0]):
        with pytest.raises(ValueError, match="default index"):
            tr.Transition(E.matrix, inputs=inputs) @ pd.Series([0.1, 0.9])
    for inputs in ([0, 1], [-1, 1], ["b", "a"]):
        renamed = tr.Transition(pd.DataFrame(E.matrix), inputs=inputs)
        assert_allclose(renamed @ pd.Series([0.1, 0.9]), [0.83, 0.17])
    assert tr.Transition(pd.DataFrame(E.matrix), inputs=[1, 2]).inputs == (1, 2)
    assert_allclose(E @ pd.Series([0.1, 0.9], pd.Index(np.arange(2))), [0.27, 0.73])


@pytest.mark.parametrize("places", [2, 3, 15])
def test_scores_are_not_counted_as_outcomes(places):
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(2, size=1000), rng.random(1000).round(places)
    for y in (scores, scores.astype(np.float32), scores.tolist()):
        with pytest.raises(ValueError, match="from_predictions"):
            tr.Transition.from_samples(truth, y)
    with pytest.raises(ValueError, match="list them in inputs"):
        tr.Transition.from_samples(scores, truth)
    assert tr.Transition.from_samples(truth, scores, outputs=np.unique(scores)).counts.sum() == 1000
    assert tr.Transition.from_samples(truth, (scores * 10).round() / 2).shape == (11, 2)


def test_a_files_index_is_not_taken_for_counts():
    frame = pd.DataFrame({"Unnamed: 0": [0, 1], "0": [9, 2], "1": [1, 8]})
    with pytest.raises(ValueError, match="index_col=0"):
        tr.Transition.from_counts(frame, inputs_on="rows")


def test_rationals_with_too_many_digits_are_refused_or_left_to_floats():
    long = tr.channels.binomial(20_000, [Fraction(1, 4), Fraction(3, 4)])
    with pytest.raises(tr.TooLargeError, match="floating point"):
        _ = long.fractions
    assert long == tr.Transition(long)
