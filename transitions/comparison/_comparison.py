"""The result of comparing many experiments."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import Shown, clipped, html_view, listing, table_text


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """Deficiencies between named experiments, and their Blackwell order.

    Attributes
    ----------
    deficiencies : DataFrame
        The error with which the row simulates the column.
    dominance : DataFrame
        Whether the row dominates the column.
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
    confidence : float
        The probability that all of the intervals hold at once; if posterior, all of either table.
    weighted : bool
        Whether a prior was given.
    interval : str
        How the intervals were made: ``"guaranteed"``, or ``"posterior"``, which is not.
    undecided : tuple
        The pairs (source, target) whose bounds neither prove dominance nor refute it. They are
        False in ``dominance``.
    orders : DataFrame or None
        With ``orders=True``, the strongest order in which the row is above the column:
        "Blackwell", "less noisy", "more capable", "none" or "undecided".
    """

    deficiencies: pd.DataFrame
    dominance: pd.DataFrame
    to_identity: pd.Series
    results: dict[tuple[Hashable, Hashable], Any]
    incomparable: dict[tuple[Hashable, Hashable], tuple[Any, Any]]
    intervals: pd.DataFrame
    to_identity_intervals: pd.DataFrame
    confidence: float
    weighted: bool
    interval: str = "guaranteed"
    undecided: tuple[tuple[Hashable, Hashable], ...] = ()
    orders: pd.DataFrame | None = None

    @cached_property
    def _order(self) -> tuple[Array, Array]:
        """Dominance made transitive (within a tolerance it may not be), and each one's class."""
        order = self.dominance.to_numpy(copy=True)
        for via in range(len(order)):
            order |= np.outer(order[:, via], order[via])
        return order, (order & order.T).argmax(axis=1)

    @property
    def classes(self) -> tuple[tuple[Hashable, ...], ...]:
        """The names, grouped into experiments that dominate one another."""
        firsts = self._order[1]
        return tuple(tuple(self.dominance.index[firsts == first]) for first in np.unique(firsts))

    @property
    def hasse(self) -> tuple[tuple[Hashable, Hashable], ...]:
        """The edges (better, worse) of the Hasse diagram; each class goes by its first name."""
        order, firsts = self._order
        firsts = np.unique(firsts)
        above = order[np.ix_(firsts, firsts)] & ~np.eye(len(firsts), dtype=bool)
        names = list(self.dominance.index[firsts])
        return tuple((names[i], names[j]) for i, j in np.argwhere(above & ~(above @ above)))

    def relation(self, a: Hashable, b: Hashable) -> str:
        """How one experiment stands to another.

        Parameters
        ----------
        a, b : name
            Two of the experiments.

        Returns
        -------
        str
            "dominates", "dominated", "equivalent" or "incomparable"; or "undecided" if the bounds
            leave either direction open.
        """
        names = list(self.dominance.index)
        if unknown := [name for name in (a, b) if name not in names]:
            raise ValueError(f"There is no experiment {listing(unknown)} among {listing(names)}.")
        if (a, b) in self.undecided or (b, a) in self.undecided:
            return "undecided"
        i, j = names.index(a), names.index(b)
        there, back = int(self.dominance.iat[i, j]), int(self.dominance.iat[j, i])
        return ("incomparable", "dominates", "dominated", "equivalent")[there + 2 * back]

    def _title(self) -> str:
        form = "weighted by the prior" if self.weighted else "worst case"
        if not all(getattr(d, "proved", True) for d in self.results.values()):
            form += ", not all proved"
        return f"Deficiencies ({form}): the row simulates the column"

    def _tables(self) -> dict[str, pd.DataFrame]:
        ranking = self.to_identity.to_frame("value")
        tables = {"": self.deficiencies}
        if self.orders is not None:
            tables["The strongest order in which the row is above the column"] = self.orders
        name = "confidence intervals"
        if self.interval == "posterior":
            name = "posterior intervals (not guaranteed)"
        if len(self.to_identity_intervals):
            level = f"with {100 * self.confidence:g}% {name} from the counts"
            known = self.to_identity_intervals.reindex(ranking.index)
            bounds = {end: known[end].fillna(ranking["value"].astype(float)) for end in known}
            tables[f"Deficiency to perfect information, {level}"] = ranking.assign(**bounds)
        elif len(ranking):
            tables["Deficiency to perfect information"] = ranking
        if len(self.intervals):
            arrows = [f"{clipped(a, 18)} → {clipped(b, 18)}" for a, b in self.intervals.index]
            tables[f"{name.capitalize()}, source → target"] = self.intervals.set_axis(arrows)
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
        tables = [
            f"{caption}\n{table_text(x)}".lstrip("\n") for caption, x in self._tables().items()
        ]
        facts = [f"{kind}: {text}" for kind, text in self._facts().items()]
        return "\n".join([self._title(), tables[0], *facts, *tables[1:]])

    def _repr_html_(self) -> str:
        return html_view(self._title(), self._facts(), self._tables())
