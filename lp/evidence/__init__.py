"""Confidence intervals for a deficiency between experiments that were sampled.

The deficiency of two counted tables is biased: it is above 0 for almost any two samples of one
experiment. So the items of each class are dealt into halves, a certificate is found on one half,
and it is checked on the other by a bet (see ``bets``). The bets of both halves and of a few deals
are averaged. The one assumption is that the items are independent, given their classes.
"""

from lp.evidence.interval import interval
from lp.evidence.roc import Hull, roc_hull
from lp.evidence.samples import Outcomes, Tally

__all__ = ["Hull", "Outcomes", "Tally", "interval", "roc_hull"]
