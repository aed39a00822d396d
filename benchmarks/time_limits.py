"""How long each long call takes under time_limit=2, on a problem near the largest that it accepts.

python benchmarks/time_limits.py [NAME ...]

Each runs in a fresh process. Making the input is not timed. A result's verify() must pass.
"""

import sys
import time
import warnings
from fractions import Fraction
from functools import partial

import numpy as np
import sympy
from _harness import isolated, print_machine, print_row, random_pair

import transitions as tr
from transitions.core.channels import erasure, symmetric

LIMIT = 2
t = sympy.Symbol("t")


def pair(*shape):
    return [tr.Transition(x) for x in random_pair(*shape)]


def table(n, k, seed=0):
    return tr.Transition(random_pair(n, 1, k, seed)[0])


def uniform(*shape):
    return np.random.default_rng(0).random(shape)


def counts(n, k, seed):
    cells = np.random.default_rng(seed).integers(1, 1000, (n, k))
    return tr.Transition.from_counts(cells, inputs_on="columns")


def stack(*shape):
    return np.swapaxes(np.random.default_rng(0).dirichlet(np.ones(3), (*shape, 3)), -1, -2)


def samples(n, d, k=10):
    return uniform(n, d), np.arange(n) % k


def steps(shift, points=2**21):
    return tr.Dichotomy.normal(shift, points=points).subsample(0.01).replicate(10**6)


def fit(estimator, *data, **options):
    return lambda **limits: estimator(**options, **limits).fit(*data)


