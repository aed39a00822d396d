"""The theorems, a module for each topic.

One side of each comes from the library's public functions. The other comes from the definition,
by enumeration, quadrature or another program, and so repeats the library's formulas on purpose.
"""

from transitions.theorems._statements import (
    comparison,
    families,
    features,
    labels,
    mcf,
    mean,
    orders,
    pacbayes,
)
from transitions.theorems._theorem import Theorem

THEOREMS = {
    value.name: value
    for topic in (comparison, families, orders, features, labels, mean, pacbayes, mcf)
    for value in vars(topic).values()
    if isinstance(value, Theorem)
}
