"""Hypothesis strategies for transitions, priors and losses with small rational entries.

They serve :func:`~transitions.theorems.find_counterexample` and hypothesis's own ``@given``. All
objects are exact, and shrink towards small sizes and entries such as 0, 1 and 1/2.

A size is a number, a range ``(low, high)`` with both ends included, or a name. Within one case all
sizes of the same name are equal, so the objects fit together. A named size runs from 2 to the
search's ``max_size``, and to 3 under ``@given``. ``None`` is a size of that range which is shared
with nothing.
"""

from hypothesis.strategies import SearchStrategy

from lp.numerics.types import Array
from transitions.core import Loss, Transition, check_integer
from transitions.theorems._draws import LARGEST_SIZE, Draws, Size
from transitions.theorems._hypothesis import built

__all__ = ["corruptions", "garbled_pairs", "losses", "priors", "transitions"]


def _checked(size: Size, name: str) -> Size:
    if size is None or isinstance(size, str):
        return size
    ends = [check_integer(end, name) for end in (size if isinstance(size, tuple) else [size] * 2)]
    if len(ends) != 2 or not ends[0] <= ends[1] <= LARGEST_SIZE:
        raise ValueError(
            f"{name} must be a name, or a number or a range (low, high) within 1 to "
            f"{LARGEST_SIZE}; got {size!r}."
        )
    return ends[0], ends[1]


def transitions(*, inputs: Size = "parameters", outputs: Size = None) -> SearchStrategy[Transition]:
    """Transitions. By default they are experiments on the case's parameters.

    Parameters
    ----------
    inputs, outputs : size
        The numbers of columns and of rows.

    Returns
    -------
    SearchStrategy
        Of exact Transitions.

    Examples
    --------
    >>> import transitions as tr
    >>> from transitions.theorems import strategies
    >>> tr.theorems.find_counterexample(
    ...     lambda E, G: tr.dominates(E, G @ E),
    ...     E=strategies.transitions(outputs="x"),
    ...     G=strategies.transitions(inputs="x"),
    ...     cases=20,
    ... ).holds
    True
    """
    inputs, outputs = _checked(inputs, "inputs"), _checked(outputs, "outputs")
    return built(lambda draws: draws.transition(inputs, outputs))


def garbled_pairs(
    *,
    parameters: Size = "parameters",
    outcomes: Size = None,
    garbled: Size = None,
) -> SearchStrategy[tuple[Transition, Transition]]:
    """Pairs of an experiment and a garbling of it.

    Parameters
    ----------
    parameters, outcomes, garbled : size
        The numbers of parameters, and of the first and the second experiment's outcomes.

    Returns
    -------
    SearchStrategy
        Of pairs of exact Transitions.

    Examples
    --------
    >>> import transitions as tr
    >>> pairs = tr.theorems.strategies.garbled_pairs()
    >>> tr.theorems.find_counterexample(lambda p: tr.dominates(*p), p=pairs, cases=20).holds
    True
    """
    parameters = _checked(parameters, "parameters")
    outcomes, garbled = _checked(outcomes, "outcomes"), _checked(garbled, "garbled")

    def pair(draws: Draws) -> tuple[Transition, Transition]:
        source = draws.transition(parameters, outcomes)
        return source, draws.transition(source.shape[0], garbled) @ source

    return built(pair)


def corruptions(
    *, classes: Size = "parameters", observed: Size = None
) -> SearchStrategy[Transition]:
    """Corruptions that can be undone, with a condition number of at most 200.

    Parameters
    ----------
    classes, observed : size
        The numbers of true and of observed labels. The second is at least the first.

    Returns
    -------
    SearchStrategy
        Of exact Transitions.

    Examples
    --------
    >>> import transitions as tr
    >>> noises = tr.theorems.strategies.corruptions(classes=2, observed=(2, 4))
    >>> tr.theorems.find_counterexample(lambda T: tr.contraction(T) > 0, T=noises, cases=20).holds
    True
    """
    classes, observed = _checked(classes, "classes"), _checked(observed, "observed")
    return built(lambda draws: draws.corruption(classes, observed))


def priors(*, size: Size = "parameters", positive: bool = False) -> SearchStrategy[Array]:
    """Distributions.

    Parameters
    ----------
    size : size
        The number of entries.
    positive : bool
        Whether to leave out zeros.

    Returns
    -------
    SearchStrategy
        Of arrays of Fractions.

    Examples
    --------
    >>> import transitions as tr
    >>> priors = tr.theorems.strategies.priors(positive=True)
    >>> tr.theorems.find_counterexample(lambda p: p.max() < 1, p=priors, cases=20).holds
    True
    """
    size = _checked(size, "size")
    return built(lambda draws: draws.prior(size, positive))


def losses(*, actions: Size = None, parameters: Size = "parameters") -> SearchStrategy[Loss]:
    """Losses with entries in [0, 1].

    Parameters
    ----------
    actions, parameters : size
        The numbers of rows and of columns.

    Returns
    -------
    SearchStrategy
        Of exact Losses.

    Examples
    --------
    >>> import transitions as tr
    >>> losses = tr.theorems.strategies.losses(actions=2)
    >>> tr.theorems.find_counterexample(lambda L: L.matrix.max() <= 1, L=losses, cases=20).holds
    True
    """
    actions, parameters = _checked(actions, "actions"), _checked(parameters, "parameters")
    return built(lambda draws: draws.loss(actions, parameters))