def answers(n=10**6):
    rng = np.random.default_rng(0)
    return rng.integers(n // 3, size=n), rng.integers(2000, size=n), rng.integers(40, size=n)


def delta(E, F):
    return tr.deficiency(E, F).value


CALLS = {
    "deficiency": lambda: partial(tr.deficiency, *pair(5000, 5000, 10)),
    "deficiency, many parameters": lambda: partial(tr.deficiency, *pair(300, 300, 300)),
    "deficiency, smoothed": lambda: partial(tr.deficiency, *pair(19_000, 19_000, 10), tol=1e-3),
    "deficiency, highs": lambda: partial(tr.deficiency, *pair(1400, 1400, 10), method="highs"),
    "deficiency, cvxpy": lambda: partial(tr.deficiency, *pair(700, 700, 10), method="cvxpy"),
    "deficiency, closed form": lambda: partial(tr.deficiency, *pair(10**7, 10**7, 2)),
    "deficiency, exact": lambda: partial(
        tr.deficiency, counts(260, 10, 0), counts(260, 10, 1), exact=True
    ),
    "deficiency, models": lambda: partial(
        tr.deficiency, tr.models.binomial(3000), tr.models.binomial(6000), tol=1e-6
    ),
    "deficiency, dichotomies": lambda: partial(tr.deficiency, steps(1), steps(1.01), tol=1e-12),
    "le_cam_distance": lambda: partial(tr.le_cam_distance, *pair(5000, 5000, 10)),
    "dominates": lambda: partial(tr.dominates, *pair(5000, 5000, 10)),
    "compare": lambda: partial(tr.compare, {i: table(1000, 10, i) for i in range(12)}),
    "deficiencies": lambda: partial(tr.deficiencies, stack(2000, 1), stack(2000)),
    "deficiency_formula": lambda: partial(
        tr.deficiency_formula, symmetric(30, t), erasure(30, Fraction(1, 2)), (t, 0, 1)
    ),
    "restricted_deficiency": lambda: partial(
        tr.restricted_deficiency, *pair(200, 200, 10), "uniform", n_actions=4
    ),
    "minimax_risk": lambda: partial(tr.minimax_risk, table(9000, 100), uniform(100, 100)),
    "Dichotomy.delta": lambda: partial(steps(1).delta, np.linspace(0, 100, 10**6)),
    "copies_needed": lambda: partial(tr.copies_needed, table(10, 2), table(10, 2, 1), 10**5),
    "dominance_ratio": lambda: partial(tr.dominance_ratio, *pair(10**6, 10**6, 2)),
    "private_simulation": lambda: partial(tr.private_simulation, table(2000, 100), 1),
    "less_noisy": lambda: partial(tr.orders.less_noisy, erasure(100, 0.21), symmetric(100, 0.2)),
    "more_capable": lambda: partial(
        tr.orders.more_capable, erasure(100, 0.21), symmetric(100, 0.2)
    ),
    "input_degraded": lambda: partial(tr.orders.input_degraded, *[table(1000, 1000)] * 2),
    "includes": lambda: partial(tr.orders.includes, symmetric(7, 0.1), table(7, 7)),
    "kl_deficiency": lambda: partial(tr.orders.kl_deficiency, *pair(200, 200, 40)),
    "learn_features": lambda: partial(tr.learn_features, table(20_000, 10), 16, rng=0),
    "feature_curve": lambda: partial(tr.features.feature_curve, table(20_000, 10), 16, rng=0),
    "fewest_features": lambda: partial(tr.features.fewest_features, table(20_000, 10), 0.05),
    "features_for_losses": lambda: partial(
        tr.features.features_for_losses, table(20_000, 10), 16, list(uniform(20, 10, 10))
    ),
    "information_bottleneck": lambda: partial(
        tr.features.information_bottleneck, table(20_000, 10), 16
    ),
    "DeficiencyEncoder": lambda: fit(
        tr.DeficiencyEncoder, (5000 * uniform(10**5, 3)).astype(int), np.arange(10**5) % 10
    ),
    "reconstruction": lambda: partial(tr.reconstruction, table(500, 200)),
    "difficulty": lambda: partial(tr.labels.difficulty, table(500, 200), n=1000),
    "buy_labels": lambda: partial(
        tr.labels.buy_labels,
        {i: erasure(2, 1 - (1000 + i) / 2000) for i in range(200)},
        {i: 1000 + i + i % 3 / 7 for i in range(200)},
        10**9 + 0.5,
    ),
    "from_annotators": lambda: partial(
        tr.labels.from_annotators, *answers(5 * 10**5), classes=range(40)
    ),
    "NoiseCorrectedClassifier": lambda: fit(
        tr.NoiseCorrectedClassifier, *samples(10**5, 200), corruption="estimate"
    ),
    "certify_linear": lambda: partial(tr.pacbayes.certify_linear, *samples(10**5, 200, 2)),
    "MCFClassifier": lambda: fit(tr.MCFClassifier, *samples(20_000, 200)),
    "MCFClassifierCV": lambda: fit(tr.MCFClassifierCV, *samples(20_000, 200)),
    "explicit_loss": lambda: partial(
        tr.mcf.explicit_loss, *samples(20_000, 200, 2), uniform(200), n_copies=10**4
    ),
    "MeanClassifier": lambda: fit(tr.MeanClassifier, *samples(10**5, 200), gamma="loo"),
    "MeanFeatures": lambda: fit(tr.mean.MeanFeatures, uniform(50_000, 50), n_features=20),
    "MeanFeatures, held": lambda: fit(tr.mean.MeanFeatures, uniform(3000, 50), n_features=20),
    "mmd": lambda: partial(tr.mean.mmd, *samples(10**5, 200)),
    "mcf.verify": lambda: partial(tr.mcf.verify, tr.mcf.Laplace(1.0), bound="pairwise"),
    "check": lambda: partial(tr.theorems.check, "randomization", cases=10**6),
    "verify_all": lambda: partial(tr.theorems.verify_all, cases=10**4),
    "find_counterexample": lambda: partial(
        tr.theorems.find_counterexample, lambda E, F: delta(E, F) <= 1, cases=10**6, max_size=20
    ),
    "maximise": lambda: partial(tr.theorems.maximise, delta, cases=10**6, max_size=20),
}


def measure(name):
    warnings.simplefilter("ignore")
    call = CALLS[name]()
    start = time.perf_counter()
    try:
        result = call(time_limit=LIMIT, progress=False)
    except TimeoutError:
        return time.perf_counter() - start, "TimeoutError"
    seconds = time.perf_counter() - start
    if not hasattr(result, "verify"):
        return seconds, "a result"
    result.verify()
    return seconds, "verified"


if __name__ == "__main__":
    print_machine()
    print_row("call", "seconds", "ends with", header=True)
    for name in sys.argv[1:] or CALLS:
        try:
            print_row(name, *isolated(measure, name, limit=60)[0] or ("> 60", ""))
        except EOFError:
            print_row(name, "", "an error")
