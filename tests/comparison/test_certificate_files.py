"""Certificate files, read by the library and by the referee's checker."""

import copy
import dataclasses
import datetime
import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

import transitions as tr
from transitions.comparison import checker
from transitions.io import certificate_format, certificate_writer

SAMPLES = Path(__file__).parent / "samples"


def stored(name):
    return json.loads((SAMPLES / f"certificate_{name}.json").read_text())


def pair(exact=True):
    def table(counts, outputs):
        frame = pd.DataFrame(counts, outputs, pd.Index(["a", "b", "c"], name="truth"))
        T = tr.Transition.from_counts(frame, inputs_on="columns")
        return T if exact else tr.Transition(T.to_frame())

    return (
        table([[5, 2, 1], [2, 4, 9]], pd.Index(["no", "yes"], name="answer")),
        table([[7, 1, 0], [1, 5, 2], [1, 0, 5]], [10, 20, 30]),
    )


def random_pair(n, m, k):
    rng = np.random.default_rng(0)
    return [rng.dirichlet(np.ones(size), k).T for size in (n, m)]


def verdicts(text, path):
    """Whether the library and the checker each accept it."""
    path.write_text(text if isinstance(text, str) else json.dumps(text))
    found = []
    for check, errors in (
        (lambda: tr.load_certificate(path), ValueError),
        (lambda: checker.check(path.read_text()), Exception),
    ):
        try:
            check()
        except errors:
            found.append(False)
        else:
            found.append(True)
    return found


def is_proved(c):
    """The two bounds as the manual defines them, on dense arrays."""
    read = np.vectorize(Fraction, otypes=[object])
    E, F, p = (read(c[x]["entries"]) / read(c[x]["totals"]) for x in ("source", "target", "prior"))
    L, G = read(c["witness"]["entries"]), np.zeros((len(F), len(E)), dtype=object)
    for y, x, entry in c["garbling"]["entries"]:
        G[y, x] = Fraction(entry)
    risks = [((L * p.T) @ T.T).min(axis=0).sum() for T in (E, F)]
    errors = abs(G @ E - F).sum(axis=0) / 2
    return (
        all((T.sum(axis=0) == 1).all() for T in (E, F, G, p))
        and L.max() <= 1
        and Fraction(c["lower"]) <= max(risks[0] - risks[1], 0)
        and Fraction(c["upper"]) >= (errors @ p[:, 0] if c["weighted"] else errors.max())
    )


def places(value, path=()):
    """The path to every part of a JSON value, and that part."""
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key), part
            yield from places(part, (*path, key))


def altered(document, path, new):
    part = result = copy.deepcopy(document)
    for key in path[:-1]:
        part = part[key]
    if new is ...:
        del part[path[-1]]
    else:
        part[path[-1]] = new
    return result


@pytest.fixture
def file(tmp_path):
    return tmp_path / "proof.json"


@pytest.fixture
def sample():
    return stored("1_exact")


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize(("rational", "exact"), [(True, True), (True, False), (False, False)])
def test_round_trip(file, rational, exact, prior):
    d = tr.deficiency(*pair(rational), prior, exact=exact)
    d.save(file)
    back = tr.load_certificate(file)
    assert is_proved(json.loads(file.read_text())) and "Proved" in checker.check(file.read_text())
    assert (back.source, back.target, back.source.is_exact) == (d.source, d.target, rational)
    assert (back.weighted, back.method, back.converged) == (d.weighted, d.method, True)
    assert back.source.to_frame().index.name == "answer" and back.prior.labels == ("a", "b", "c")
    assert back.lower <= d.lower <= d.upper <= back.upper and type(back.upper) is type(d.upper)
    assert back.upper - back.lower <= (0 if exact else 1e-14)
    assert back.verify() == pytest.approx(d.verify())


@pytest.mark.parametrize("kind", ["exact", "floats"])
def test_files_of_version_1_stay_readable(kind):
    path = SAMPLES / f"certificate_1_{kind}.json"
    d = tr.load_certificate(path)
    truth = tr.deficiency(*pair(), None if kind == "exact" else "uniform", exact=True).value
    assert d.lower <= truth <= d.upper < truth + 1e-14 and d.target.outputs == (10, 20, 30)
    command = [sys.executable, "-I", "-S", checker.__file__, path]
    assert subprocess.check_output(command, text=True).startswith("Proved: ")


