"""The result of comparing many experiments."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.comparison._report import Report, ranking_of
from transitions.comparison._results import Deficiency
from transitions.comparison._sampling import readings
from transitions.core import Interval, Shown, clipped, describe, html_view, listing, table_text


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """Deficiencies between named experiments, and how each stands to each other.

    Attributes
    ----------
    deficiencies : DataFrame
        The error with which the row simulates the column: the middle of its bounds.
    dominance : DataFrame
        Whether the row is proved to dominate the column, which no sample can prove.
    to_identity : Series
        Each one's deficiency to perfect information. Lower is better, so it ranks them. It is
        empty for Models, which are all as far from it as can be.
    results : dict
        The :class:`Deficiency`, with its certificate, of each ordered pair of names.
    incomparable : dict
        For each pair ``(a, b)`` of which neither dominates, two :class:`Deficiency` results:
        the witness of the first is a loss that favours b, and that of the second favours a.
    intervals, to_identity_intervals : DataFrame
        Confidence intervals, ``lower`` and ``upper``, for those of the two kinds of deficiency
        that involve a table of counts.
    confidence : float or None
        The probability that all of the intervals hold at once; if posterior, all of either table.
    weighted : bool
        Whether a prior was given.
    interval : str
        What that probability is: ``"guaranteed"``, ``"approximate"`` since the items are in
        groups, or ``"posterior"``.
    undecided : tuple
        The pairs (source, target) whose bounds or intervals neither prove dominance nor refute
        it. They are False in ``dominance``.
    orders : DataFrame or None
        With ``orders=True``, the strongest order in which the row is above the column:
        "Blackwell", "less noisy", "more capable", "none" or "undecided".
    to_identity_results : dict
        The :class:`Deficiency` behind each entry of ``to_identity``.
    """

    deficiencies: pd.DataFrame
    dominance: pd.DataFrame
    to_identity: pd.Series
    results: dict[tuple[Hashable, Hashable], Any]
    incomparable: dict[tuple[Hashable, Hashable], tuple[Any, Any]]
    intervals: pd.DataFrame
    to_identity_intervals: pd.DataFrame
    confidence: float | None
    weighted: bool
    interval: str = "guaranteed"
    undecided: tuple[tuple[Hashable, Hashable], ...] = ()
    orders: pd.DataFrame | None = None
    to_identity_results: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def _gaps(self) -> dict[tuple[Hashable, Hashable], Interval]:
        """The interval of each pair (source, target) that involves counts."""
        ends = self.intervals.to_numpy().tolist()
        return {pair: Interval(*x) for pair, x in zip(self.intervals.index, ends, strict=True)}

    @cached_property
    def _firsts(self) -> Array:
        """The position of the first experiment in each one's class."""
        order = _transitive(self.dominance.to_numpy())
        return (order & order.T).argmax(axis=1)

    @property
    def classes(self) -> tuple[tuple[Hashable, ...], ...]:
        """The names, grouped into experiments that dominate one another."""
        names = self.dominance.index
        return tuple(tuple(names[self._firsts == first]) for first in np.unique(self._firsts))

    @property
    def hasse(self) -> tuple[tuple[Hashable, Hashable], ...]:
        """The edges (better, worse) of the Hasse diagram; each class goes by its first name.

        Between counted tables an edge means "ahead". Edges that form a circle are left out.
        """
        firsts = np.unique(self._firsts)
        names = list(self.dominance.index[firsts])
        above = _transitive(self.dominance.to_numpy())[np.ix_(firsts, firsts)]
        above |= [[self.relation(a, b) == "ahead" for b in names] for a in names]
        above &= ~_transitive(above).T
        paths = _transitive(above)
        return tuple((names[i], names[j]) for i, j in np.argwhere(above & ~(paths @ paths)))

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The experiments, nearest to perfect information first.

        Beside ``to_identity`` it has the number of ``items`` that each counted, its ``accuracy``
        on them, and the ``reading`` of its predictions. What does not apply is None.
        """
        return ranking_of(self.to_identity_results)

    def relation(self, a: Hashable, b: Hashable) -> str:
        """How one experiment stands to another.

        Parameters
        ----------
        a, b : name
            Two of the experiments.

        Returns
        -------
        str
            If either was counted: "ahead" if ``a`` is shown to win some decision problem and ``b``
            none, "behind" for the reverse, "incomparable" if each is shown to win one, and
            otherwise "undecided". If both are known: "dominates", "dominated", "equivalent" or
            "incomparable"; or "undecided" if the bounds leave either direction open.
        """
        if (a, b) in self._gaps:
            wins, loses = self._gaps[b, a].lower > 0, self._gaps[a, b].lower > 0
            return ("undecided", "ahead", "behind", "incomparable")[wins + 2 * loses]
        names = list(self.dominance.index)
        if unknown := [name for name in (a, b) if name not in names]:
            raise ValueError(f"There is no experiment {listing(unknown)} among {listing(names)}.")
        if (a, b) in self.undecided or (b, a) in self.undecided:
            return "undecided"
        i, j = names.index(a), names.index(b)
        there, back = int(self.dominance.iat[i, j]), int(self.dominance.iat[j, i])
        return ("incomparable", "dominates", "dominated", "equivalent")[there + 2 * back]

    def explain(self, a: Hashable, b: Hashable) -> str:
        """The :meth:`relation` in words, with the decision behind each gap that counts show.

        Parameters
        ----------
        a, b : name
            Two of the experiments.

        Returns
        -------
        str
            A few lines, as in the printed report.
        """
        return "\n".join(self._report.pair(a, b))

    @cached_property
    def _report(self) -> Report:
        return Report(self, self._gaps)

    def _title(self) -> str:
        form = "weighted by the prior" if self.weighted else "worst case"
        if not all(getattr(d, "proved", True) for d in self.results.values()):
            form += ", not all proved"
        tables = [d.source for d in self.to_identity_results.values() if isinstance(d, Deficiency)]
        form = "; ".join([form, *readings(*tables)])
        return f"Deficiencies ({form}): the row simulates the column"

    def _tables(self) -> dict[str, pd.DataFrame]:
        def cell(a: Hashable, b: Hashable, dominates: bool) -> str:
            return (
                "0" if dominates else describe(self.results[a, b].lower, self.results[a, b].upper)
            )

        names, order = list(self.dominance.index), self.dominance.to_numpy()
        cells = [
            [cell(a, b, order[i, j]) for j, b in enumerate(names)] for i, a in enumerate(names)
        ]
        tables = {"": pd.DataFrame(cells, *self.dominance.axes)}
        if self.orders is not None:
            tables["The strongest order in which the row is above the column"] = self.orders
        if distances := [describe(d.lower, d.upper) for d in self.to_identity_results.values()]:
            frame = pd.DataFrame({"value": distances}, self.to_identity.index)
            tables["Deficiency to perfect information"] = frame
        return tables

    def _facts(self) -> dict[str, str]:
        groups = {
            "Equivalent": [" = ".join(map(clipped, names)) for names in self.classes if names[1:]],
            "Dominates": [f"{clipped(a)} > {clipped(b)}" for a, b in self.hasse],
            "Incomparable": [f"{clipped(a)} and {clipped(b)}" for a, b in self.incomparable],
            "Undecided": [f"whether {clipped(a)} > {clipped(b)}" for a, b in self.undecided],
        }
        return {
            kind: "; ".join(lines[:6]) + (f"; {len(lines) - 6} more" if lines[6:] else "")
            for kind, lines in groups.items()
            if lines
        }

    def _text(self) -> str:
        if len(self.to_identity_intervals):
            return self._report.text()
        tables = [
            f"{caption}\n{table_text(x)}".lstrip("\n") for caption, x in self._tables().items()
        ]
        facts = [f"{kind}: {text}" for kind, text in self._facts().items()]
        return "\n".join([self._title(), tables[0], *facts, *tables[1:]])

    def _repr_html_(self) -> str:
        if len(self.to_identity_intervals):
            return self._report.html()
        return html_view(self._title(), self._facts(), self._tables())


def _transitive(relation: Array) -> Array:
    closed = relation.copy()
    for via in range(len(closed)):
        closed |= np.outer(closed[:, via], closed[via])
    return closed
