"""δ(ε) after many copies, beside dp_accounting's privacy loss distributions.

python benchmarks/dichotomies.py

Both libraries run at their defaults, in fresh processes, and answer for both directions. ε is where
our δ is 0.001, so that the question stays of interest at any number of copies.
"""

import numpy as np
from _harness import isolated, print_machine, print_row, timed

import transitions as tr

RATE, LIMIT = 0.01, 120
Q = 0.1 * np.exp(0.05 * np.linspace(-1, 1, 10))
TEN = np.column_stack([np.full(10, 0.1), Q / Q.sum()])
MECHANISMS = {
    "normal": lambda: tr.Dichotomy.normal(1).subsample(RATE),
    "Laplace": lambda: tr.Dichotomy.laplace(1).subsample(RATE),
    "ten outcomes": lambda: tr.Dichotomy(TEN),
}


def ours(name, n, epsilon):
    MECHANISMS[name]().delta(1)
    return timed(lambda: tuple(MECHANISMS[name]().replicate(n).delta(epsilon, progress=False)))


def theirs(name, n, epsilon, pessimistic):
    from dp_accounting.pld import privacy_loss_distribution as pld

    def answer():
        if name == "ten outcomes":
            logs = (dict(enumerate(np.log(column))) for column in TEN.T)
            one = pld.from_two_probability_mass_functions(*logs, pessimistic, symmetric=False)
        else:
            make = pld.from_gaussian_mechanism if name == "normal" else pld.from_laplace_mechanism
            options = {"pessimistic_estimate": pessimistic, "use_connect_dots": pessimistic}
            one = make(1, sampling_prob=RATE, **options)
        return float(one.self_compose(n).get_delta_for_epsilon(epsilon))

    return timed(answer)


if __name__ == "__main__":
    print_machine("dp-accounting")
    columns = "ε", "our δ", "their δ", "narrower by", "ours, s", "theirs, s", "theirs / ours", "MiB"
    print_row("mechanism", "copies", *columns, header=True)
    for name, make in MECHANISMS.items():
        for n in (100, 1000, 10_000, 100_000):
            epsilon = float(f"{make().replicate(n).epsilon(1e-3).upper:.3g}")
            (seconds, (lower, upper)), peak = isolated(ours, name, n, epsilon)
            (_, low), (took, high) = (
                isolated(theirs, name, n, epsilon, side, limit=LIMIT)[0] for side in (False, True)
            )
            assert low <= upper and lower <= high, (lower, upper, low, high)
            brackets = f"{lower:.7g} to {upper:.7g}", f"{low:.4g} to {high:.7g}"
            ratio = (high - low) / (upper - lower)
            print_row(
                name, n, epsilon, *brackets, ratio, seconds, took, took / seconds, round(peak)
            )
