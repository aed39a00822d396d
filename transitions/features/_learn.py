"""Features that lose little for every loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lp.deficiency.certificate import merge_rows
from lp.deficiency.plan import METHODS, Shape
from lp.features import floor, partitions
from lp.features.partitions import one_hot
from lp.numerics.types import Array
from transitions.comparison import Deficiency, deficiency
from transitions.core import (
    AccuracyWarning,
    Loss,
    Run,
    Seed,
    TooLargeError,
    TransitionLike,
    as_generator,
    check_choice,
    check_integer,
    check_jobs,
    check_number,
    check_size,
    frozen,
    inputs_of,
    warn,
)
from transitions.features import _starts
from transitions.features._problem import FeatureProblem, is_partition
from transitions.features._results import CERTIFIED, Features
from transitions.features._search import STARTS, EncoderSearch, SearchOptions

_MOST_PARTITIONS = 3_000_000
_LEAST_SECONDS = 0.5  # that a certificate gets, however the search ended
_FLOOR_WORK = 6_000_000  # operations, in one step of the search for a floor


def learn_features(
    experiment: TransitionLike,
    n_features: int,
    prior: Any = "uniform",
    *,
    deterministic: bool = False,
    method: str = "auto",
    init: str | TransitionLike = "auto",
    n_restarts: int = 16,
    max_rounds: int = 100,
    tol: float = 1e-6,
    n_jobs: int | None = None,
    rng: Seed = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Features:
    """Find a few features of an experiment's outcomes that lose little, whatever the loss.

    Minimise Σ_θ prior[θ] TV((R T E)_θ, E_θ) over an encoder T and a decoder R, where E is the
    experiment. No loss in [0, 1] has its Bayes risk raised by more than that value.

    The problem is not convex, and **the optimum found is local** unless the result's ``optimal``
    is true. The value of the encoder returned is certified either way, and the result's ``floor``
    says how much better any other could be.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
    n_features : int
        The number of features, cut to the number of outcomes. If fewer lose nothing, the last
        ones are left unused.
    prior : "uniform", "observed", vector, Series or dict
    deterministic : bool
        Whether the encoder must be a partition of the outcomes.
    method : {"auto", "alternating", "cvxpy", "exhaustive"}
        ``"auto"`` moves encoder and decoder together from every start, and finishes the best with
        linear programs. ``"alternating"`` only alternates the two programs, in sparse form, and
        ``"cvxpy"`` alternates them as the theory writes them. ``"exhaustive"`` finds the best of
        up to three million partitions, and needs ``deterministic=True``.
    init : {"auto", "merging", "clustering", "random"} or Transition
        Where to start: greedy merging of outcomes, k-means on their posteriors, random partitions,
        or all three. Or an encoder of your own, which the result is no worse than.
    n_restarts : int
        The number of random starts, and of attempts at a time to move one feature elsewhere.
    max_rounds : int
        The most improvements by linear programs from one start.
    tol : float
        A round that gains no more than this is the last.
    n_jobs : int, optional
        The number of joblib workers for the starts. It does not change the result.
    rng : int or Generator, optional
        For the random starts.
    time_limit : float, optional
        Seconds. When they run out, or on Ctrl-C, the best encoder so far is returned, with an
        :class:`AccuracyWarning`. Its ``certificate`` is valid, but its bounds may be apart.
    progress : bool
        Whether to show progress once the work has taken two seconds.

    Returns
    -------
    Features

    Examples
    --------
    >>> import transitions as tr
    >>> E = tr.Transition([[0.3, 0], [0.5, 0.4], [0.2, 0.6]], outputs=["a", "b", "c"])
    >>> features = tr.learn_features(E, 2, deterministic=True)
    >>> features
    Features(n_features=2, value=0.075, floor=0.0507692, global optimum)
    >>> features.groups
    (('a', 'b'), ('c',))
    >>> round(tr.learn_features(E, 2, rng=0).value, 4)
    0.0692
    """
    problem = FeatureProblem(experiment, prior)
    z = problem.n_features(n_features)
    starts: Sequence[str]
    if isinstance(init, str):
        check_choice(init, "init", ("auto", *STARTS))
        starts, given = STARTS if init == "auto" else (init,), []
    else:
        starts, given = (), [_own_start(problem, init, z, deterministic)]
    options = checked_options(deterministic, n_restarts, n_jobs, method, starts, max_rounds, tol)
    with Run("learning features", time_limit, progress) as run:
        return learn(problem, z, options, as_generator(rng), run, given)


def warn_of_early_end(run: Run) -> None:
    cause = "Interrupted" if run.interrupted else "Time ran out"
    warn(f"{cause}: the features are the best that the search had found.", AccuracyWarning)


def checked_options(
    deterministic: bool,
    n_restarts: int,
    n_jobs: int | None,
    method: str = "auto",
    starts: Sequence[str] = STARTS,
    max_rounds: int = 100,
    tol: float = 1e-6,
) -> SearchOptions:
    if not isinstance(deterministic, bool | np.bool_):
        raise ValueError(f"deterministic must be True or False; got {deterministic!r}.")
    check_choice(method, "method", ("auto", "alternating", "cvxpy", "exhaustive"))
    if method != "auto" and deterministic != (method == "exhaustive"):
        kind = "stochastic encoders" if deterministic else "partitions"
        raise ValueError(
            f"method={method!r} searches {kind}. "
            f'Use deterministic={not deterministic}, or method="auto".'
        )
    check_jobs(n_jobs)
    return SearchOptions(
        bool(deterministic),
        method,
        starts,
        check_integer(n_restarts, "n_restarts", int(tuple(starts) == ("random",))),
        check_integer(max_rounds, "max_rounds", 0),
        check_number(tol, "tol", 0),
        n_jobs,
    )


def _own_start(problem: FeatureProblem, init: TransitionLike, z: int, deterministic: bool) -> Array:
    T = problem.read_encoder(init, "init")
    if len(T) > z:
        raise ValueError(f"init has {len(T)} features, but {z} are to be learned. Merge some.")
    if deterministic and not is_partition(T):
        raise ValueError("init is stochastic. Give a partition, or use deterministic=False.")
    return T


def _check_method(method: str, n: int, z: int, k: int) -> None:
    what, solver = f"Certifying features of {n:,} outcomes and {k} parameters", METHODS["smoothed"]
    remedy = "Drop parameters, or bin the outcomes."
    check_size(solver.size(Shape(z, n, k)), what, remedy, solver.limit)
    if method == "cvxpy":
        check_size(n * n * z * k, "The program in cvxpy", 'Use method="auto".', 10_000_000)
    if method == "exhaustive" and partitions.count(n, z) > _MOST_PARTITIONS:
        raise TooLargeError(
            f'method="exhaustive" takes up to {partitions.MOST_LISTED_OUTCOMES} outcomes and '
            f"{_MOST_PARTITIONS:,} partitions, and {n} outcomes in {z} features are more. "
            'Use method="auto".'
        )


def learn(
    problem: FeatureProblem,
    z: int,
    options: SearchOptions,
    rng: np.random.Generator,
    run: Run,
    given: Sequence[Array] = (),
) -> Features:
    """Search, also from the encoders given, which may have fewer features; certify the best."""
    n, k = problem.E.shape
    history: list[float] = []
    if z == 1:
        T, optimal = np.ones((1, n)), True
    elif problem.sufficient.max() < z:
        T, optimal = one_hot(problem.sufficient, z), True
    else:
        _check_method(options.method, n, z, k)
        search = EncoderSearch(problem, z, options, rng, run)
        search.run([np.vstack([T, np.zeros((z - len(T), n))]) for T in given])
        T = one_hot(np.arange(n) % z, z) if search.encoder is None else search.encoder
        optimal, history = search.optimal, search.history
        if not search.clock.time_left:
            warn_of_early_end(run)
    encoder = problem.encoder(T, z)
    certificate = deficiency(
        encoder @ problem.experiment,
        problem.experiment,
        problem.full_prior,
        tol=CERTIFIED,
        time_limit=max(run.time_left, run.elapsed / 4, _LEAST_SECONDS),
    )
    value = float(certificate.value if certificate.converged else certificate.upper)
    # The last entry is certified, and may differ from the search's by the certificate's gap.
    history = [*(max(earlier, value) for earlier in history[:-1]), value]
    found = _floor(problem, z, certificate, options, run)
    gains = np.ones((len(found.gains), len(problem.parameters)))
    gains[:, problem.parameters] = found.gains
    multipliers = None
    if found.multipliers is not None:
        multipliers = np.zeros(len(problem.outcomes))
        multipliers[problem.outcomes] = found.multipliers
    return Features(
        encoder=encoder,
        optimal=optimal or bool(certificate.upper <= found.value + CERTIFIED),
        upper=value,
        floor=min(found.value, value),
        floor_witness=Loss(1 - gains, parameters=inputs_of(problem.experiment)),
        floor_multipliers=None if multipliers is None else frozen(multipliers),
        history=frozen(np.array(history)),
        certificate=certificate,
    )


def _floor(
    problem: FeatureProblem, z: int, certificate: Deficiency, options: SearchOptions, run: Run
) -> floor.Floor:
    """The best floor to be had with work in proportion to the search's."""
    P, (n, k) = problem.joint, problem.joint.shape
    best = floor.proved(P, z, np.ones((1, k)))
    if certificate.upper <= CERTIFIED:
        return best
    with run.interruptible():
        if floor.can_list(len(problem.outcomes), z, n):  # The encoder's own witness may settle it.
            best = floor.proved(P, z, 1 - certificate.witness.matrix[:, problem.parameters])
        actions = min(max(8 * z, 32), _FLOOR_WORK // (n * (k + 20)))
        if certificate.upper > best.value + CERTIFIED and actions > z and run.time_left:
            # A generator of its own keeps the floor from changing later searches.
            rng = np.random.default_rng(0)
            F = P if n <= actions else merge_rows(P, _starts.cells(P, actions, rng))
            found = floor.search(P, F, z, 200 + 50 * min(options.n_restarts, 16), run)
            best = max(best, found, key=lambda each: each.value)
    return best
