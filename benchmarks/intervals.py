"""Coverage and width of the two 95% intervals for a deficiency from counts, by simulation."""

from pathlib import Path

import numpy as np
from _harness import print_row

import transitions as tr

TRIALS = 200


def scenarios():
    """Each true pair, with the number of samples of a class."""
    folder = Path(__file__).parent.parent / "examples"
    a, b = (
        tr.read_csv(folder / f"{x}.csv", inputs_on="rows") for x in ("naive_bayes", "neighbours")
    )
    rng, n = np.random.default_rng(0), round(a.counts.sum(axis=0).mean())
    sparse, other = (rng.dirichlet(np.full(30, 0.05), 5).T for _ in range(2))
    garbling = rng.dirichlet(np.full(10, 0.1), 10).T
    yield "The README's tables", a.matrix, b.matrix, n
    yield "True dominance", b.matrix, garbling @ b.matrix, n
    yield "Equal tables", a.matrix, a.matrix, n
    yield "Sparse, 30 × 5", sparse, other, 15
    yield "Flat, 30 × 5, against perfect", np.full((30, 5), 1 / 30), np.eye(5), 15
    yield "Binary", *(tr.channels.binary_flips(*p).matrix for p in ((0.3, 0.2), (0.02, 0.1))), 30


def main():
    heads = "covered", "mean width"
    print_row(
        "Truth",
        "Samples a class",
        *(f"{m}: {h}" for m in ("Posterior", "Guaranteed") for h in heads),
        header=True,
    )
    rng = np.random.default_rng(1)
    for name, E, F, n in scenarios():
        truth = tr.deficiency(tr.Transition(E), tr.Transition(F)).value
        found = []
        for _ in range(TRIALS):
            counts = (rng.multinomial(n, T.T) for T in (E, F))
            d = tr.deficiency(*(tr.Transition.from_counts(x, inputs_on="rows") for x in counts))
            found.append(
                [d.confidence_interval(method=m, rng=rng) for m in ("posterior", "guaranteed")]
            )
        lower, upper = np.array(found).T
        covered, width = ((lower <= truth) & (truth <= upper)).mean(1), (upper - lower).mean(1)
        print_row(
            name, n, *(x for c, w in zip(covered, width, strict=True) for x in (f"{c:.1%}", w))
        )


if __name__ == "__main__":
    main()
