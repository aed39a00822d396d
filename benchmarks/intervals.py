"""Intervals from samples: coverage by simulation, widths on real data, and a million rows.

Usage: intervals.py coverage [TRIALS [PATTERN]] | real DATA_FOLDER | scale DATA_FOLDER
"""

import contextlib
import io
import json
import re
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _harness import isolated, print_machine, print_row
from scipy import stats

import transitions as tr
from transitions.cli import main as command
from transitions.core import items_of

EXAMPLES = Path(__file__).parent.parent / "examples"


def counted(counts):
    return tr.Transition.from_counts(counts, inputs_on="columns", margins=False)


def draw(T, y, rng):
    """An outcome of the matrix T for each class in y."""
    return (np.cumsum(T, axis=0)[:-1, y] < rng.random(len(y))).sum(axis=0)


def classes(sizes):
    return np.arange(len(sizes)).repeat(sizes)


# Each kind of sample is a function of a generator, which returns two tables and their true pair.


def labels(E, F, sizes, *, garbling=None, pairing=True):
    def sample(rng):
        y = classes(sizes)
        a = draw(E, y, rng)
        b = draw(F, y, rng) if garbling is None else draw(garbling, a, rng)
        tables = tr.from_predictions(y, {"a": a, "b": b}).values()
        return [T if pairing else counted(T.counts) for T in tables], (E, F)

    return sample


def separate(E, F, sizes):
    def sample(rng):
        pairs = zip((E, F), sizes, strict=True)
        tables = [counted(rng.multinomial(n, T.T).T) if n else tr.Transition(T) for T, n in pairs]
        return tables, (E, F)

    return sample


def coupled(E, F, sizes, sign):
    """Two tables of the same items, whose errors go together (sign 1) or avoid each other (−1)."""

    def sample(rng):
        y, tables = classes(sizes), []
        luck = rng.random(len(y)) - 0.5
        for T, u in ((E, 0.5 + luck), (F, 0.5 + sign * luck)):
            counts = np.zeros(T.shape, dtype=int)
            np.add.at(counts, ((np.cumsum(T, axis=0)[:-1, y] < u).sum(axis=0), y), 1)
            tables.append(counted(counts))
        return tables, (E, F)

    return sample


def scores(shifts, sizes, step):
    """Normal scores, rounded to multiples of the step."""
    edges = np.r_[-np.inf, np.arange(-7, 9, step) + step / 2, np.inf]
    true = [np.diff(stats.norm.cdf(edges[:, None], [0, shift]), axis=0) for shift in shifts]

    def sample(rng):
        y = classes(sizes)
        answers = {j: np.round(rng.normal(x * y) / step) + 0.5 for j, x in enumerate(shifts)}
        return list(tr.from_predictions(y, answers).values()), true

    return sample


def probabilities(sizes):
    """A model with 24 rows of probabilities. The truth is that of the cells that they fall in."""
    rows = np.random.default_rng(0).dirichlet([0.6] * 3, 24)
    T = rows / rows.sum(axis=0)

    def sample(rng):
        y = classes(sizes)
        which = draw(T, y, rng)
        answers = {"top": rows.argmax(axis=1)[which], "all": rows[which]}
        tables, true = list(tr.from_predictions(y, answers).values()), []
        for table in tables:
            cell = np.zeros(len(rows), dtype=int)
            cell[which] = items_of(table).outcomes
            true.append((np.arange(table.shape[0])[:, None] == cell) @ T)
        return tables, true

    return sample


def grouped(groups, size, errors):
    """Each group has its own error rate for each model, uniform between 0 and twice the mean."""

    def sample(rng):
        y, group = rng.integers(3, size=groups * size), np.arange(groups).repeat(size)
        rates = rng.uniform(0, 2 * np.array(errors), (groups, 2))[group].T
        answers = {j: (y + (rng.random(len(y)) < rate)) % 3 for j, rate in enumerate(rates)}
        true = [(1 - e) * np.eye(3) + e * np.roll(np.eye(3), 1, axis=0) for e in errors]
        return list(tr.from_predictions(y, answers, groups=group).values()), true

    return sample


def settings():
    A, B = (
        x.matrix for x in tr.read_predictions(EXAMPLES / "predictions.csv", truth="truth").values()
    )
    rng = np.random.default_rng(0)
    sparse, other = (rng.dirichlet(np.full(30, 0.05), 5).T for _ in range(2))
    garbling = 0.8 * np.eye(10) + 0.2 * rng.dirichlet(np.full(10, 0.1), 10).T
    noisy, clean = (tr.channels.symmetric(3, p).matrix for p in (0.4, 0.1))
    flips = [tr.channels.binary_flips(*p).matrix for p in ((0.3, 0.2), (0.02, 0.1))]
    halves = [tr.channels.symmetric(2, p).matrix for p in (0.45, 0.35)]
    return {
        "The README's tables": labels(A, B, [180] * 10),
        "True dominance": labels(B, garbling @ B, [100] * 10, garbling=garbling),
        "Equal": labels(noisy, noisy, [200] * 3),
        "Lopsided and tiny classes": labels(noisy, clean, [1000, 30, 1]),
        "Sparse, 30 × 5": labels(sparse, other, [40] * 5),
        "Separate": separate(*flips, (50, 1000)),
        "Separate, equal": separate(noisy, noisy, (200, 200)),
        "One known": separate(noisy, clean, (100, None)),
        "Same items, taken as separate": labels(
            A, garbling @ A, [100] * 10, garbling=garbling, pairing=False
        ),
        "Same items, agreeing": coupled(A, B, [180] * 10, 1),
        "Same items, opposed": coupled(*halves, [1000] * 2, -1),
        "Same items, opposed, equal": coupled(halves[1], halves[1], [1000] * 2, -1),
        "Scores": scores((1, 2), [500, 500], 0.002),
        "Scores, equal": scores((1, 1), [300, 300], 0.002),
        "Tied scores, lopsided": scores((1, 2), [900, 60], 0.5),
        "Probabilities": probabilities([600] * 3),
        "25 groups of 60": grouped(25, 60, (0.3, 0.1)),
        "10 groups of 200, equal": grouped(10, 200, (0.2, 0.2)),
        "300 groups of 4": grouped(300, 4, (0.3, 0.1)),
    }


