"""Each operation against its definition, in floats and in rationals."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import transitions as tr
from transitions.core import Axis, trusted


def random(n, k, seed=0, **labels):
    counts = np.random.default_rng(seed).integers(1, 20, (n, k))
    return tr.Transition.from_counts(counts, inputs_on="columns", **labels)


def assert_entries(T, expected):
    assert T.fractions.tolist() == [list(row) for row in expected]
    assert all(type(entry) is Fraction for entry in T.fractions.flat)
    assert_allclose(T.matrix, np.array(expected, dtype=float), rtol=1e-12)


A = random(3, 2, 1, inputs=["a", "b"], outputs=["x", "y", "z"])
B = random(4, 2, 2, inputs=["b", "a"])


def test_composition_is_the_matrix_product():
    S = random(4, 3)
    assert_entries(S @ A, S.fractions @ A.fractions)
    assert (S @ A).inputs == A.inputs
    for product in (S.matrix @ A, S.matrix.tolist() @ A, S @ A.to_frame()):
        assert_allclose(product.matrix, S.matrix @ A.matrix)
        assert not product.is_exact


def test_composition_matches_labels_and_allows_unused_inputs():
    S = random(2, 4, inputs=["z", "w", "x", "y"])
    assert_entries(S @ A, S.fractions[:, [2, 3, 0]] @ A.fractions)


def test_bad_compositions():
    with pytest.raises(ValueError, match="'z', not among the inputs of S"):
        random(2, 3, inputs=["x", "y", "w"]) @ A
    with pytest.raises(ValueError, match="there are 2 and 3"):
        random(2, 2) @ A
    with pytest.raises(ValueError, match=r"T\.matrix"):
        np.ones(3) @ A


def test_joint_observes_one_parameter():
    joint = A.joint(B)
    assert joint.outputs == tuple(itertools.product("xyz", range(4)))
    assert_entries(joint, [a * b[::-1] for a in A.fractions for b in B.fractions])
    with pytest.raises(ValueError, match=r"'b' and only the inputs of other have 'c'"):
        A.joint(random(2, 2, inputs=["a", "c"]))


def test_tensor_observes_a_pair_of_parameters():
    tensor = A.tensor(B)
    assert tensor.inputs == (("a", "b"), ("a", "a"), ("b", "b"), ("b", "a"))
    rows = itertools.product(A.fractions, B.fractions)
    assert_entries(tensor, [[p * q for p in a for q in b] for a, b in rows])


@pytest.mark.parametrize("n", [0, 1, 4])
def test_replication_adds_up_sequences(n):
    T = tr.Transition.from_counts([[1, 0], [2, 3], [4, 1]], inputs_on="columns")
    expected = {}
    for sequence in itertools.product(range(3), repeat=n):
        counts = tuple(sequence.count(x) for x in range(3))
        chance = math.prod((T.fractions[x] for x in sequence), start=np.ones(2, dtype=object))
        expected[counts] = expected.get(counts, 0) + chance
    replicated = T.replicate(n)
    assert len(replicated.outputs) == len(expected)
    assert_entries(replicated, [expected[counts] for counts in replicated.outputs])


def test_long_replications():
    T = tr.Transition([[0.3, 1], [0.7, 0]]).replicate(5000)
    expected = stats.binom.pmf(np.arange(5001)[:, None], 5000, [0.7, 0])
    assert_allclose(T.matrix, expected, rtol=1e-9, atol=1e-290)
    assert tr.channels.uninformative(2).replicate(10**10).matrix.tolist() == [[1, 1]]
    with pytest.raises(ValueError, match="n must be a whole number"):
        A.replicate(1.5)


def test_posterior_is_bayes_rule():
    prior = [Fraction(1, 3), Fraction(2, 3)]
    posterior = A.posterior(prior)
    assert (posterior.inputs, posterior.outputs) == (A.outputs, A.inputs)
    assert_entries(posterior, np.transpose([x * prior / (x @ prior) for x in A.fractions]))
    assert not A.posterior([0.5, 0.5]).is_exact


def test_an_impossible_outcome_leaves_the_prior():
    half = Fraction(1, 2)
    assert_entries(
        tr.channels.identity(3).posterior([half, half, 0]), [[1, 0, half], [0, 1, half], [0, 0, 0]]
    )


def test_restriction():
    assert_entries(B.restrict(["a", "b"]), B.fractions[:, ::-1])
    assert_entries(random(2, 3).restrict([2]), random(2, 3).fractions[:, 2:])
    for inputs, message in (["c"], "'c', not among"), (["a", "a"], "twice"), ([], "at least one"):
        with pytest.raises(ValueError, match=message):
            A.restrict(inputs)


def test_mixtures():
    other = random(3, 2, 3, inputs=["b", "a"], outputs=["z", "y", "x"])
    w = [Fraction(1, 5), Fraction(4, 5)]
    assert_entries(
        tr.mixture([A, other], w), w[0] * A.fractions + w[1] * other.fractions[::-1, ::-1]
    )
    seen = tr.mixture([A, B], w, revealed=True)
    assert seen.outputs[2:4] == ((0, "z"), (1, 0))
    assert_entries(seen, [*(w[0] * A.fractions), *(w[1] * B.fractions[:, ::-1])])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([],), "empty"), ((A,), "a list"), (([A, B],), "outputs"), (([A, A], [1, 1]), "sum to 1")],
)
def test_bad_mixtures(arguments, message):
    with pytest.raises(ValueError, match=message):
        tr.mixture(*arguments)


@pytest.mark.parametrize("exact", [False, True])
def test_reduction_finds_the_counts_of_a_sequence(exact):
    T = A if exact else tr.Transition(A.matrix)
    sequences = T.joint(T).joint(T)
    reduced = sequences.reduce()
    assert reduced.is_exact == exact
    assert_allclose(sorted(reduced.matrix.tolist()), sorted(T.replicate(3).matrix.tolist()))
    assert_allclose((sequences.sufficient_statistic() @ sequences).matrix, reduced.matrix)


def test_reduction_drops_impossible_outcomes_and_keeps_rare_ones():
    rows = [[0, 0], [0.5, 1e-20], [0.5, 1e-200], [0, 1]]
    assert tr.Transition(rows, outputs=list("abcd")).reduce().outputs == ("b", "c", "d")
    tiny, half = Fraction(1, 10**30), Fraction(1, 2)
    assert tr.Transition([[half, half + tiny], [half, half - tiny]]).reduce().shape == (2, 2)


def test_reduction_does_not_merge_a_long_chain_of_neighbours():
    ramp = np.linspace(0.9, 1.1, 400_000)
    T = tr.Transition((np.column_stack([ramp, ramp[::-1]]) / len(ramp)).astype(np.float32))
    assert tr.bayes_risk(T.reduce(), tr.Loss.zero_one(2)) == pytest.approx(0.475, abs=1e-5)


def test_sampling_follows_the_columns():
    x = np.repeat(["b", "a"], 20_000)
    y = A.sample(x, rng=0)
    assert_allclose(tr.Transition.from_samples(x, y).matrix, A.matrix, atol=0.012)
    assert_array_equal(y, A.sample(x, rng=np.random.default_rng(0)))


def test_sampling_keeps_the_type_of_labels():
    T = tr.Transition(np.eye(3), inputs=["a", (0, 1), 5], outputs=[7, "seven", (7, 7)])
    assert [T.sample("a"), T.sample((0, 1)), T.sample(5)] == [7, "seven", (7, 7)]
    assert T.sample([5, "a"]).tolist() == [(7, 7), 7]
    assert len(T.sample([])) == 0
    with pytest.raises(ValueError, match=r"x has -1.*0\.\.2"):
        tr.channels.identity(3).sample([0, -1])


def test_a_factored_transition_works_without_its_dense_matrix():
    n = 20_000
    shift = trusted(sparse.eye_array(n, format="csr")[::-1], Axis(n), Axis(n))
    T = tr.Transition(np.random.default_rng(0).dirichlet(np.ones(n), size=2).T)
    assert_allclose((shift @ T).matrix, T.matrix[::-1])
    assert shift.sample([0, 1]).tolist() == [n - 1, n - 2]
    assert "factors" in repr(shift)
    with pytest.raises(tr.TooLargeError):
        _ = shift.matrix
