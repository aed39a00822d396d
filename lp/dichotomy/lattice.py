"""Joint observation by FFT: a bound on the curve H of a product, to within an absolute error.

The ratios go on a lattice, and their law under Q is convolved. Above, that is all, since P = Qe^−ℓ.
Below, the lattice point s is only a statistic, so P is convolved too, as Pe^s, which is large where
Q is. Three errors are counted: the outcomes too rare to keep, the mass that wraps around (by
Chernoff's bound) and rounding (Higham, Accuracy and Stability of Numerical Algorithms, section
24.1). Above, they go to ℓ = ∞; below, into the slack.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft
from scipy.optimize import minimize_scalar

from lp.dichotomy.atoms import Atoms, log_total, quiet, rounding_of
from lp.dichotomy.products import Factors, log_any
from lp.numerics.clock import Clock
from lp.numerics.types import Array

_NEGLIGIBLE = 1e-17  # the mass of a cut tail
_DEAD = 1e-30  # a Fourier coefficient that is not worth computing
_BLOCK = 1024  # More copies than this are composed in stages.
_FEW = 256  # Up to this many copies, the rounding of plain floats is small enough.

Sum = Sequence[tuple[Array, Array, int]]  # of independent terms: values, log masses and copies


def _window(terms: Sum) -> tuple[float, float]:
    """Bounds that a sum passes, on either side, with negligible probability."""
    terms = [(x[m > -np.inf], m[m > -np.inf] - log_total(m), n) for x, m, n in terms]
    support = sum(n * np.ptp(x) for x, _, n in terms)

    def top(sign: int) -> float:
        def chernoff(log_order: float) -> float:
            order = math.exp(log_order) / support
            cumulant = sum(n * log_total(m + sign * order * x) for x, m, n in terms)
            return (cumulant + 1 - math.log(_NEGLIGIBLE)) / order  # The 1 is for rounding.

        most = sum(n * (sign * x).max() for x, _, n in terms)
        if not support:
            return most
        return min(most, minimize_scalar(chernoff, bounds=(2, 35), options={"xatol": 0.2}).fun)

    return -top(-1), top(1)


@quiet
def _convolved(
    vectors: Sequence[tuple[Array, int]], size: int, real: type, clock: Clock
) -> tuple[Array, float]:
    """The cyclic convolution of copies of distributions, given as logs; and its error in L1."""
    error = float(np.finfo(real).eps) * (4 * math.log2(size) + 8)  # of one coefficient
    live = np.arange(size // 2 + 1)
    logs, ceiling, growth = np.zeros(len(live), np.result_type(real, 1j)), np.zeros(len(live)), 0.0
    for vector, n in vectors:
        clock.check()
        z = fft.rfft(np.exp(vector).astype(real), size)[live]
        most = np.abs(z.astype(complex)) + error
        ceiling, growth = ceiling + n * np.log(most), growth + n * error / most
        keep = ceiling > math.log(_DEAD)
        live, ceiling, growth, z = live[keep], ceiling[keep], growth[keep], z[keep]
        logs = logs[keep] + n * np.log(np.where(z == 0, _DEAD, z))
    spectrum = np.zeros(size // 2 + 1, logs.dtype)
    spectrum[live] = np.exp(logs)
    # By Parseval, the L1 error of the result is at most the L2 error of its whole spectrum.
    l1 = 1.5 * np.linalg.norm(np.exp(ceiling) * (growth + error)) + size * _DEAD
    return np.maximum(fft.irfft(spectrum, size), 0).astype(float), float(l1)


def _width(factors: Factors) -> float:
    """The range of ratios that the lattice of a product must cover."""
    low, high = _window([(x.ratios, x.q, n) for x, n in factors])
    return max(high - low, *(np.ptp(x.ratios) for x, _ in factors))


def _origin(x: Atoms, step: float, upper: bool) -> float:
    """A first point from which the likeliest ratio is on a point above, and mid-cell below."""
    anchor = x.ratios[x.q.argmax()] - (0 if upper else step / 2)
    return anchor - step * math.ceil((anchor - x.ratios.min()) / step)


@quiet
def _composed(factors: Factors, upper: bool, points: int, copies: int, clock: Clock) -> Atoms:
    """One stage of a product that has this many ``copies`` in all."""
    counts, real = [n for _, n in factors], np.longdouble if copies > _FEW else np.float64
    likely, rests = zip(*(x.without_rare(_NEGLIGIBLE / copies) for x, _ in factors), strict=True)
    finest = max(rounding_of(x.p, x.q) for x in likely)
    step = max(_width(list(zip(likely, counts, strict=True))) / points, finest)
    cells, grids = zip(
        *(x.on_lattice(_origin(x, step, upper), step, upper) for x in likely), strict=True
    )
    low, high = _window([(np.arange(len(x)), x.q, n) for x, n in zip(cells, counts, strict=True)])
    start = math.floor(low)
    size = fft.next_fast_len(max(math.ceil(high) - start + 1, *map(len, cells)), real=True)
    offsets = [n * grid[0] for grid, n in zip(grids, counts, strict=True)]
    s = math.fsum(offsets) + step * (start + np.arange(size))

    def convolved(vectors: list[Array]) -> tuple[Array, float, float]:
        totals = [log_total(v) for v in vectors]
        scaled = [(v - total, n) for v, total, n in zip(vectors, totals, counts, strict=True)]
        masses, error = _convolved(scaled, size, real, clock)
        return np.roll(masses, -(start % size)), float(np.dot(totals, counts)), error

    q, scale, error = convolved([x.q for x in cells])
    error += 2 * _NEGLIGIBLE
    sure = log_any(
        (log_total(cell.q), rest if upper else x.singular[1], n)
        for cell, rest, (x, n) in zip(cells, rests, factors, strict=True)
    )
    rounding = sum(
        n * (x.rounding + 2 * rounding_of(x.p, x.q)) for x, n in zip(cells, counts, strict=True)
    )
    if upper:
        p, sure, slack = np.log(q) + scale - s, np.logaddexp(sure, np.log(error) + scale), 0.0
    else:
        tilted, tilt, tilted_error = convolved([x.p + g for x, g in zip(cells, grids, strict=True)])
        # An error in Pe^s costs at most its product with Q / Pe^s, so that ratio is capped.
        bulk = q >= 1e-3 * q.max()
        cap = min(2 * (q[bulk] / tilted[bulk]).max(), 1e3)
        p = np.log(np.maximum(tilted, q / cap)) + tilt - s
        mass = sum(n * max(log_total(x.q), 0) for x, n in factors) + 2 * rounding
        inherited = sum(n * x.slack for x, n in factors)
        slack = float(min(np.exp(mass) * (inherited + error + cap * tilted_error), 1e100))
    result = Atoms(p[q > 0], np.log(q[q > 0]) + scale, rounding, False, slack)
    result = result.with_singular(-np.inf, sure)
    return result.derived(result.p, result.q)


def multiply(factors: Factors, upper: bool, points: int, clock: Clock) -> Atoms:
    """A bound on the product, on about this many points.

    The lattice errs by its step squared for each copy. So many copies are first composed in
    blocks, which are narrower, and whose lattice is finer.
    """
    copies, staged = sum(n for _, n in factors), []
    for x, n in factors:
        while n > _BLOCK:
            block, likely = min(math.isqrt(n), _BLOCK), x.without_rare(_NEGLIGIBLE / copies)[0]
            if _width([(likely, n)]) <= 3 * _width([(likely, block)]):
                break
            staged.append((x, n % block))
            x, n = _composed([(x, block)], upper, points, copies, clock), n // block
        staged.append((x, n))
    return _composed([(x, n) for x, n in staged if n], upper, points, copies, clock)