def coverage(trials="200", only=""):
    """The trials take the worst case and the observed prior in turn."""
    print_row("Setting", "95%: covered", "mean width", "50%: covered", "verdicts", header=True)
    for name, sample in settings().items():
        if not re.search(only, name):
            continue
        rng, rows, verdicts = np.random.default_rng(1), [], []
        for trial in range(int(trials)):
            (tables, true), prior = sample(rng), (None, "observed")[trial % 2]
            d = tr.deficiency(*tables, prior)
            truth = tr.deficiency(*map(tr.Transition, true), list(d.prior) if prior else None)
            found = [d.confidence_interval(level) for level in (0.95, 0.5)]
            covered = [x.lower <= truth.upper and truth.lower <= x.upper for x in found]
            rows.append([*covered, found[0].upper - found[0].lower])
            if "equal" in name.lower():
                c = tr.compare(dict(enumerate(tables)), prior)
                verdicts.append(c.relation(0, 1) != "undecided")
        high, low, width = np.mean(rows, axis=0)
        share = f"{np.mean(verdicts):.1%}" if verdicts else ""
        print_row(name, f"{high:.1%}", width, f"{low:.1%}", share)


def real(folder):
    folder = Path(folder)
    crowd = pd.read_csv(folder / "cifar10n/labels.csv.gz")
    z = np.load(folder / "cifar10_probabilities/outputs.npz")
    votes = z["votes"] / z["votes"].sum(axis=1, keepdims=True)
    tops = {"network": z["network"].argmax(axis=1), "vote": votes.argmax(axis=1)}
    digits = tr.read_predictions(EXAMPLES / "predictions.csv", truth="truth")
    y, rng = np.arange(2000) % 2, np.random.default_rng(0)
    print_row("Source, target", "Prior", "Value", "95% interval", header=True)
    for models, prior in [
        (digits, None),
        (digits, "uniform"),
        (tr.from_predictions(crowd["clean"], crowd[["random1", "aggregate"]]), "uniform"),
        (tr.from_predictions(z["truth"], tops), "uniform"),
        (tr.from_predictions(y, {f"shift {x}": rng.normal(x * y) for x in (1, 2)}), None),
    ]:
        d = tr.deficiency(*models.values(), prior)
        print_row(
            ", ".join(models), prior, d.value, "[{:.3f}, {:.3f}]".format(*d.confidence_interval())
        )
    days = pd.read_csv(folder / "solar_flares/c1.csv").assign(noise=rng.random(577))
    for models in [
        tr.from_predictions(
            z["truth"], {"votes": votes, "all": z["network"], "top": tops["network"]}
        ),
        tr.from_predictions(days["y"], days[["NOAA", "noise", "CLIM120", "ASSA"]]),
    ]:
        print("\nAhead:", tr.compare(models, "observed").hasse)


def compared(*arguments):
    """The command's seconds, and the share of the ordered pairs whose gap it shows."""
    start = time.perf_counter()
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        command(["compare", *map(str, arguments), "--truth", "truth", "--json"])
    intervals = [x for row in json.loads(out.getvalue())["intervals"] for x in row if x]
    return time.perf_counter() - start, np.mean([lower > 0 for lower, _ in intervals])


def scale(folder):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1_000_000)
    frame = pd.DataFrame({f"score {x}": stats.norm.cdf(rng.normal(x * y)) for x in (1, 1.1, 2)})
    frame = frame.assign(truth=y, a=rng.normal(y) > 0.5, b=rng.normal(2 * y) > 1)
    print_machine("pandas")
    print_row("File", "Seconds", "Peak MiB", "Ordered pairs shown", header=True)
    judges = Path(folder, "llm_judges/judges.csv")
    with tempfile.TemporaryDirectory() as scratch:
        frame.to_csv(million := Path(scratch, "million.csv"), index=False, float_format="%.8f")
        for name, arguments in {
            "A million rows, three scores and two labels": [million],
            "33 judges, uniform prior": [judges, "--prior", "uniform"],
            "ImageNet, two models": [Path(folder, "imagenet_predictions/predictions.csv")],
        }.items():
            (seconds, share), peak = isolated(compared, *arguments)
            print_row(name, seconds, round(peak), f"{share:.0%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", tr.OrientationWarning)
    {"coverage": coverage, "real": real, "scale": scale}[sys.argv[1]](*sys.argv[2:])
