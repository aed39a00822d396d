"""The factor by which a transition shrinks divergences."""

import itertools
from fractions import Fraction
from typing import Any

import numpy as np

from lp.deficiency.certificate import blocks
from lp.numerics.types import Array
from transitions.core import (
    Transition,
    TransitionLike,
    as_transition,
    check_choice,
    check_flag,
    check_size,
    exact_matrix,
    vanishes,
)
from transitions.labels import _symbolic


def contraction(corruption: TransitionLike, *, divergence: str = "tv", exact: bool = False) -> Any:
    """The least factor by which the corruption is sure to multiply a divergence.

    For total variation it is α, the largest total variation between two columns, and every
    f-divergence shrinks by at least that. For KL it is the largest
    β (1 − β) Σ (p − q)² / (βp + (1 − β)q) over columns p and q and 0 < β < 1, which is at most α.

    Parameters
    ----------
    corruption : Transition or sympy matrix
        From true to observed labels.
    divergence : {"tv", "kl", "hellinger", "chi2"}
        As in :func:`divergence`. The last three have the same factor.
    exact : bool
        Work in rationals, which the corruption must be. Only for total variation.

    Returns
    -------
    float, Fraction or sympy expression
        An expression if the corruption is a sympy matrix, or holds symbols. For KL that needs two
        observed labels, or each pair of columns to mirror each other, as under symmetric noise.

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.contraction(tr.channels.binary_flips(0.1, 0.3)), 6)
    0.6
    >>> round(tr.contraction(tr.channels.symmetric(2, 0.1), divergence="kl"), 6)
    0.64
    >>> from fractions import Fraction
    >>> tr.contraction(tr.channels.symmetric(3, Fraction(1, 5)), exact=True)
    Fraction(7, 10)
    """
    T, exact = as_transition(corruption, "corruption"), check_flag(exact, "exact")
    check_choice(divergence, "divergence", ("tv", "kl", "hellinger", "chi2"))
    if _symbolic.wants_sympy(corruption):
        entries = _symbolic.corruption_entries(corruption, T)
        formula = _tv_formula if divergence == "tv" else _kl_formula
        return _symbolic.maximum(formula(p, q) for p, q in itertools.combinations(entries.T, 2))
    if divergence == "tv":
        return _tv_contraction(T, exact)
    if exact:
        raise ValueError(f"The contraction of {divergence} is seldom rational. Use exact=False.")
    size = T.shape[0] * T.shape[1] ** 2 // 2
    check_size(size, "The search over pairs of classes", 'Use divergence="tv".', 600_000_000)
    columns, best = np.ascontiguousarray(T.matrix.T), 0.0
    for i, p in enumerate(columns):
        for part in blocks(i, len(p)):
            best = _kl_contraction(p, columns[:i][part], best)
    return min(best, 1.0)


def _tv_contraction(T: Transition, exact: bool) -> Any:
    from scipy.spatial.distance import pdist

    check_size(T.shape[1] ** 2, "The table of distances between classes", "Use fewer classes.")
    distances = pdist(np.ascontiguousarray(T.matrix.T), "cityblock") / 2
    if not exact:
        return min(float(distances.max(initial=0)), 1.0)
    columns = exact_matrix(T, "corruption").T
    near = distances >= distances.max(initial=0) - 1e-9  # Only these pairs can be the farthest.
    check_size(near.sum() * T.shape[0], "The exact contraction", "Use floats.", 2_000_000)
    farthest = itertools.compress(itertools.combinations(columns, 2), near)
    return max((np.abs(p - q).sum() / 2 for p, q in farthest), default=Fraction(0))


def _kl_contraction(p: Array, others: Array, best: float) -> float:
    """The largest factor between p and a row of ``others``, or ``best`` if that is larger.

    The factor is concave in β, so bisect, and drop a row once its tangent stays below the best.
    """
    beta, reach = np.full(len(others), 0.5), 0.5
    while len(others) and reach > 2**-53:
        gaps = p - others
        mixed = beta[:, None] * p + (1 - beta[:, None]) * others
        ratios = np.divide(gaps, mixed, out=np.zeros_like(gaps), where=mixed > 0)
        chi2, weight = (gaps * ratios).sum(axis=1), beta * (1 - beta)
        slopes = (1 - 2 * beta) * chi2 - weight * (gaps * ratios**2).sum(axis=1)
        best = max(best, float((weight * chi2).max()))
        hopeful = weight * chi2 + np.abs(slopes) * reach > best * (1 + 1e-13)
        reach /= 2
        others, beta = others[hopeful], (beta + np.sign(slopes) * reach)[hopeful]
    return best


def _tv_formula(p: Array, q: Array) -> Any:
    import sympy

    return sympy.simplify(sum(abs(sympy.factor(gap)) for gap in p - q) / 2)


def _kl_formula(p: Array, q: Array) -> Any:
    import sympy

    pairs = [(a, b) for a, b in zip(p, q, strict=True) if a != b]
    beta = sympy.Dummy()
    chi2 = sum((a - b) ** 2 / (beta * a + (1 - beta) * b) for a, b in pairs) + sympy.S.Zero
    if vanishes(chi2 - chi2.subs(beta, 1 - beta)):
        return sympy.factor(chi2.subs(beta, sympy.S.Half) / 4)
    if len(pairs) == 2:  # One less the squared Bhattacharyya coefficient, on those two labels.
        (a, b), (c, d) = pairs
        return (sympy.sqrt(a * d) - sympy.sqrt(b * c)) ** 2 / sympy.factor(a + c)
    raise ValueError(
        "This corruption's KL contraction has no closed form that is known here. "
        "Give a Transition of numbers, as from T.subs(...)."
    )
