"""A linear classifier that is learned and certified on the same samples.

After Langford and Shawe-Taylor (2002): with the prior N(0, I) and the posterior N(w, I), KL is
‖w‖²/2, and a classifier drawn from the posterior says "second class" with probability
Φ(w·x/‖x‖). The kl bound holds for all w at once, so w is chosen to minimise it.

An intercept is the weight of a constant feature, which must be about as long as x. So the prior is
a mixture: half for no intercept, and half shared among the constants 2^j for all integers j.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.utils import check_array

from lp.numerics.lbfgs import Point, minimise
from lp.numerics.types import Array
from transitions.core import (
    AccuracyWarning,
    Run,
    Shown,
    as_samples,
    channels,
    check_number,
    frozen,
    html_view,
    listing,
    warn,
)
from transitions.learning import (
    as_corruptions,
    as_per_label,
    canonical,
    classes_of,
    factorized,
    fit_linear,
    refuse_gaps,
)
from transitions.pacbayes._bounds import kl_bound, kl_inverse, kl_radius
from transitions.pacbayes._corrected import Corrected

_MOST_STEPS, _GAIN = 2000, 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class LinearCertificate(Shown):
    """The result of :func:`certify_linear`; ``float`` of it is the bound."""

    bound: float
    empirical_risk: float
    coef: Array
    intercept: float
    intercept_scale: float
    classes: Array
    kl: float
    n: int
    delta: float
    _columns: list[Any] | None

    @property
    def vote_bound(self) -> float:
        """Where the vote errs, so do at least half of the classifiers drawn."""
        return min(2 * self.bound, 1.0)

    def predict(self, X: Any) -> Array:
        """The posterior's vote on each row: the second class if ``X @ coef + intercept > 0``."""
        if self._columns and set(getattr(X, "columns", ())) == set(self._columns):
            X = X if list(X.columns) == self._columns else X[self._columns]
        X = _features(X)
        if X.shape[1] != len(self.coef):
            raise ValueError(f"X has {X.shape[1]} features, but {len(self.coef)} were certified.")
        return self.classes[(X @ self.coef + self.intercept > 0).astype(np.intp)]

    def __float__(self) -> float:
        return self.bound

    def _text(self) -> str:
        return (
            f"LinearCertificate(bound={self.bound:.3g}, vote_bound={self.vote_bound:.3g}, "
            f"empirical_risk={self.empirical_risk:.3g}, n={self.n}, delta={self.delta:g})"
        )

    def _repr_html_(self) -> str:
        facts = {"error of the vote ≤": self.vote_bound, "KL": self.kl, "labels": self.n}
        title = f"Clean risk ≤ {self.bound:.4g} with probability {1 - self.delta:.12g}"
        return html_view(title, facts)


