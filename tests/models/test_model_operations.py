"""Formulas, several parameters, and the operations on models."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
from matplotlib import pyplot as plt
from scipy import stats

import transitions as tr
from transitions.models import binomial, exponential, laplace, linear_normal, normal, poisson

p, q, r, s = sympy.symbols("p q r s")
UNIT = 0, 1
SQUARE = {p: UNIT, q: UNIT}
COIN = tr.Model({"heads": p, "tails": 1 - p}, {p: UNIT})
STAGES = tr.Model([p, (1 - p) * q, (1 - p) * (1 - q)], SQUARE)
LIFETIME, LOCATION, COUNTS = exponential((1, 2)), normal(1, UNIT), poisson(3, UNIT)
NOISE = tr.Transition([[0.9, 0.3], [0.1, 0.7]], inputs=["tails", "heads"], outputs=["no", "yes"])


def coin(heads, interval=UNIT):
    return tr.Model([1 - heads, heads], {p: interval})


def test_operations_agree_with_those_on_transitions():
    thetas = [0.2, 0.7]
    T = COIN.at(thetas)
    for model, table in [
        (NOISE @ COIN, NOISE @ T),
        (COIN.joint(binomial(2)), T.joint(binomial(2).at(thetas))),
        ((NOISE @ COIN).replicate(3), (NOISE @ T).replicate(3)),
    ]:
        assert model.outcomes == table.outputs
        assert model.at(thetas).matrix == pytest.approx(table.matrix)
    product = T.tensor(binomial(2).at([0.1, 0.4]))
    assert COIN.tensor(binomial(2)).at(product.inputs).matrix == pytest.approx(product.matrix)


def test_bins_and_censoring_have_the_right_masses():
    cdf = stats.norm.cdf([-1, 0.5], 0.3)
    assert LOCATION.bin([-1, 0.5]).at([0.3]).matrix[:, 0] == pytest.approx(np.diff([0, *cdf, 1]))
    assert LOCATION.censor(-1, 0.5).at([0.3]).matrix[[0, -1], 0] == pytest.approx(
        [cdf[0], 1 - cdf[1]]
    )
    assert LOCATION.censor(-1, 0.5).bin([-1, 0.5]).at([0.3]).matrix[:, 0] == pytest.approx(
        [cdf[0], 1 - cdf[0], 0]
    )
    T, law = COUNTS.censor(1.5, 4).at([0.5]), stats.poisson(1.5)
    assert T.outputs == (1.5, 2, 3, 4)
    assert T.matrix[:, 0] == pytest.approx([law.cdf(1), law.pmf(2), law.pmf(3), law.sf(3)])
    assert COUNTS.censor(low=2).at([0.5]).matrix[:2, 0] == pytest.approx([law.cdf(2), law.pmf(3)])
    assert LOCATION.bin([20]).at([0]).matrix[1, 0] == pytest.approx(stats.norm.sf(20), abs=0)


DERIVED = [
    (COIN, NOISE @ COIN),
    (LOCATION, LOCATION.censor(low=0).bin([0, 1])),
    (LOCATION.bin([-1, 0, 1]), LOCATION.bin([0, 1])),
    (LIFETIME.censor(high=2), LIFETIME.censor(0.1, 1)),
    (LIFETIME.censor(high=2), LIFETIME.bin([0.5, 1])),
    (LIFETIME.replicate(3), LIFETIME.censor(high=1)),
    (COUNTS.replicate(2), COUNTS.censor(high=2)),
    (LOCATION.joint(COIN), NOISE @ COIN),
    (LOCATION.joint(COUNTS), COUNTS.bin([1]).joint(LOCATION.bin([0]))),
    (COIN.replicate(3), NOISE @ COIN),
    (COIN.replicate(3), (NOISE @ COIN).replicate(2)),
    (COUNTS.censor(low=1).replicate(2), COUNTS.censor(low=1).bin([2])),
]


def drawn_from(model, theta, count, rng):
    if model.outcomes is None and model._family.continuous:
        grid = model._family.grid(np.array([[theta]]), 1e-2, tr.core.Run("", None, False))
        masses = grid.masses(np.array([[theta]]))[0][:, 0]
        return grid.rebuilt(rng.choice(grid.size, count, p=masses / masses.sum()), rng)
    T = model.at([theta])
    return [T.outputs[i] for i in rng.choice(T.shape[0], count, p=T.matrix[:, 0])]


@pytest.mark.parametrize(("source", "target"), DERIVED)
def test_a_model_dominates_what_is_derived_from_it(source, target):
    d = tr.deficiency(source, target, time_limit=0)
    assert d.verify() == (0, 0) and tr.dominates(source, target, time_limit=0) is True
    theta, rng = source.parameters[1] - 0.3, np.random.default_rng(0)
    made = pickle.loads(pickle.dumps(d)).simulate(drawn_from(source, theta, 4000, rng), rng)
    if target.outcomes is None:
        assert stats.ks_2samp(made, drawn_from(target, theta, 4000, rng)).pvalue > 1e-3
    else:
        shares = [made.tolist().count(label) / 4000 for label in target.outcomes]
        assert shares == pytest.approx(target.at([theta]).matrix[:, 0], abs=0.03)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (LOCATION.bin([0, 1]), LOCATION.bin([0.5])),
        (LIFETIME.censor(high=1), LIFETIME.censor(high=2)),
        (COUNTS.censor(high=2), COUNTS.bin([2])),
        (COIN.replicate(2), COIN.replicate(3)),
        (COIN, COIN.joint(COIN)),
        (binomial(1).tensor(binomial(0)), binomial(0).tensor(binomial(1))),
        (NOISE @ COIN, COIN),
    ],
)
def test_what_is_not_derived_is_refuted(source, target):
    assert tr.dominates(source, target) is False


def test_the_garbling_of_a_transition_after_a_model_is_that_transition():
    assert tr.deficiency(COIN, NOISE @ COIN).garbling == NOISE
    counted = tr.Transition.from_counts([[9, 1], [2, 8]], inputs_on="rows")
    assert (counted @ binomial(1)).replicate(2).sampled and not (NOISE @ COIN).sampled


def test_polynomial_models_are_ordered_exactly():
    twice = COIN.joint(COIN)
    assert tr.compare({"a": twice, "b": binomial(2)}).relation("a", "b") == "equivalent"
    assert tr.dominates(binomial(1).tensor(tr.Model([q, 1 - q], {q: UNIT})), STAGES) is True


@pytest.mark.slow
def test_replicates_of_counts_with_no_end():
    family = tr.Model(lambda t: stats.poisson(t / 2), UNIT, curvature=1)
    d = tr.le_cam_distance(family.replicate(2), poisson(1, UNIT), tol=1e-3)
    assert d.lower == 0 and d.upper < 1e-3 and d.forward.simulate((1, 2), rng=0) == 3


def test_a_continuous_outcome_with_a_discrete_one():
    # Two atoms, at which the Bayes errors of equal costs give a lower bound by hand.
    d = tr.deficiency(LOCATION, LOCATION.joint(binomial(1)), tol=1e-2)
    assert d.proved and d.lower <= stats.norm.cdf(-0.5) + 0.02 and d.upper >= stats.norm.cdf(-0.5)
    assert d.simulate([0.3, 2.0], rng=0).shape == (2,)
    back = tr.deficiency(laplace(1, UNIT).joint(COIN), binomial(2), tol=1e-2)
    assert back.simulate((0.4, "heads"), rng=0) in (0, 1, 2)


def test_symbols_match_by_name():
    turned = tr.Model([p, (1 - p) * q, (1 - p) * (1 - q)], {q: UNIT, p: UNIT})
    assert tr.dominates(STAGES, turned) and tr.dominates(turned, STAGES)
    d = tr.deficiency(STAGES, turned.replicate(2), {(0.2, 0.9): 0.3, (0.6, 0.1): 0.7}, tol=1e-7)
    T = STAGES.at([(0.2, 0.9), (0.6, 0.1)])
    assert d.value == pytest.approx(tr.deficiency(T, T.replicate(2), [0.3, 0.7]).value, abs=1e-7)
    again = tr.deficiency(STAGES, STAGES.replicate(2), d.prior.swaplevel(), tol=1e-7)
    assert again.value == pytest.approx(d.value, abs=1e-7) and d.prior.index.names == ["p", "q"]


@pytest.mark.slow
def test_a_scipy_family_of_two_parameters():
    def successes(a, b):
        return stats.binom(2, a * b)

    given = tr.Model(successes, [(0.2, 1), (0.5, 1)], curvature=(8, 8))
    written = tr.Model([p * q, 1 - p * q], {p: (0.2, 1), q: (0.5, 1)})
    d, exact = (
        tr.deficiency(x, written.replicate(3), tol=0.02) for x in (given, written.replicate(2))
    )
    assert d.proved and d.lower <= exact.upper and exact.lower <= d.upper
    with pytest.raises(ValueError, match="for θ₂"):
        tr.deficiency(tr.Model(successes, [(0.2, 1), (0.5, 1)], curvature=(8, 1)), written)


def test_three_parameters():
    tosses = binomial(1).tensor(binomial(1)).tensor(binomial(1))
    d = tr.deficiency(tr.Model([1], {p: UNIT, q: UNIT, r: UNIT}), tosses)
    assert d.proved and d.lower <= 7 / 8 <= d.upper and d.error([[0, 1, 0.5]]).shape == (1,)


def test_units_of_a_rate_change_nothing():
    d = tr.deficiency(exponential((1e-6, 2e-6)).censor(high=1e6), exponential((1e-6, 2e-6)))
    assert d.lower <= 0.02475 <= d.upper


@pytest.mark.slow
def test_formulas_that_cancel_are_still_accurate():
    T = coin((1 - sympy.exp(-p)) / p, (1e-12, 1)).at([1e-12])
    assert T.matrix[0, 0] == pytest.approx(5e-13, rel=1e-6)


def test_a_model_beside_a_transition():
    thetas = [0.7, 0.1, 0.4]
    T = binomial(5).at(thetas)
    for prior in None, "uniform", {0.1: 0.5, 0.4: 0.2, 0.7: 0.3}:
        finite = tr.deficiency(binomial(3).at(thetas), T, prior).value
        assert tr.deficiency(binomial(3), T, prior, tol=1e-7).value == pytest.approx(
            finite, abs=1e-7
        )
    assert tr.dominates(binomial(6), T) is True and tr.dominates(T, binomial(6)) is False
    assert tr.dominates(binomial(6), tr.channels.binomial(5, thetas)) is True
    d = tr.deficiency(normal(2, (-np.inf, np.inf)), tr.Transition(np.eye(2), inputs=[0, 1]))
    assert d.proved and d.verify().lower <= stats.norm.cdf(-0.25) <= d.upper
    assert (
        tr.compare({"T": T, "few": binomial(2), "x": LOCATION.bin([0])}).relation("T", "few")
        == "dominates"
    )
    plt.close(tr.plot.error_curve(d).figure)


def test_the_map_of_the_error_has_the_atoms():
    d = tr.deficiency(STAGES, STAGES.replicate(2))
    ax = tr.plot.error_curve(d)
    colours, dots = ax.collections
    assert colours.get_array().max() == pytest.approx(d.value, abs=1e-3)
    assert list(map(tuple, dots.get_offsets())) == list(d.prior.index)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("p", "q") and "Prior" in d._repr_html_()
    risks = [tr.bayes_risk(x.at(d.prior.index), d.witness, d.prior) for x in (d.source, d.target)]
    assert risks[0] - risks[1] == pytest.approx(d.lower)
    plt.close(ax.figure)


@pytest.mark.parametrize(
    ("source", "target", "prior"),
    [
        (STAGES, STAGES.replicate(2), None),
        (NOISE @ COIN, binomial(2).censor(high=1), {0.25: 0.5, 1: 0.5}),
        (COIN.replicate(2), NOISE @ COIN, None),
    ],
)
def test_a_saved_result_comes_back(source, target, prior, tmp_path):
    d = tr.deficiency(source, target, prior)
    d.save(tmp_path / "first.json")
    tr.load_certificate(tmp_path / "first.json").save(tmp_path / "second.json")
    back = tr.load_certificate(tmp_path / "second.json")
    assert back.verify() == pytest.approx((d.lower, d.upper), abs=1e-9)
    assert back.source.outcomes == source.outcomes


DIP = sympy.Rational(1, 2) - sympy.exp(-(((p - 0.31371) / 1e-6) ** 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tr.Model([1], dict.fromkeys((p, q, r, s), UNIT)), "from 1 to 3"),
        (lambda: tr.Model(lambda *t: stats.norm(sum(t)), [UNIT] * 4), "from 1 to 3"),
        (lambda: STAGES.tensor(STAGES), "from 1 to 3"),
        (lambda: tr.deficiency(STAGES, COIN), "same box"),
        (lambda: STAGES.joint(tr.Model([q, 1 - q], {p: UNIT, q: (0, 0.5)})), "same box"),
        (lambda: COIN.joint(tr.Model([q, 1 - q], {q: UNIT})), "same symbols"),
        (lambda: tr.Model([p * q, 1 - p * q], {p: UNIT}), "free symbol 'q'"),
        (lambda: tr.Model([p, q], UNIT), "dict from each symbol"),
        (lambda: tr.Model([p, 1 - p], {p: (0, np.inf)}), "finite ends"),
        (lambda: tr.Model([p, "1 - p"], {p: UNIT}), "sympy expression"),
        (lambda: tr.Model([p, 1 - p], {p: UNIT}, curvature=0), "need no curvature"),
        (lambda: tr.Model(p, {p: UNIT}), "dict or list"),
        (lambda: tr.Model([p, 1 - p**2], {p: UNIT}), r"at p = 0\.5, they sum to 1\.25"),
        (lambda: coin(p, (0, 2)), "at p = 2, .* is -1"),
        (lambda: coin(DIP), r"at p = 0\.3137"),
        (lambda: tr.Model([DIP + 1 / 2, 0], {p: UNIT}), r"at p = 0\.3137"),
        (lambda: coin((p - Fraction(1, 3)) ** 2 - Fraction(1, 10**8)), r"at p = 0\.333"),
        (lambda: coin(1 / p), "at p = 0, .* is not defined"),
        (lambda: coin(Fraction(1, 2) + Fraction(1, 10**40) / (3 * p - 1)), r"p = 0\.333.* pole"),
        (lambda: coin(sympy.sqrt(p - 0.5)), "not defined"),
        (lambda: coin(sympy.zeta(p + 2) / 2), "No bound can be proved for zeta"),
        (lambda: coin(p**100_000), "degree 100,000"),
        (lambda: tr.Model([p] * 10_000, {p: UNIT}), "limit"),
        (lambda: tr.deficiency(STAGES, STAGES.replicate(10**6)), "limit"),
        (lambda: LOCATION.joint(laplace(1, UNIT)), r"two continuous .* model\.bin"),
        (lambda: LOCATION.tensor(LIFETIME), "two continuous"),
        (lambda: LIFETIME.censor(high=1).replicate(2), r"model\.bin"),
        (lambda: NOISE @ LOCATION, r"model\.bin"),
        (lambda: NOISE @ binomial(1), "not among the inputs of T"),
        (lambda: np.eye(2) @ binomial(2), "2 and 3"),
        (lambda: COIN.bin([0]), "not a number"),
        (lambda: LOCATION.bin([1, 0]), "increasing"),
        (lambda: LOCATION.censor(), "low, high or both"),
        (lambda: LOCATION.censor(1, 0), "nothing to observe"),
        (lambda: LIFETIME.censor(high=0), "nothing to observe"),
        (lambda: linear_normal([[1]]).censor(0), "vector"),
        (lambda: COIN.joint(NOISE), "must be a Model"),
        (lambda: exponential(UNIT), "end of parameters"),
        (lambda: STAGES.at([0.5]), "2 numbers"),
        (lambda: tr.deficiency(COIN, NOISE), "must be a number"),
        (lambda: tr.deficiency(COIN, poisson(1, (0, 2)).at([0, 2])), "must lie in"),
        (lambda: tr.deficiency(COIN, COUNTS).save("unused"), "cannot be saved.*Poisson"),
        (lambda: tr.deficiency(COIN, binomial(2)).simulate(["edge"]), "edge"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
