"""Formulas in a symbol, certificate files, and files for Lean.

python benchmarks/proofs.py formulas | families | files | lean [--data FOLDER]
"""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from _harness import print_machine, print_row, random_pair, timed
from sympy import Rational

import transitions as tr
from transitions.comparison import checker

C, t, HALF = tr.channels, sympy.Symbol("t"), Rational(1, 2)


def binomials(n, chances, high):
    name = f"Binomial {n}, {n + 1} at {chances}"
    return name, C.binomial(n, chances), C.binomial(n + 1, chances), high


def formulas(_):
    cases = [
        ("erasure(3, t), symmetric(3, 1/5)", C.erasure(3, t), C.symmetric(3, Rational(1, 5)), 1),
        ("symmetric(3, t), erasure(3, 1/2)", C.symmetric(3, t), C.erasure(3, HALF), 1),
        binomials(1, [0, t, 1], 1),
        binomials(3, [t, 1 - t], HALF),
        *(binomials(n, [t, HALF, 1 - t], HALF) for n in (2, 7, 12)),
    ]
    print_row("Source, target", "Pieces", "Parts", "Find, s", "Verify, s", header=True)
    for name, *pair, high in cases:
        sympy.core.cache.clear_cache()
        find, f = timed(lambda: tr.deficiency_formula(*pair, (t, 0, high)), most=1)  # noqa: B023
        parts = sum(len(piece.parts) for piece in f.pieces)
        print_row(name, len(f.pieces), parts, find, timed(f.verify, most=1)[0])


def family(rng, n, k):
    """Columns of small whole numbers that move linearly with t, divided by their sums."""
    a, b = (rng.integers(0, 4, (n, k)) + (np.arange(n) == rng.integers(n))[:, None] for _ in "ab")
    weights = (1 - t) * a.astype(object) + t * b.astype(object)
    return tr.Transition(weights / weights.sum(axis=0))


def families(_):
    rng, pieces, points, wrong, count = np.random.default_rng(1), 0, 0, 0, 30
    for i in range(count):
        n, m, k = rng.integers(2, 5, 3)
        pair, prior = (family(rng, n, k), family(rng, m, k)), [None, "uniform"][i % 2]
        f = tr.deficiency_formula(*pair, (t, 0, 1), prior)
        f.verify()
        pieces += len(f.pieces)
        ends = [0, *(piece.high for piece in f.pieces if piece.high.is_Rational)]
        for point in [*ends, *(Rational(int(j), 997) for j in rng.integers(1, 997, 5))]:
            d = tr.deficiency(*(T.subs({t: point}) for T in pair), prior, exact=True)
            points, wrong = points + 1, wrong + (f.formula.subs(t, point) != d.value)
    print_row("Families", "Pieces", "Points", "Unequal to exact=True", header=True)
    print_row(count, pieces, points, wrong)


def files(data):
    binomial, (p, q) = tr.models.binomial, sympy.symbols("p q")
    draws = tr.Model([p / 2, (1 - p) / 2, q / 2, (1 - q) / 2], {p: (0, 1), q: (0, 1)}).replicate(4)
    cases = {
        "(300, 300, 10)": tr.deficiency(*random_pair(300, 300, 10)),
        "Binomial 20, 21 to 1e-6": tr.deficiency(binomial(20), binomial(21), tol=1e-6),
        "Two parameters to 1e-4": tr.deficiency(binomial(2).tensor(binomial(2)), draws, tol=1e-4),
    }
    if data:
        paths = (data / f"cifar10n/confusion_{name}.csv" for name in ("worst", "aggregate"))
        pair = [tr.read_csv(path, inputs_on="rows") for path in paths]
        cases["CIFAR-10N"] = tr.deficiency(*pair)
        cases["CIFAR-10N, exact"] = tr.deficiency(*pair, exact=True)
        frame = pd.read_csv(data / "imagenet_predictions/predictions.csv")
        pair = [tr.Transition.from_samples(frame.truth, frame[x]) for x in ("network", "improved")]
        cases["ImageNet"] = tr.deficiency(*pair)
    print_row("Result", "kB", "Save, s", "Load, s", "checker.py, s", "Bounds widen by", header=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.json")
        for name, d in cases.items():
            save, _ = timed(lambda: d.save(path), most=1)  # noqa: B023
            load, back = timed(lambda: tr.load_certificate(path), most=1)
            check, _ = timed(lambda: checker.check(path.read_text()), most=1)
            wider = float(back.upper - back.lower - (d.upper - d.lower))
            print_row(name, round(path.stat().st_size / 1000), save, load, check, wider)


def lean(_):
    """It needs ``lean`` on the PATH."""
    print_row("Source, target, parameters", "kB", "Write, s", "Lean, s", "Peak MiB", header=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "Proof.lean")
        for shape in (10, 10, 10), (30, 30, 10):
            d = tr.deficiency(*random_pair(*shape))
            write, _ = timed(lambda: d.to_lean(path), most=1)  # noqa: B023
            check, _ = timed(lambda: subprocess.check_output(["lean", path]), most=1)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
            print_row(shape, round(path.stat().st_size / 1000), write, check, peak)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (formulas, families, files, lean)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, help="the folder of real data sets")
    arguments = parser.parse_args()
    print_machine("sympy", "python-flint")
    parts[arguments.part](arguments.data)
