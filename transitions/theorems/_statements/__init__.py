"""The theorems, a module for each topic.

One side of each comes from the library's public functions. The other comes from the definition,
by enumeration, quadrature or another program, and so repeats the library's formulas on purpose.
"""

from types import ModuleType

from transitions.theorems._statements import (
    comparison,
    families,
    features,
    information,
    labels,
    mcf,
    mean,
    orders,
    pacbayes,
)
from transitions.theorems._theorem import Theorem

# By topic. A module's docstring introduces its theorems in the manual.
TOPICS = {
    "Comparing experiments": comparison,
    "Families of experiments": families,
    "Weaker orders": orders,
    "Entropies and divergences": information,
    "Features": features,
    "Corrupted labels": labels,
    "The mean classifier": mean,
    "PAC-Bayes": pacbayes,
    "Marginalized corrupted features": mcf,
}


def theorems_of(topic: ModuleType) -> list[Theorem]:
    return [value for value in vars(topic).values() if isinstance(value, Theorem)]


THEOREMS = {each.name: each for topic in TOPICS.values() for each in theorems_of(topic)}
