"""The report on a comparison of counted tables, as text and as HTML."""

import html
import itertools
import textwrap
from collections import Counter
from collections.abc import Hashable, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import numpy as np
import pandas as pd

from transitions.comparison._decision import decision
from transitions.comparison._sampling import READINGS, guesses_of
from transitions.core import Interval, Transition, clipped, describe, items_of
from transitions.core.observed import class_sizes

_IN_FULL = 5  # experiments, up to which every pair is put in words
_VERDICTS = {"ahead": "Ahead of", "behind": "Behind", "incomparable": "Incomparable"}
_SENTENCES = {
    "ahead": "{a} is ahead of {b}",
    "dominates": "{a} dominates {b}",
    "equivalent": "{a} and {b} are equivalent",
    "incomparable": "{a} and {b} are incomparable: each wins some decision",
    "undecided": "{a} and {b} are undecided",
}
_LEVELS = {
    "guaranteed": "{} confidence intervals, guaranteed to hold all at once for independent items",
    "approximate": "{} confidence intervals, all at once; approximate, as the items are in groups",
    "posterior": "{} posterior intervals (not guaranteed)",
}


def ranking_of(distances: Mapping[Hashable, Any]) -> pd.DataFrame:
    """A row for each experiment, from its deficiency to perfect information."""
    names = sorted(distances, key=lambda name: round(distances[name].value, 7))
    rows = [(distances[name].value, *_facts(distances[name].source)) for name in names]
    columns = ["to_identity", "items", "accuracy", "reading"]
    return pd.DataFrame(rows, pd.Index(names, tupleize_cols=False), columns, dtype=object)


def _facts(table: Any) -> tuple[int | None, float | None, str | None]:
    """Its number of items, its accuracy on them, and how they were read."""
    if not isinstance(table, Transition) or (sizes := class_sizes(table)) is None:
        return None, None, None
    items, guesses, total = items_of(table), guesses_of(table), int(sizes.sum())
    reading = items.reading if items else "counts"
    if reading == "scores":
        return total, float((table.matrix * sizes).max(axis=1).sum() / total), reading
    if guesses is None or not total:
        return total, None, reading
    counts = np.asarray(table.counts if items is None else items.counts(table.shape))
    given = counts.sum(axis=1)
    unused = set(range(len(sizes))) - set(guesses[given > 0])
    if unused and given[guesses < 0].sum() > total / 10:  # It has a code of its own, such as ±1.
        return total, None, reading
    return total, float(counts[guesses[:, None] == np.arange(len(sizes))].sum() / total), reading


def _outward(end: float, rounding: str) -> str:
    """Three decimals, or enough for two digits."""
    number = Decimal(repr(round(end, 12)))
    return (
        f"{number.quantize(Decimal(10) ** min(number.adjusted() - 1, -3), rounding):f}"
        if end
        else "0"
    )


def _brackets(interval: Interval) -> str:
    return f"[{_outward(interval.lower, ROUND_FLOOR)}, {_outward(interval.upper, ROUND_CEILING)}]"


def _estimate(d: Any) -> str:
    """The value to three decimals or two digits, unless the bounds are too far apart for that."""
    if d.upper - d.lower > 1e-7:
        return describe(d.lower, d.upper)
    value = float(d.value)
    return (
        f"{value:.3f}" if value >= 0.01 else np.format_float_positional(value, 2, False, False, "-")
    )


