"""How often the PAC-Bayes certificates fail, and how tight they are on real data.

python benchmarks/certificates.py [PART ...] [--data FOLDER]
"""

import numpy as np
from _harness import print_row
from mcf_data import DOMAINS, counts, run, split
from scipy import sparse, special, stats
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import transitions as tr
from transitions.pacbayes import certify, certify_linear, kl_bound

C = tr.channels
FLIPS = C.binary_flips(0.1, 0.3)
DELTAS = 0.5, 0.05


def held_out(_):
    """Exactly: a wrong rule disagrees with 200 labels a binomial number of times."""
    n, risks = 200, np.linspace(0.005, 0.995, 199)
    columns = "worst failure rate", "bound at 10% disagreement", "with Maurer's 2√n"
    print_row("One model: flips", "δ", *columns, header=True)
    for rate in (0, 0.05):
        noise, disagreement = C.symmetric(2, rate), rate + (1 - 2 * rate) * risks
        chances = stats.binom.pmf(np.arange(n + 1)[:, None], n, disagreement)
        for delta in DELTAS:
            y, guesses = np.zeros(n, int), np.tri(n + 1, n, -1, dtype=int)
            bounds = np.array([certify(y, guess, noise, delta=delta).bound for guess in guesses])
            failures = (chances * (bounds[:, None] < risks)).sum(axis=0)
            maurer = (kl_bound(0.1, kl=0, n=n, delta=delta) - rate) / (1 - 2 * rate)
            print_row(rate, delta, failures.max(), bounds[n // 10], maurer)


def sources(_):
    """The source of each label depends on its sample. The rule's clean risk is 0.15."""
    corruptions = {"clean": C.identity(2), "flipped": FLIPS, "erased": C.erasure(2, 0.5)}
    rng, trials = np.random.default_rng(0), 1000
    print_row("Three sources: δ", f"failures in {trials}", "mean bound", header=True)
    for delta in DELTAS:
        bounds = []
        for _ in range(trials):
            x = rng.random(1000)
            y = (x > 0.3).astype(int)
            names = np.where(x < 0.4, "flipped", rng.choice(["clean", "erased"], len(x)))
            for name, T in corruptions.items():
                y[names == name] = T.sample(y[names == name], rng=rng)
            bounds.append(certify(y, x > 0.45, corruptions, sources=names, delta=delta).bound)
        print_row(delta, np.sum(np.less(bounds, 0.15)), np.mean(bounds))


def errors(certificate, X, y):
    """Of a classifier drawn from the posterior, on average, and of the vote."""
    squares = X.power(2).sum(axis=1) if sparse.issparse(X) else np.square(X).sum(axis=1)
    spread = np.sqrt(squares + certificate.intercept_scale**2)
    margins = np.where(y == certificate.classes[1], 1, -1) * (
        X @ certificate.coef + certificate.intercept
    )
    drawn = special.ndtr(-np.divide(margins, spread, out=np.zeros(len(y)), where=spread > 0))
    return drawn.mean(), np.mean(certificate.predict(X) != y)


def linear_coverage(_):
    """Two Gaussian classes. The truth is taken on 20,000 fresh rows with clean labels."""
    rng, trials = np.random.default_rng(0), 200

    def draw(n, features, shift):
        y = (rng.random(n) < 0.4).astype(int)
        X = rng.normal(size=(n, features))
        X[:, 0] += shift * (2 * y - 1) + 1
        return X, y

    columns = "flips", f"failures in {trials}", "mean bound", "mean truth", "least slack"
    print_row("certify_linear, δ = 0.5: rows, features, shift", *columns, header=True)
    for n, *shape in (50, 100, 0), (100, 2, 1.5), (2000, 10, 1.5):
        test = draw(20_000, *shape)
        for name, T in ("none", C.identity(2)), ("0.1, 0.3", FLIPS):
            samples = (draw(n, *shape) for _ in range(trials))
            fits = [certify_linear(X, T.sample(y, rng=rng), T, delta=0.5) for X, y in samples]
            bounds, truths = np.array([(c.bound, errors(c, *test)[0]) for c in fits]).T
            means = bounds.mean(), truths.mean(), (bounds - truths).min()
            print_row((n, *shape), name, np.sum(bounds < truths), *means)


def counted(_):
    """The corruption is counted on trusted labels. The rule given to certify has a risk of 0.2."""
    rng = np.random.default_rng(0)

    def table(T, size):
        counts = rng.multinomial(size, T.matrix.T)
        return tr.Transition.from_counts(counts, inputs_on="rows", margins=False)

    def rule(T, noise):
        y = rng.integers(k := T.shape[1], size=20_000)
        guesses = (y + (rng.random(len(y)) < 0.2) * rng.integers(1, k, len(y))) % k
        return certify(T.sample(y, rng=rng), guesses, noise).bound, 0.2

    def linear(T, noise):
        y = rng.integers(2, size=20_000)
        X = rng.normal(size=(len(y), 2)) + np.outer(y, [2, 0])
        c = certify_linear(X[:5000], T.sample(y[:5000], rng=rng), noise)
        return c.bound, errors(c, X[5000:], y[5000:])[0]

    columns = "classes", "trusted a class", "runs", "failures", "median bound", "median risk"
    print_row("Flips of 0.2, δ = 0.05", *columns, header=True)
    for call, k, runs in (rule, 2, 200), (rule, 10, 40), (linear, 2, 100):
        for size in 20, 50, 200, 1000:
            T = C.symmetric(k, 0.2)
            bounds, risks = np.transpose([call(T, table(T, size)) for _ in range(runs)])
            medians = np.median(bounds), np.median(risks)
            print_row(call.__name__, k, size, runs, np.sum(bounds < risks), *medians)


def real_sets(folder):
    X, digit = load_digits(return_X_y=True)
    yield "digits, odd or even", (X[::2], digit[::2] % 2), (X[1::2], digit[1::2] % 2)
    with np.load(folder / "mnist_mcf_demo" / "mnist.npz") as file:
        pairs = [(file[f"X_{part}"] / 255, file[f"y_{part}"]) for part in ("train", "test")]
    yield "MNIST, odd or even", *((X, y % 2) for X, y in pairs)
    yield "MNIST, 3 or 8", *((X[np.isin(y, (3, 8))], y[np.isin(y, (3, 8))] // 8) for X, y in pairs)
    for domain in DOMAINS:
        X, labels = counts(folder, domain)
        yield f"Amazon {domain}", *split(X.sign(), labels, labels["fold"] == 0)


def linear_real(options):
    columns = "rows", "flips", "bound", "test error, drawn", "vote", "logistic regression"
    print_row("certify_linear, δ = 0.05", *columns, header=True)
    for name, (X, y), test in real_sets(options.data):
        for rate in (0, 0.2):
            noise = C.symmetric(2, rate)
            noisy = noise.sample(y, rng=0)
            certificate = certify_linear(X, noisy, noise)
            peer = 1 - LogisticRegression(max_iter=5000).fit(X, noisy).score(*test)
            print_row(name, len(y), rate, certificate.bound, *errors(certificate, *test), peer)


if __name__ == "__main__":
    run(
        {p.__name__: p for p in (held_out, sources, linear_coverage, counted, linear_real)}, __doc__
    )