def test_the_checker_is_short_and_fails_aloud(file):
    assert len(Path(checker.__file__).read_text(encoding="utf-8").splitlines()) < 260
    file.write_text("{}")
    run = subprocess.run([sys.executable, "-ISO", checker.__file__, file], capture_output=True)
    assert (run.returncode, run.stdout, run.stderr[:10]) == (1, b"", b"Not proved")


@pytest.mark.parametrize("kind", ["exact", "floats"])
def test_an_altered_number_is_accepted_only_if_the_proof_stands(file, kind):
    document, refused = stored(f"1_{kind}"), set()
    for path, old in places(document):
        if isinstance(old, str) and {"entries", "totals", "lower", "upper"} & set(path):
            for change in (Fraction(1, 7), Fraction(1, 10**12), Fraction(-1, 10**12)):
                new = altered(document, path, str(Fraction(old) + change))
                expected = Fraction(old) + change >= 0 and bool(is_proved(new))
                assert verdicts(new, file) == [expected] * 2, (path, change)
                refused |= set() if expected else {path[0]}
    assert refused == {"source", "target", "prior", "witness", "garbling", "lower", "upper"}


def test_an_altered_label_is_refused(file, sample):
    for name in ("source", "target", "prior", "witness", "garbling"):
        for side in ("rows", "columns"):
            labels = sample[name][side]
            free = (name, side) in {("witness", "rows"), ("prior", "columns")}
            for new in (["other", *labels[1:]], labels[::-1]):
                assert verdicts(altered(sample, (name, side), new), file) == [free] * 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["1_exact", "2_polynomial", "2_finite"])
def test_the_checkers_agree_on_any_damage(file, name):
    sample = stored(name)
    free = {"notes", "weighted"} | (set() if name == "1_exact" else {"witness", "symbols"})
    for path, old in places(sample):
        for new in (..., True, -1, [], "NaN"):
            ours, theirs = verdicts(altered(sample, path, new), file)
            harmless = path[0] in free or {"rows", "columns"} & set(path)
            assert ours == theirs and (not ours or harmless or new == old), (path, new)


