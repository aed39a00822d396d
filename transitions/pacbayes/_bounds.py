"""The bounds, as functions of an empirical risk and a KL divergence in nats."""

import decimal
import math
from decimal import Decimal

from transitions.core import check_integer, check_number


def _divergence(kl: float) -> float:
    """A sum that should be 0 may round to just below it."""
    return max(check_number(kl, "kl", -1e-12, math.inf, "[]"), 0.0)


def _surprise(delta: float) -> float:
    return -math.log(check_number(delta, "delta", 0, 1, "()"))


def _positive(value: float, name: str) -> float:
    return check_number(value, name, 0, ends="()")


def annealed_bound(
    empirical_risk: float, *, kl: float, n: int, beta: float, delta: float | None = None
) -> float:
    """Zhang's bound on the :func:`annealed_risk`: empirical_risk + (kl + ln(1/δ)) / (βn).

    The annealed risk lies below the risk, so this certifies nothing about the risk itself.

    Parameters
    ----------
    empirical_risk : float
        The mean loss on the sample, averaged over the posterior. The loss may be unbounded.
    kl : float
        The divergence of the posterior from a prior that was chosen without the sample.
    n : int
        The number of independent samples.
    beta : float
        Fixed before the sample is seen.
    delta : float, optional
        The probability that the bound fails. Without it, the bound holds in expectation.

    Returns
    -------
    float
        The bound.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.pacbayes.annealed_bound(0.25, kl=5, n=40, beta=0.5)
    0.5
    """
    risk = check_number(empirical_risk, "empirical_risk", ends="(]")
    complexity = _divergence(kl) + (0 if delta is None else _surprise(delta))
    return risk + complexity / check_integer(n, "n") / _positive(beta, "beta")


def bounded_loss_bound(
    empirical_risk: float,
    *,
    kl: float,
    n: int,
    delta: float,
    loss_range: float = 1.0,
    beta: float | None = None,
) -> float:
    """A bound on the risk: empirical_risk + (kl + ln(1/δ)) / (βn) + β · loss_range² / 8.

    It holds with probability 1 − δ for all posteriors at once.

    Parameters
    ----------
    empirical_risk, kl : float
        As for :func:`annealed_bound`.
    n : int
        The number of independent samples.
    delta : float
        The probability that the bound fails.
    loss_range : float
        The largest loss less the smallest.
    beta : float, optional
        It may not depend on the sample, so the default ignores ``kl``: it is the best for kl = 0.

    Returns
    -------
    float
        The bound.

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.pacbayes.bounded_loss_bound(0.1, kl=2, n=1000, delta=0.05), 4)
    0.1516
    """
    width = _positive(loss_range, "loss_range")
    surprise = _surprise(delta)
    beta = math.sqrt(8 * surprise / check_integer(n, "n")) / width if beta is None else beta
    annealed = annealed_bound(empirical_risk, kl=kl, n=n, beta=beta, delta=delta)
    return annealed + float(beta) * width * width / 8


def expected_gap_bound(*, kl: float, n: int, loss_bound: float = 1.0) -> float:
    """A bound on the expected risk less the expected empirical risk: loss_bound · √(2 kl / n).

    Parameters
    ----------
    kl : float
        The expected divergence of the posterior from the prior.
    n : int
        The number of independent samples.
    loss_bound : float
        The largest absolute loss.

    Returns
    -------
    float
        The bound.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.pacbayes.expected_gap_bound(kl=2, n=400)
    0.1
    """
    rate = math.sqrt(2 * _divergence(kl) / check_integer(n, "n"))
    return _positive(loss_bound, "loss_bound") * rate