def certify_linear(
    X: Any,
    y: Any,
    corruption: Any = None,
    *,
    delta: float = 0.05,
    sources: Any = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> LinearCertificate:
    """Learn a linear classifier of two classes, and bound its clean error without held-out data.

    The samples must be independent, and the features made without them: a scaling or a vocabulary
    that was fitted to the same rows voids the guarantee.

    Parameters
    ----------
    X : array or sparse array, shape (samples, features)
        Features of similar spread give the best bound.
    y : sequence of observed labels
        One for each row.
    corruption : Transition, or dict of them by source, optional
        From two classes: known, or counted on other samples, as in :func:`certify`. By default
        the labels are clean.
    delta : float
        The probability that the certificate is wrong.
    sources : sequence, optional
        Each label's key in the dict of corruptions.
    time_limit : float, optional
        Seconds. Past them, or on Ctrl-C, the bound is valid but looser, with a warning.
    progress : bool
        Whether a long run counts its steps on stderr.

    Returns
    -------
    LinearCertificate
        ``bound`` is for a classifier drawn anew for each prediction, with weights N(``coef``, I)
        and intercept N(``intercept``, ``intercept_scale**2``). It tosses a coin on a score of 0.
        ``vote_bound``, twice that, is for ``predict(X)``, which uses ``coef`` and ``intercept``
        themselves and gives ``classes[1]`` a positive score. ``empirical_risk``, ``kl``, ``n`` and
        ``delta`` are as in :class:`Certificate`.

    Examples
    --------
    >>> import transitions as tr
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(n_class=2, return_X_y=True)
    >>> certificate = tr.pacbayes.certify_linear(X, y)
    >>> certificate.bound < 0.2, certificate.predict(X[:4]).tolist()
    (True, [0, 1, 0, 1])
    """
    delta = check_number(delta, "delta", 0, 1, "()")
    columns = list(X.columns) if hasattr(X, "columns") else None
    refuse_gaps(X, y)
    X = _features(X)
    y = as_per_label(y, X.shape[0], "y")
    if corruption is None:
        corruption = channels.identity(_two(factorized(y, len(y), "y")[1], "y"))
    corruptions = as_corruptions(corruption)
    classes = as_samples(_two(classes_of(corruptions).keys, "corruption"), "classes")
    power = _power_of_two(X)
    X = X * 2.0**-power
    # The weights 1 / (3 (|j| + 1) (|j| + 2)) sum to ½ over the integers j.
    mixture = {0.0: math.log(2), 1.0: math.log(3 * (abs(power) + 1) * (abs(power) + 2))}

    with Run("certify_linear", time_limit, progress) as run:
        loss = Corrected.of(1 - np.eye(2), corruptions, y, sources, None, delta, run)

        def certificate(constant: float, surprise: float) -> LinearCertificate:
            def solve(X: Any, _: Array) -> tuple[Array, int, bool]:
                return _Bound(X, constant, loss, surprise).least(run)

            fit = fit_linear(X, 1, solve)
            w, b = fit.coef[0], float(fit.intercept[0])
            risks, kl, _ = _Bound(X, constant, loss, surprise).terms(np.append(w, b))
            limits = [kl_bound(risk, kl=kl, n=len(y), delta=loss.delta) for risk in risks]
            bound, risk = (float(loss.unscaled(x).max()) for x in (limits, risks))
            scale = constant * 2.0**power
            model = frozen(w), b * scale, scale, frozen(classes)
            bound = min(max(bound, 0.0), 1.0)
            return LinearCertificate(bound, risk, *model, kl, len(y), delta, columns)

        best = min((certificate(*part) for part in mixture.items()), key=float)
        if not run.time_left:
            warn(f"{run.cause}: the bound is valid, but may be loose.", AccuracyWarning)
    return best


def _features(X: Any) -> Any:
    refuse_gaps(X)
    return canonical(check_array(X, accept_sparse="csr", dtype=float, input_name="X"))


def _two(classes: Any, name: str) -> Any:
    if len(classes) != 2:
        raise ValueError(
            f"certify_linear needs two classes, but {name} has {len(classes)} "
            f"({listing(classes)}). Certify one class against the rest, or use certify."
        )
    return classes


def _squared_norms(X: Any) -> Array:
    return X.power(2).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def _power_of_two(X: Any) -> int:
    """The j for which 2^j is nearest to the median length of a row that is not 0."""
    if (largest := max(X.max(), -X.min())) < 1e-300:
        return 0
    squares = _squared_norms(X / largest)
    return min(round(math.log2(largest) + math.log2(np.median(squares[squares > 0])) / 2), 1000)


class _Bound:
    """The largest case's kl bound, as a function of w and the constant feature's weight."""

    def __init__(self, X: Any, constant: float, loss: Corrected, surprise: float) -> None:
        self.X, self.constant, self.loss, self.surprise = X, constant, loss, surprise
        lengths = np.sqrt(_squared_norms(X) + constant**2)
        self.lengths = np.where(lengths > 0, lengths, 1)
        self.best: tuple[float, Array] = math.inf, np.zeros(X.shape[1] + 1)

    def terms(self, w: Array) -> tuple[Array, float, Array]:
        """Each case's scaled empirical risk, KL, and the margins."""
        margins = (self.X @ w[:-1] + self.constant * w[-1]) / self.lengths
        tables, observed = self.loss.tables, self.loss.observed
        said = [
            np.bincount(observed, special.ndtr(m), tables.shape[2]) for m in (-margins, margins)
        ]
        risks = (tables * said).sum(axis=(1, 2)) / len(margins)
        return risks, float(w @ w / 2 + self.surprise), margins

    def __call__(self, w: Array) -> Point:
        (risks, kl, margins), n, loss = self.terms(w), len(self.lengths), self.loss
        risks, radius = risks.clip(1e-300, 1 - 1e-12), kl_radius(kl, n, loss.delta)
        limits = [min(kl_inverse(p, radius), 1 - 1e-15) for p in risks.tolist()]
        case = (bounds := loss.unscaled(limits)).argmax()
        self.best = min(self.best, (bounds[case], w), key=lambda pair: pair[0])

        first, second = loss.tables[case][:, loss.observed]  # the loss of saying each class
        density = np.exp(-(margins**2) / 2) / math.sqrt(2 * math.pi)
        slopes = (second - first) * density / (self.lengths * n)
        on_p = np.append(self.X.T @ slopes, self.constant * slopes.sum())
        # From differentiating kl(p ‖ q) = radius.
        p, q = risks[case], limits[case]
        gradient = q * (1 - q) / (q - p) * (w / n + (special.logit(q) - special.logit(p)) * on_p)
        return Point(bounds[case], loss.width[case] * gradient)

    def least(self, run: Run) -> tuple[Array, int, bool]:
        """The best w found, as ``fit_linear`` takes it. Any would give a valid bound."""
        with run.interruptible():
            minimise(self, [self.best[1]], _MOST_STEPS, gain=_GAIN, clock=run)
        return self.best[1][:, None], 0, True
