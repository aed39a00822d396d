"""The identities behind the estimators, proved by sympy for every value of their symbols.

Losses are taken for one sample with two features, each with its own noise parameters. The
derived side integrates over one feature after the other; the claimed side is assembled from
the closed forms.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from transitions.mcf._derive import Expr, Variable, as_latex, derivation, tidy, v

w = sp.symbols("w_1 w_2", real=True)
b, y = sp.symbols("b y", real=True)
# Three classes: the true one has the weights w and b, and rival k has w + U[k] and b + c[k].
U = sp.Matrix(2, 2, sp.symbols("u_(1:3)(1:3)", real=True))
c = sp.symbols("c_1 c_2", real=True)
alpha = sp.Symbol("alpha", nonnegative=True)
_corrupted = sp.symbols("x̃_1 x̃_2", real=True)
_score = w[0] * _corrupted[0] + w[1] * _corrupted[1] + b


@dataclass(frozen=True)
class Check:
    """One claim about a noise, and whether it stood.

    Attributes
    ----------
    name : str
        What was checked.
    kind : {"symbolic", "numeric"}
        A proof by sympy, or a comparison of derived expressions with the code.
    holds : bool
        A symbolic check holds only if sympy proved it.
    detail : str
        The claim, or what was found in its place.
    latex : str
        The same, for LaTeX's maths mode.
    """

    name: str
    kind: str
    holds: bool
    detail: str
    latex: str


def indexed(variable: Variable, d: int) -> dict[Expr, Expr]:
    """The symbols of feature d, in place of the law's own."""
    return {s: sp.Symbol(f"{s.name}_{d + 1}", **s.assumptions0) for s in variable.symbols}


def _over_both(variable: Variable, expression: Expr) -> tuple[Expr, Expr]:
    domain = sp.true
    for d, corrupted in enumerate(_corrupted):
        found = variable.expectation(expression, corrupted)
        expression, where = (part.xreplace(indexed(variable, d)) for part in found)
        domain &= where
    return expression, domain


@lru_cache(maxsize=64)
def quadratic_loss(variable: Variable) -> Expr:
    return _over_both(variable, (_score - y) ** 2)[0]


@lru_cache(maxsize=64)
def exponential_loss(variable: Variable) -> tuple[Expr, Expr]:
    """The expected loss, and where it is finite."""
    return _over_both(variable, sp.exp(-y * _score))


@lru_cache(maxsize=64)
def pairwise_odds(variable: Variable) -> tuple[Expr, Expr]:
    """For each of three classes the mean of exp(its score − the true class's), and their domain."""
    rivals = (_score + U[k, :].dot(_corrupted) + c[k] for k in range(2))
    odds = (_over_both(variable, sp.exp(score - _score)) for score in (_score, *rivals))
    means, domains = zip(*odds, strict=True)
    return sp.ImmutableMatrix(means), sp.And(*domains)


@lru_cache(maxsize=1024)
def _vanishes(expression: Expr) -> bool:
    """Whether sympy proves it to be 0. One value that is not saves a long search for a proof."""
    symbols = sorted(expression.free_symbols, key=str)
    value = expression.xreplace({s: sp.Rational(1, 3 + i) for i, s in enumerate(symbols)})
    if abs(complex(value)) > 1e-6:
        return False
    return tidy(expression) == 0 or sp.simplify(expression) == 0


def _identity(name: str, derived: Expr, claimed: Expr) -> Check:
    difference = derived - claimed
    entries = difference if isinstance(difference, sp.MatrixBase) else [difference]
    if all(map(_vanishes, entries)):
        return Check(name, "symbolic", True, str(claimed), as_latex(claimed))
    latex = rf"{as_latex(derived)} \neq {as_latex(claimed)}"
    return Check(name, "symbolic", False, f"derived {derived}, claimed {claimed}", latex)


def _concavity() -> Check:
    """log(c + z) is concave: c = 1 gives the bound for two classes, c = 0 that for more."""
    z, c = sp.Symbol("z", positive=True), sp.Symbol("c", nonnegative=True)
    second = sp.Derivative(sp.log(c + z), z, 2)
    claim = rf"{as_latex(second)} = {as_latex(second.doit())} < 0"
    holds = bool(second.doit().is_negative)
    return Check("concavity for Jensen's bound", "symbolic", holds, f"{second.doit()} < 0", claim)


def proofs(variable: Variable, gaussian: bool, pairwise: bool) -> Iterator[Check]:
    derived = derivation(variable)
    yield _identity("total probability", derived.total, sp.S.One)
    closed = {}
    for name in ("mean", "variance", "mgf"):
        if (claimed := variable.read(name)) is not None:
            yield _identity(name, getattr(derived, name), claimed)
        form = getattr(derived, name) if claimed is None else claimed
        closed[name] = [form.xreplace(indexed(variable, d)) for d in range(2)]

    # The intercept is the weight of a third feature, with mean 1 and no variance.
    theta, mean = sp.Matrix([*w, b]), sp.Matrix([*closed["mean"], 1])
    variance = sp.diag(*closed["variance"], 0)
    quadratic = quadratic_loss(variable)
    claimed = (mean.dot(theta) - y) ** 2 + theta.dot(variance * theta)
    yield _identity("quadratic loss", quadratic, claimed)

    # A convex function is least where its gradient vanishes: at the normal equations.
    gradient = (quadratic + alpha * (w[0] ** 2 + w[1] ** 2)).diff(theta)
    normal = (mean * mean.T + variance + sp.diag(alpha, alpha, 0)) * theta - y * mean
    yield _identity("normal equations", gradient / 2, normal)

    factors = (mgf.subs(v, -y * weight) for mgf, weight in zip(closed["mgf"], w, strict=True))
    product = sp.exp(-y * b) * sp.Mul(*factors)
    yield _identity("exponential loss", exponential_loss(variable)[0], product)
    yield _concavity()

    if gaussian:
        (x1, sigma1), (x2, sigma2) = (indexed(variable, d).values() for d in range(2))
        ridge = (w[0] * x1 + w[1] * x2 + b - y) ** 2 + (sigma1 * w[0]) ** 2 + (sigma2 * w[1]) ** 2
        yield _identity("ridge regression", quadratic, ridge)

    if pairwise:
        # The logistic loss is the logarithm of the summed odds, so concavity bounds its mean.
        def rival(k: int) -> Expr:
            pairs = zip(closed["mgf"], U[k, :], strict=True)
            return sp.exp(c[k]) * sp.Mul(*(mgf.subs(v, apart) for mgf, apart in pairs))

        odds = sp.Matrix([1, rival(0), rival(1)])
        yield _identity("pairwise bound", pairwise_odds(variable)[0], odds)
