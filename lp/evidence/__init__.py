"""Confidence intervals for a deficiency between experiments that were sampled.

The deficiency of two counted tables is biased: it is above 0 for almost any two samples of one
experiment. So the items of each class are dealt into two parts, a certificate is found on the
first, and it is checked on the second by a bet (see ``bets``). The bets of a few deals are
averaged. The one assumption is that the items are independent, given their classes.
"""

from lp.evidence.interval import interval
from lp.evidence.roc import roc_hull
from lp.evidence.samples import Outcomes, Tally

__all__ = ["Outcomes", "Tally", "interval", "roc_hull"]