class Report:
    """The words for a ``Comparison``, whose intervals by (source, target) are the ``gaps``."""

    def __init__(self, comparison: Any, gaps: Mapping[tuple[Hashable, Hashable], Interval]) -> None:
        self.c, self.gaps = comparison, gaps
        self.shown = {name: clipped(name) for name in comparison.dominance.index}
        if len(set(self.shown.values())) < len(self.shown):
            self.shown = {name: clipped(name, 1000) for name in self.shown}

    def pair(self, a: Hashable, b: Hashable) -> list[str]:
        """The verdict, and then a line for each gap that is shown."""
        relation = self.c.relation(a, b)
        if relation in ("behind", "dominated"):
            return self.pair(b, a)
        first, second = self.shown[a], self.shown[b]
        verdict = _SENTENCES[relation].format(a=first, b=second)
        if (a, b) not in self.gaps:
            return [f"{verdict}."]
        there, back = (_outward(self.gaps[x].upper, ROUND_CEILING) for x in ((b, a), (a, b)))
        if relation == "undecided":
            return [f"{verdict}: the first may win by up to {there}, the second by up to {back}."]
        if relation == "ahead":
            verdict += f" by {self._gap(b, a)}; the reverse gap is at most {back}."
            return [verdict, f"  It {self._decision(b, a)}."]
        wins = (
            f"  {self.shown[y]}, by {self._gap(x, y)}: it {self._decision(x, y)}."
            for x, y in ((b, a), (a, b))
        )
        return [f"{verdict}.", *wins]

    def _gap(self, source: Hashable, target: Hashable) -> str:
        return f"{_estimate(self.c.results[source, target])} {_brackets(self.gaps[source, target])}"

    def _decision(self, source: Hashable, target: Hashable) -> str:
        return decision(self.c.results[source, target], self.gaps[source, target].lower)

    @property
    def _tables(self) -> list[Transition]:
        return [d.source for d in self.c.to_identity_results.values()]

    def _heading(self) -> str:
        d = next(iter(self.c.to_identity_results.values()))
        sizes = sorted(set(self.c.ranking["items"].dropna()))
        items = " to ".join(f"{size:,}" for size in dict.fromkeys(sizes[:1] + sizes[-1:]))
        groups = [x.groups.max() + 1 for x in map(items_of, self._tables) if x and x.grouped]
        counted = f"{items} items" if sizes else "Counts"
        counted += f" in {min(groups):,} groups and" if groups else " in"
        weights, prior = "weighted by the prior", np.asarray(d.prior, dtype=float)
        seen = sum(x for x in map(class_sizes, self._tables) if x is not None)
        if not d.weighted:
            weights = "in the worst case"
        elif np.ptp(prior) < 1e-12:
            weights = "weighted equally"
        elif np.allclose(prior * np.sum(seen), seen) and np.any(seen):
            weights = "weighted by their observed shares"
        return f"{counted} {len(prior):,} classes, {weights}"

    def _ranking(self) -> pd.DataFrame:
        ranking, rows = self.c.ranking, []
        ends = self.c.to_identity_intervals
        intervals = dict(zip(ends.index, ends.to_numpy().tolist(), strict=True))
        for name, (_, items, accuracy, reading) in ranking.iterrows():
            distance = _estimate(self.c.to_identity_results[name])
            if name in intervals:
                distance += f" {_brackets(Interval(*intervals[name]))}"
            row = {
                "Model": self.shown[name],
                "Items": "-" if items is None else f"{items:,}",
                "Read as": reading or ("derived" if name in intervals else "known"),
                "Accuracy": "-" if accuracy is None else f"{accuracy:.1%}",
                "Gap to perfect": distance,
            }
            if len(ranking) > _IN_FULL:
                found = Counter(self.c.relation(name, other) for other in ranking.index)
                row |= {title: str(found[verdict]) for verdict, title in _VERDICTS.items()}
            rows.append(row)
        frame = pd.DataFrame(rows)
        usual = {"Items": frame["Items"].nunique() == 1}
        usual["Read as"] = frame["Read as"].isin(["labels", "counts"]).all()
        return frame.drop(columns=[column for column, same in usual.items() if same])

    def _verdicts(self) -> list[str]:
        names = list(self.c.ranking.index)
        pairs = list(itertools.combinations(names, 2))
        if len(names) <= _IN_FULL:
            return [line for pair in pairs for line in self.pair(*pair)]
        found = Counter(self.c.relation(*pair).replace("behind", "ahead") for pair in pairs)
        words = {
            "ahead": "with one ahead",
            "dominates": "ordered",
            "dominated": "ordered in reverse",
        }
        counts = ", ".join(f"{size:,} {words.get(x, x)}" for x, size in found.most_common())
        return [
            f"Of {len(pairs):,} pairs: {counts}. The first model against the next four:",
            *(line for pair in pairs[: _IN_FULL - 1] for line in self.pair(*pair)),
            "For another pair, use explain(a, b) on the result, or the command's --json.",
        ]

    def _notes(self) -> list[str]:
        level = _LEVELS[self.c.interval].format(f"{100 * self.c.confidence:g}%")
        notes = [
            "A gap (Le Cam's deficiency) is the most saved per item, over decisions with costs "
            "from 0 to 1.",
            f"In brackets: {level}.",
            "Other figures describe the sample, which overstates small gaps.",
        ]
        if self.gaps:
            notes.append(
                '"Ahead" means that one model is shown to win some decision, and the other is not.'
            )
        records = [x for x in map(items_of, self._tables) if x]
        sampled = self.c.to_identity_intervals
        paired = len(records) == len(sampled) and all(x.are_those_of(records[0]) for x in records)
        if len(sampled) > 1 and not paired:
            notes.append("The guarantee takes separate tables to count different items.")
        read = {items.reading for items in records}
        if "scores" in read:
            notes.append("Scores are read by thresholds, and their accuracy is at the best one.")
        if "probabilities" in read:
            notes.append(f"The gaps are those of the {READINGS['probabilities']}.")
        return notes

    def text(self) -> str:
        frame = self._ranking()
        rows = [list(frame.columns), *frame.to_numpy().tolist()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        ranking = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        middle = "\n".join(self._verdicts()) or repr(self._tables[0])
        notes = "\n".join(textwrap.fill(note, 100) for note in self._notes())
        return "\n\n".join([self._heading(), ranking, middle, notes])

    def html(self) -> str:
        verdicts = "".join(
            f'<div style="margin-left: {2 * line.startswith(" ")}em">{html.escape(line)}</div>'
            for line in self._verdicts()
        )
        parts = [
            f"<p><strong>{html.escape(self._heading())}</strong></p>",
            self._ranking().to_html(escape=True, border=0, index=False),
            verdicts or f"<pre>{html.escape(repr(self._tables[0]))}</pre>",
            f"<p><small>{html.escape(' '.join(self._notes()))}</small></p>",
        ]
        # The classes stop MathJax from typesetting a label with dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
