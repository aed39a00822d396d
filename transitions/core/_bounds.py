"""How every answer that lies between two bounds is held and printed."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from transitions.core._display import Shown, html_view, number_text

TOLERANCE = 1e-8


class Interval(NamedTuple):
    """A lower and an upper bound.

    Attributes
    ----------
    lower, upper : number or array
        The two ends.
    """

    lower: Any
    upper: Any


def _outward(bound: Any, digits: int, rounding: str) -> str:
    return f"{float(Context(digits, rounding).create_decimal(repr(float(bound)))):.{digits}g}"


def describe(lower: Any, upper: Any) -> str:
    """Bounds in as few words as keep rounding from being read as a value."""
    if lower == upper:
        return number_text(upper if isinstance(upper, Fraction) else float(upper) + 0.0)
    if lower == 0:
        return f"≤ {_outward(upper, 2, ROUND_CEILING)}"
    if upper - lower <= 1e-6 * abs(lower):
        for digits in (6, 5, 4):  # Close bounds may still lie on two sides of a rounding.
            if (text := f"{float(lower):.{digits}g}") == f"{float(upper):.{digits}g}":
                return text
    return f"between {_outward(lower, 6, ROUND_FLOOR)} and {_outward(upper, 6, ROUND_CEILING)}"


def verdict(lower: Any, upper: Any, limit: Any, *, proved: bool = True) -> bool | None:
    """Whether a quantity between these bounds is at most ``limit``, or None if they cannot say.

    ``limit`` is the rounding of the input, unless the user gave a ``tol``. An upper bound that
    is not ``proved`` settles nothing.
    """
    if lower > limit:
        return False
    return True if proved and upper <= limit else None


class Bounded(Shown):
    """An answer between ``lower`` and ``upper``, which are ``converged`` if as close as asked.

    A subclass holds those three, and writes its ``_text`` around ``_headline``.
    """

    if TYPE_CHECKING:

        @property
        def lower(self) -> Any: ...
        @property
        def upper(self) -> Any: ...
        @property
        def converged(self) -> bool: ...

    @property
    def value(self) -> Any:
        """The middle of the bounds, or 0 if they are 0 and at most 1e-8."""
        if self.lower == 0 and self.upper <= TOLERANCE:
            return self.lower
        return (self.lower + self.upper) / 2

    def __float__(self) -> float:
        return float(self.value)

    def _headline(self, name: str, *notes: str) -> str:
        """As in "Deficiency between 0.1 and 0.2 (worst case, not converged)"."""
        said = ", ".join([*filter(None, notes), *([] if self.converged else ["not converged"])])
        return f"{name} {describe(self.lower, self.upper)}" + (f" ({said})" if said else "")

    def _view(self, tables: dict[str, Any] | None = None, **facts: Any) -> str:
        """The HTML of the text, both bounds, and any further facts and captioned tables."""
        bounds = {
            "lower bound": _outward(self.lower, 6, ROUND_FLOOR),
            "upper bound": _outward(self.upper, 6, ROUND_CEILING),
        }
        return html_view(self._text(), bounds | facts, tables)

    def _repr_html_(self) -> str:
        return self._view()


class Certified(Bounded):
    """Bounds that come with a certificate, from which a subclass recomputes them."""

    def verify(self) -> Interval:
        """Recompute the bounds from the certificate, without the solver.

        Returns
        -------
        Interval
            What the certificate proves. An exact result is checked in rationals.

        Raises
        ------
        ValueError
            If the certificate is malformed or does not prove ``lower`` and ``upper``.
        """
        lower, upper, slack = self._recomputed()
        if not (lower >= self.lower - slack and upper <= self.upper + slack):
            raise ValueError(
                f"The certificate proves [{float(lower)}, {float(upper)}], "
                f"not [{float(self.lower)}, {float(self.upper)}]."
            )
        return Interval(min(lower, upper), upper)

    def _recomputed(self) -> tuple[Any, Any, Any]:
        """The two bounds that the certificate gives, and how far rounding may have moved each."""
        raise NotImplementedError