def fast_rate_bound(
    *,
    n_hypotheses: int,
    n: int,
    bernstein: float,
    excess_bound: float = 1.0,
    beta: float | None = None,
) -> float:
    """A bound of order 1/n on the expected excess risk of empirical risk minimisation.

    With g = (exp(β) − 1 − β) / (βb) it is b ln(n_hypotheses) / (βn (1 − gK)), and infinite unless
    gK < 1.

    Parameters
    ----------
    n_hypotheses, n : int
        The sizes of the class and of the sample.
    bernstein : float
        A K with E[excess²] ≤ K E[excess] for every hypothesis. For a corrected loss, multiply the
        clean K by :func:`transitions.labels.bernstein_factor`.
    excess_bound : float
        b, the largest absolute excess loss.
    beta : float, optional
        By default the best, ln(1 + b/K).

    Returns
    -------
    float
        The bound.

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.pacbayes.fast_rate_bound(n_hypotheses=100, n=1000, bernstein=1), 4)
    0.0119
    """
    complexity = math.log(check_integer(n_hypotheses, "n_hypotheses")) / check_integer(n, "n")
    b = _positive(excess_bound, "excess_bound")
    K = check_number(bernstein, "bernstein", 0, math.inf, "(]")
    beta = math.log1p(b / K) if beta is None else _positive(beta, "beta")
    if not complexity:
        return 0.0
    margin = beta - K / b * (math.expm1(beta) - beta) if 0 < beta < 700 else 0.0  # β (1 − gK)
    return b * complexity / margin if margin > 0 else math.inf


def kl_bound(empirical_risk: float, *, kl: float, n: int, delta: float) -> float:
    """Maurer's bound on the risk, for a loss in [0, 1].

    It is the largest q with kl(empirical_risk ‖ q) ≤ (kl + ln(2√n / δ)) / n, rounded upward, and
    holds with probability 1 − δ for all posteriors at once.

    Parameters
    ----------
    empirical_risk, kl : float
        As for :func:`annealed_bound`.
    n : int
        The number of independent samples.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    float
        The bound, in [0, 1].

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.pacbayes.kl_bound(0.1, kl=2, n=1000, delta=0.05), 4)
    0.1454
    """
    return _inverted(empirical_risk, _divergence(kl), check_integer(n, "n"), delta, uniform=True)


def held_out_bound(empirical_risk: float, *, kl: float, n: int, delta: float) -> float:
    """Hoeffding's form of :func:`kl_bound`, without 2√n, for a single hypothesis."""
    return _inverted(empirical_risk, kl, n, delta, uniform=False)


def kl_radius(kl: float, n: int, delta: float, uniform: bool = True) -> float:
    """The most that kl(empirical risk ‖ risk) can be; if ``uniform``, for all posteriors."""
    return (kl + uniform * math.log(4 * n) / 2 + _surprise(delta)) / n


def kl_inverse(p: float, radius: float) -> float:
    """The largest q with kl(p ‖ q) ≤ radius, but for rounding."""
    low, high = p, 1.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if _binary_kl(p, middle) < radius else (low, middle)
    return high


def _inverted(empirical_risk: float, kl: float, n: int, delta: float, uniform: bool) -> float:
    p = min(max(check_number(empirical_risk, "empirical_risk", -1e-12, 1 + 1e-12, "[]"), 0.0), 1.0)
    q = kl_inverse(p, kl_radius(kl, n, delta, uniform))
    step = math.ulp(q)
    while q < 1 and not _is_beyond(p, q, kl, n, float(delta), uniform):
        q, step = q + step, 2 * step
    return min(q, 1.0)


def _binary_kl(p: float, q: float) -> float:
    """kl(p ‖ q) for p < q < 1, without cancellation where they are close."""
    right = -(1 - p) * math.log1p((p - q) / (1 - p)) if q - p < 1 - p else math.inf
    if not p:
        return right
    return right - p * (math.log1p((q - p) / p) if q < 2 * p else math.log(q) - math.log(p))


def _is_beyond(
    empirical: float, risk: float, kl: float, n: int, delta: float, uniform: bool
) -> bool:
    """The bound's inequality in 60 digits, where rounding cannot decide it."""
    with decimal.localcontext(decimal.Context(prec=60)):
        p, q = Decimal(empirical), Decimal(risk)
        divergence = sum(a * (a / b).ln() for a, b in ((p, q), (1 - p, 1 - q)) if a)
        moment = 2 * Decimal(n).sqrt() if uniform else 1
        return n * divergence >= Decimal(kl) + (moment / Decimal(delta)).ln()