def test_a_weighted_bound_does_not_pass_for_the_worst_case(file):
    tr.deficiency(*pair(), [Fraction(1, 10), Fraction(1, 10), Fraction(4, 5)]).save(file)
    assert verdicts(json.loads(file.read_text()) | {"weighted": False}, file) == [False, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "version is 3, and only versions 1 and 2"),
        ('"version": 1', '"version": true', "version is true"),
        ('"version": 1', '"version": 1, "version": 1', "'version' is repeated"),
        ('"lower": ', '"lower": NaN, "x": ', "bare NaN"),
        ('"lower": ', '"lower": 0.0, "x": ', "bare 0.0"),
        ('"lower": ', '"lower": false, "x": ', "lower has false"),
        ('"lower": ', '"lower": "1e999999999", "x": ', "3 in an exponent"),
        ('"lower": ', '"lower": "1e-999999999", "x": ', "3 in an exponent"),
        ('"lower": ', '"lower": "0/0", "x": ', "needs text such as"),
        ('"lower": ', f'"lower": "1/{"9" * 5000}", "x": ', "4,000 digits"),
        ('"lower": ', '"lower": "1", "x": ', "short of the one claimed"),
        ('"upper": ', '"upper": "0", "x": ', "above the one claimed"),
        ('"upper": ', f'"x": {"[" * 200_000}', "nested too deeply"),
        ('"columns": ["no"', '"columns": ["No"', 'source.rows has "no" where garbling.columns'),
        ('"garbling"', '"garble"', "lacks garbling"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals_name_the_cause(file, old, new, message):
    text = (SAMPLES / "certificate_1_exact.json").read_text()
    assert verdicts(text.replace(old, new), file) == [False, False]
    with pytest.raises(ValueError, match=message):
        tr.load_certificate(file)


def test_truncated_files(file):
    text = (SAMPLES / "certificate_1_exact.json").read_text().rstrip()
    for end in [*range(0, len(text), 29), len(text) - 1]:
        assert verdicts(text[:end], file) == [False, False]
        with pytest.raises(ValueError, match="truncated"):
            tr.load_certificate(file)


def test_limits_on_bytes_and_arithmetic(file, sample, monkeypatch):
    rows = [[f"1/{10**3000 + 7 * i + j}" for j in range(3)] for i in range(200)]
    witness = {"rows": list(range(200)), "columns": ["a", "b", "c"], "entries": rows}
    file.write_text(json.dumps(sample | {"witness": witness}))
    monkeypatch.setattr(certificate_format, "MAX_WORK", 10**8)
    monkeypatch.setattr(checker, "MAX_WORK", 10**8)
    with pytest.raises(ValueError, match="too long"):
        checker.check(file.read_text())
    with pytest.raises(tr.TooLargeError, match="fractions are so long"):
        tr.load_certificate(file)
    monkeypatch.setattr(certificate_format, "MAX_BYTES", 500)
    before = file.read_text()
    for call in (tr.load_certificate, tr.deficiency(*pair()).save):
        with pytest.raises(tr.TooLargeError, match="500 bytes"):
            call(file)
    assert file.read_text() == before


def test_labels_keep_their_kinds(file):
    labels = ["é\n\ud800", -3, (1, ("x", 2.5), None), 0.1, Fraction(1, 3), True]
    labels += [pd.Timestamp("2020-01-02 03:04:05.000000006"), datetime.date(2021, 1, 1)]
    E, F = random_pair(9, 2, 2)
    tr.deficiency(tr.Transition(E, outputs=[*labels, 2j]), F).save(file)
    back = tr.load_certificate(file)
    assert back.source.outputs == (*labels, "2j") and back.source.inputs is None
    assert list(map(type, back.source.outputs[:-1])) == list(map(type, labels))
    tr.deficiency(F, tr.Transition(F, outputs=[2j, "2j"])).save(file)
    assert tr.load_certificate(file).target.outputs == ('{"other": "2j"}', '"2j"')


@pytest.mark.parametrize(
    "experiments",
    [
        ([[1.0]], [[1.0]]),
        ([[0.5, 0.5], [0.5, 0.5], [0, 0]], [[1, 5e-324], [1e-300, 1]]),
        (tr.channels.symmetric(3, 0.1), tr.channels.symmetric(3, 0.2)),
        (tr.channels.binomial(60, [0.01, 0.5]), tr.channels.binomial(61, [0.01, 0.5])),
        [T.astype(np.float32) for T in random_pair(40, 30, 4)],
    ],
)
def test_floats_of_every_size_are_saved_with_tight_bounds(file, experiments):
    d = tr.deficiency(*experiments)
    d.save(file)
    assert is_proved(json.loads(file.read_text()))
    back = tr.load_certificate(file)
    assert (back.lower, back.upper) == pytest.approx((d.lower, d.upper), abs=1e-14)


@pytest.mark.slow
def test_large_garblings_are_saved_sparse_or_refused(file):
    d = tr.deficiency(*random_pair(5100, 5100, 2))
    d.save(file)
    assert file.stat().st_size < 3e6
    assert tr.load_certificate(file).verify() == pytest.approx(d.verify(), abs=1e-12)
    with pytest.warns(tr.AccuracyWarning):
        d = tr.deficiency(*random_pair(6000, 6000, 3), time_limit=0)
    with pytest.raises(tr.TooLargeError, match="limit"):
        d.save(file)


@pytest.mark.parametrize("exact", [False, True])
def test_a_false_result_is_not_saved(file, exact):
    d = tr.deficiency(*pair(), exact=exact)
    with pytest.raises(ValueError, match="cannot be saved"):
        dataclasses.replace(d, upper=d.upper / 2).save(file)
    assert not file.exists()


def test_cifar10n(data, file):
    paths = (data / f"cifar10n/confusion_{x}.csv" for x in ("worst", "aggregate"))
    d = tr.deficiency(*(tr.read_csv(path, inputs_on="rows") for path in paths), exact=True)
    d.save(file)
    assert tr.load_certificate(file).verify() == (d.value, d.value)
    assert str(d.value) in checker.check(file.read_text())


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_NUMBERS", "MAX_CELLS", "MAX_WORK"])
@pytest.mark.parametrize("name", ["1_floats", "2_polynomial", "2_finite"])
def test_the_checkers_have_the_same_limits(file, monkeypatch, name, limit):
    """Bisect for the least limit that admits the file, and compare them at every step."""
    text, low, high = json.dumps(stored(name)), 0, 2**20
    assert getattr(checker, limit) == getattr(certificate_format, limit)
    while high - low > 1:
        middle = (low + high) // 2
        for module in checker, certificate_format:
            monkeypatch.setattr(module, limit, middle)
        ours, theirs = verdicts(text, file)
        assert ours == theirs
        low, high = (low, middle) if ours else (middle, high)
    assert 0 < low < high < 2**20


def test_a_byte_order_mark_and_odd_labels_are_read_by_both(file, sample):
    for name, side in ("source", "rows"), ("garbling", "columns"):
        sample[name][side] = [1, True]
    file.write_text("\ufeff" + json.dumps(sample), encoding="utf-8")
    assert tr.load_certificate(file).source.outputs == ("1", "true")
    assert checker.check(file.read_text(encoding="utf-8")).startswith("Proved")


def test_files_of_version_2_stay_readable():
    finite, models = (SAMPLES / f"certificate_2_{kind}.json" for kind in ("finite", "polynomial"))
    d = tr.load_certificate(finite)
    assert d.lower <= Fraction(1371, 4172) <= d.upper < d.lower + 1e-14 and d.source == pair()[0]
    d = tr.load_certificate(models)
    assert d.lower <= 0.25 <= d.upper < 0.251 and d.proved
    assert d.target.at([0.5]).matrix[:, 0].tolist() == [0.25, 0.5, 0.25]
    for path in finite, models:
        command = [sys.executable, "-I", "-S", checker.__file__, path]
        assert subprocess.check_output(command, text=True).startswith("Proved: ")


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize("counted", [True, False])
def test_sparse_tables_are_saved_by_their_non_zeros(file, monkeypatch, counted, prior):
    monkeypatch.setattr(certificate_writer, "_MAX_FULL_WORK", 0)
    rng, y = np.random.default_rng(0), np.arange(700) % 30
    E, F = (tr.Transition.from_samples(y, (y + rng.poisson(x, 700)) % 31) for x in (0.8, 0.3))
    d = tr.deficiency(*(T if counted else T.to_frame() for T in (E, F)), prior)
    d.save(file)
    document, back = json.loads(file.read_text()), tr.load_certificate(file)
    assert len(document["source"]["entries"]) == np.count_nonzero(E.matrix)
    assert len(document["witness"]["entries"]) <= np.count_nonzero(F.matrix)
    assert back.source == E if counted else back.source.matrix == pytest.approx(E.matrix, abs=1e-15)
    assert (back.lower, back.upper) == pytest.approx((d.lower, d.upper), abs=1e-14)
    assert back.verify() == pytest.approx(d.verify(), abs=1e-8)
    assert verdicts(document, file) == [True, True]
    for key, bound in ("lower", d.upper + 1e-9), ("upper", d.lower - 1e-9):
        assert verdicts(document | {key: repr(bound)}, file) == [False, False]


@pytest.mark.slow
def test_imagenet(data, file):
    frame = pd.read_csv(data / "imagenet_predictions/predictions.csv")
    E, F = (tr.Transition.from_samples(frame["truth"], frame[x]) for x in ("network", "improved"))
    tr.deficiency(E, F, "uniform").save(file)
    assert file.stat().st_size < 3e6 and "0.10335" in checker.check(file.read_text())
    assert tr.load_certificate(file).verify() == pytest.approx((0.103354, 0.103354), abs=1e-6)


def trial():
    p, q = sympy.symbols("p q")
    draw = tr.Model([p / 2, (1 - p) / 2, q / 2, (1 - q) / 2], {p: (0, 1), q: (0, 1)})
    return tr.models.binomial(2).tensor(tr.models.binomial(2)), draw.replicate(4)


def skewed():
    """A box that is not the unit one, with unequal degrees on its sides."""
    p, q = sympy.symbols("p q")
    box = {p: (-0.5, sympy.Rational(2, 3)), q: (0.2, 0.9)}
    return (
        tr.Model([(1 + p) * q / 2, (1 - p) * q / 2, 1 - q], box),
        tr.Model([p**2 * q, (1 - p**2) * q**3, 1 - p**2 * q - (1 - p**2) * q**3], box),
    )


def binomials(n, m):
    return lambda: (tr.models.binomial(n), tr.models.binomial(m))


@pytest.mark.parametrize(
    ("models", "prior", "tol", "truth"),
    [
        (binomials(5, 3), None, 1e-6, 0),
        (binomials(1, 2), {0: 0.25, 0.5: 0.5, 1: 0.25}, 1e-6, 0.25),
        pytest.param(binomials(20, 21), None, 1e-6, 0.0232670, marks=pytest.mark.slow),
        pytest.param(trial, None, 1e-4, 0.103982, marks=pytest.mark.slow),
    ],
)
def test_models_are_saved_and_verified_by_both(file, models, prior, tol, truth):
    d = tr.deficiency(*models(), prior, tol=tol)
    d.save(file)
    back, document = tr.load_certificate(file), json.loads(file.read_text())
    assert checker.check(file.read_text()).startswith("Proved")
    assert back.lower - 5e-7 <= truth <= back.upper + 5e-7 and back.upper - back.lower <= tol
    assert back.verify() == pytest.approx((d.lower, d.upper), abs=1e-9)
    if truth:
        for key, bound in ("lower", truth + 1e-6), ("upper", truth - 1e-6):
            assert verdicts(document | {key: repr(bound)}, file) == [False, False]


def test_the_bound_on_a_box_is_the_garblings_error_and_needs_every_cell(file):
    tr.deficiency(*skewed(), tol=1e-3).save(file)
    document = json.loads(file.read_text())
    assert document["box"] == [["-1/2", "2/3"], ["1/5", "9/10"]]
    p, q = np.meshgrid(np.linspace(-1 / 2, 2 / 3, 300), np.linspace(0.2, 0.9, 300))
    E = np.array([(1 + p) * q / 2, (1 - p) * q / 2, 1 - q])
    F = np.array([p**2 * q, (1 - p**2) * q**3, 1 - p**2 * q - (1 - p**2) * q**3])
    for y, x, entry in document["garbling"]["entries"]:
        F[y] -= float(entry) * E[x]
    seen, cuts = float(np.abs(F).sum(axis=0).max() / 2), document["subdivision"]
    assert seen <= float(document["upper"]) < seen + 1e-3 and {0, 1} < set(cuts)
    assert verdicts(document, file) == [True, True]
    assert verdicts(document | {"upper": repr(seen - 1e-12)}, file) == [False, False]
    for broken in [], [-1], cuts[1:], cuts[:-1], [*cuts, -1], [*cuts[:-1], 0, -1], [2, -1, -1]:
        assert verdicts(document | {"subdivision": broken}, file) == [False, False]


@pytest.mark.parametrize(
    ("path", "new", "message"),
    [
        (("box", 0, 1), "1/10", "outside the box"),
        (("box", 0, 1), "3", "upper bound"),
        (("box", 0), ["1", "0"], "run upward"),
        (("points", 1, 0), "1/10", "short of the one claimed"),
        (("source", "polynomials", 1, 0, 0), "1/2", "do not sum to 1"),
        (("source", "polynomials"), [[["1", 0], ["-2", 1]], [["2", 1]]], "negative at point"),
        (("source", "polynomials"), [[["1/2", 0]], [["1/2", 0]]], "above the one claimed"),
        (("source", "polynomials", 1, 0, 1), 10**9, "an exponent is 1000000000"),
        (("subdivision",), [0, -1], "leaves a gap"),
    ],
)
def test_refusals_of_models_name_the_cause(file, path, new, message):
    assert verdicts(altered(stored("2_polynomial"), path, new), file) == [False, False]
    with pytest.raises(ValueError, match=message):
        tr.load_certificate(file)


@pytest.mark.parametrize("exact", [False, True])
def test_a_counted_table_does_not_come_back_as_known(tmp_path, exact):
    few = tr.Transition.from_counts([[1, 0], [0, 1]], inputs_on="rows")
    tr.deficiency(few, tr.channels.erasure(2, Fraction(1, 2)), exact=exact).save(
        tmp_path / "d.json"
    )
    loaded = tr.load_certificate(tmp_path / "d.json")
    c = tr.compare({"few": loaded.source, "known": loaded.target})
    assert c.relation("few", "known") == "undecided"
    assert list(c.to_identity_intervals.index) == ["few"]
