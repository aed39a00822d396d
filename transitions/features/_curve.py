"""How the deficiency falls as features are added."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import (
    Run,
    Seed,
    Shown,
    TransitionLike,
    as_generator,
    check_number,
    frozen,
    html_view,
    table_text,
)
from transitions.features._learn import checked_options, learn, warn_of_early_end
from transitions.features._problem import FeatureProblem
from transitions.features._results import CERTIFIED, Features


@dataclass(frozen=True, eq=False, repr=False)
class FeatureCurve(Shown):
    """The best features found for each number of them, from 1 up.

    Attributes
    ----------
    features : tuple of Features
        ``features[i]`` has ``i + 1`` features.
    """

    features: tuple[Features, ...]

    @property
    def n_features(self) -> Array:
        """1, 2, 3 and so on."""
        return frozen(np.arange(1, len(self.features) + 1))

    @property
    def values(self) -> Array:
        """The deficiency at each number of features. It never rises."""
        return frozen(np.array([features.value for features in self.features]))

    @property
    def floors(self) -> Array:
        """At each number of features, a deficiency that no encoder goes below."""
        return frozen(np.array([features.floor for features in self.features]))

    def fewest(self, tolerance: float) -> Features:
        """The first features on the curve whose deficiency is at most ``tolerance``.

        Parameters
        ----------
        tolerance : float
            In total variation.

        Returns
        -------
        Features
        """
        limit = check_number(tolerance, "tolerance", 0) + CERTIFIED
        for features in self.features:
            if features.value <= limit:
                return features
        raise ValueError(
            f"The curve ends at {self.values[-1]:.6g}, above tolerance={tolerance!r}. "
            "Raise max_features, or use fewest_features."
        )

    def to_frame(self) -> pd.DataFrame:
        """The deficiency, its floor and whether it is proved least, by the number of features.

        Returns
        -------
        DataFrame
        """
        columns = {
            "deficiency": self.values,
            "floor": self.floors,
            "optimal": [f.optimal for f in self.features],
        }
        return pd.DataFrame(columns, pd.Index(self.n_features, name="n_features"), copy=True)

    def _text(self) -> str:
        return f"FeatureCurve\n{table_text(self.to_frame(), 16)}"

    def _repr_html_(self) -> str:
        return html_view("FeatureCurve", tables={"": self.to_frame()})


def feature_curve(
    experiment: TransitionLike,
    max_features: int = 16,
    prior: Any = "uniform",
    *,
    deterministic: bool = False,
    n_restarts: int = 16,
    n_jobs: int | None = None,
    rng: Seed = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> FeatureCurve:
    """Learn 1, 2, ... features, up to ``max_features`` or the number of outcomes.

    Each search also starts from the one before, so the curve never rises. Each optimum is local,
    and comes with its floor.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
    max_features : int
        Where the curve ends, unless time runs out before.
    prior, deterministic, n_restarts, n_jobs, rng, time_limit, progress
        As in :func:`learn_features`.

    Returns
    -------
    FeatureCurve

    Examples
    --------
    >>> import transitions as tr
    >>> curve = tr.features.feature_curve([[0.3, 0], [0.5, 0.4], [0.2, 0.6]], deterministic=True)
    >>> curve.values.round(6)
    array([0.2  , 0.075, 0.   ])
    >>> curve.fewest(0.1).groups
    ((0, 1), (2,))
    """
    problem = FeatureProblem(experiment, prior)
    most = problem.n_features(max_features, "max_features")
    options, rng = checked_options(deterministic, n_restarts, n_jobs), as_generator(rng)
    curve: list[Features] = []
    with Run("learning features", time_limit, progress) as run:
        for z in range(1, most + 1):
            found = learn(problem, z, options, rng, run, _starts(problem, curve[-1:]))
            if curve and found.value > curve[-1].value:  # a tie, within the certificates' gaps
                value = curve[-1].value
                found = replace(found, upper=value, history=frozen(np.array([value])))
            curve.append(found)
            if z < most and not run.time_left:
                warn_of_early_end(run)
                break
    return FeatureCurve(tuple(curve))


def fewest_features(
    experiment: TransitionLike,
    tolerance: float,
    prior: Any = "uniform",
    *,
    deterministic: bool = False,
    n_restarts: int = 16,
    n_jobs: int | None = None,
    rng: Seed = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Features:
    """The fewest features found whose deficiency is at most ``tolerance``, to within 1e-8.

    The number is doubled until it is enough, and then bisected. Each optimum is local, so fewer
    features may exist.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
    tolerance : float
        In total variation.
    prior, deterministic, n_restarts, n_jobs, rng, time_limit, progress
        As in :func:`learn_features`.

    Returns
    -------
    Features

    Raises
    ------
    TimeoutError
        If time runs out before any features are within ``tolerance``.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.features.fewest_features([[0.3, 0], [0.5, 0.4], [0.2, 0.6]], 0.1, rng=0).n_features
    2
    """
    problem = FeatureProblem(experiment, prior)
    limit = check_number(tolerance, "tolerance", 0) + CERTIFIED
    options, rng = checked_options(deterministic, n_restarts, n_jobs), as_generator(rng)
    too_few: list[Features] = []
    best, low, high = None, 0, int(problem.sufficient.max()) + 1  # low fails, and high is enough
    with Run("learning features", time_limit, progress) as run:
        while best is None or high - low > 1:
            if best is not None and not run.time_left:
                warn_of_early_end(run)
                break
            run.require_time()
            z = min(max(2 * low, 1), (low + high + 1) // 2)
            found = learn(
                problem, problem.n_features(z), options, rng, run, _starts(problem, too_few)
            )
            if found.value <= limit or z == high:
                best, high = found, z
            else:
                too_few, low = [found], z
    return best


def _starts(problem: FeatureProblem, earlier: list[Features]) -> list[Array]:
    return [features.encoder.matrix[:, problem.outcomes] for features in earlier]
