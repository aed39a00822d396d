import math

import mpmath
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from transitions import pacbayes


@given(st.floats(0, 1), st.floats(0, 50), st.integers(1, 10**12), st.floats(1e-12, 0.99))
@example(0.0, 0.0, 10**15, 0.5)
@example(5e-324, 0.0, 100, 0.05)
@example(1 - 1e-9, 0.0, 10**12, 0.05)
def test_kl_bound_is_the_root_rounded_up(p, kl, n, delta):
    bound = pacbayes.kl_bound(p, kl=kl, n=n, delta=delta)

    def slack(q):
        a, b = mpmath.mpf(p), mpmath.mpf(q)
        divergence = sum(x * mpmath.log(x / y) for x, y in ((a, b), (1 - a, 1 - b)) if x)
        return divergence - (kl + mpmath.log(2 * mpmath.sqrt(n) / delta)) / n

    with mpmath.workdps(80):
        assert p <= bound <= 1 and (bound == 1 or slack(bound) >= 0)
        assert slack(max(p, bound - 16 * math.ulp(bound))) < 0


@pytest.mark.parametrize("risk", [0, 1])
@pytest.mark.parametrize("kl", [0, math.inf])
def test_bounds_are_numbers_at_the_edges(risk, kl):
    options = {"kl": kl, "n": 100, "delta": 0.05}
    expected = 1 if risk or kl else 1 - (0.05 / 20) ** 0.01
    assert pacbayes.kl_bound(risk, **options) == pytest.approx(expected, rel=1e-14)
    hoeffding = risk + math.sqrt(math.log(20) / 200) + kl
    assert pacbayes.bounded_loss_bound(risk, **options) == pytest.approx(hoeffding)
    annealed = risk + math.log(20) / 200 + kl
    assert pacbayes.annealed_bound(risk, beta=2, **options) == pytest.approx(annealed)
    assert pacbayes.expected_gap_bound(kl=kl, n=100) == kl


@pytest.mark.parametrize("n", [1, 5, 60])
@pytest.mark.parametrize("delta", [0.5, 0.05])
def test_exact_failure_rates_for_the_best_of_many_hypotheses(n, delta):
    """The least of m binomial counts has a known law, and choosing it costs KL = ln m."""
    m, beta, counts = 30, 0.7, np.arange(n + 1)
    options = {"kl": math.log(m), "n": n, "delta": delta}
    kl, bounded, annealed = np.array(
        [
            (
                pacbayes.kl_bound(count / n, **options),
                pacbayes.bounded_loss_bound(count / n, beta=beta, **options),
                pacbayes.annealed_bound(count / n, beta=beta, **options),
            )
            for count in counts
        ]
    ).T
    for risk in np.linspace(0.02, 0.98, 25):
        chances = -np.diff(stats.binom.sf(np.arange(-1, n + 1), n, risk) ** m)
        softened = pacbayes.annealed_risk([[0, 1]], [1 - risk, risk], [1], beta=beta)
        for fails in (kl < risk, bounded < risk, annealed < softened):
            assert chances @ fails <= delta


def test_bounds_hold_at_their_rate_for_a_gibbs_posterior():
    rng, n, beta, delta = np.random.default_rng(0), 40, 1.0, 0.3
    loss, p = rng.random((12, 6)) < 0.5, rng.dirichlet(np.ones(6))
    failures, gaps, divergences, slacks = [], [], [], []
    for counts in rng.multinomial(n, p, 300):
        empirical = loss @ counts / n
        Q = pacbayes.gibbs_posterior(empirical, n=n, beta=beta)
        kl, risk = pacbayes.kl_divergence(Q), Q @ loss @ p
        annealed = pacbayes.annealed_risk(loss * 1.0, p, Q, beta=beta)
        seen, options = Q @ empirical, {"kl": kl, "n": n}
        failures.append(
            [
                risk > pacbayes.kl_bound(seen, delta=delta, **options),
                risk > pacbayes.bounded_loss_bound(seen, delta=delta, **options),
                annealed > pacbayes.annealed_bound(seen, beta=beta, delta=delta, **options),
            ]
        )
        gaps.append(risk - seen)
        divergences.append(kl)
        slacks.append(pacbayes.annealed_bound(seen, beta=beta, **options) - annealed)
    assert np.mean(failures, axis=0).max() <= delta and np.mean(slacks) >= 0
    assert np.mean(gaps) <= pacbayes.expected_gap_bound(kl=np.mean(divergences), n=n)


@pytest.mark.parametrize("n", [11, 101, 1001])
def test_fast_rate_holds_for_a_majority_vote(n):
    for margin in np.geomspace(0.01, 1, 30):  # E[excess] is the margin, and E[excess²] is 1.
        excess = margin * stats.binom.cdf(n // 2, n, (1 + margin) / 2)
        assert excess <= pacbayes.fast_rate_bound(n_hypotheses=2, n=n, bernstein=1 / margin)


def test_fast_rate_takes_the_best_beta():
    options = {"n_hypotheses": 50, "n": 400, "bernstein": 3, "excess_bound": 2}
    g = (math.exp(0.3) - 1.3) / (0.3 * 2)
    expected = 2 * math.log(50) / (0.3 * 400 * (1 - 3 * g))
    assert pacbayes.fast_rate_bound(beta=0.3, **options) == pytest.approx(expected)
    grid = [pacbayes.fast_rate_bound(beta=beta, **options) for beta in np.linspace(0.01, 2, 2000)]
    assert pacbayes.fast_rate_bound(**options) == pytest.approx(min(grid), rel=1e-5)
    assert grid[-1] == pacbayes.fast_rate_bound(n_hypotheses=2, n=9, bernstein=math.inf) == math.inf


@pytest.mark.parametrize(
    "bad", [{"empirical_risk": 1.1}, {"kl": -1}, {"kl": math.nan}, {"n": 0}, {"delta": 0}]
)
def test_refusals(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        pacbayes.kl_bound(**{"empirical_risk": 0.1, "kl": 1, "n": 10, "delta": 0.05, **bad})
