"""A fitted mean classifier without its estimator: all that it needs to score new rows."""

from dataclasses import dataclass

from lp.numerics.types import Array
from transitions.core import Run
from transitions.mean._kernel import Kernel, Rows
from transitions.mean._rule import Rule
from transitions.mean._sample import Sample


@dataclass(frozen=True)
class Scorer:
    """Class c has the score g_c(x) = Σ_i coefficients[i, c] K(sample.points[i], x)."""

    kernel: Kernel
    sample: Sample
    coefficients: Rows
    rule: Rule
    compressed: bool = False

    def class_scores(self, X: Rows, n_jobs: int | None, run: Run) -> Array:
        return self.kernel.sums(self.sample.points, self.coefficients, X, n_jobs, run)
