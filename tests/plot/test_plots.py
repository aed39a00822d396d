"""What each plot draws, read back from its artists."""

import io
import itertools
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.path import Path
from numpy.testing import assert_allclose, assert_array_equal

import transitions as tr
from transitions import channels, plot

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),  # as of a collapsed layout
    pytest.mark.filterwarnings("ignore:'.*' (argument is )?deprecated"),  # matplotlib 3.9's parser
]

E = tr.Transition([[0.3, 0], [0.5, 0.4], [0.2, 0.6]], inputs=["a", "b"], outputs=["x", "y", "z"])
AWKWARD = ["<b>x</b>", "$a_", "$a_$", "_x", r"\$5"]


def drawn(ax):
    ax.figure.draw_without_rendering()
    return ax


def texts(artists):
    return [artist.get_text() for artist in artists]


def overlap(artists):
    boxes = [artist.get_window_extent().padded(-2) for artist in artists]
    return any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_importing_the_package_loads_no_matplotlib():
    code = (
        "import sys, transitions as tr; tr.Transition, tr.plot; print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_transition_has_its_inputs_on_the_columns():
    ax = drawn(plot.transition(E))
    assert_array_equal(ax.images[0].get_array(), E.matrix)
    assert (texts(ax.get_xticklabels()), texts(ax.get_yticklabels())) == (["a", "b"], list("xyz"))
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "0.30", (0, 1): "0.50", (1, 1): "0.40", (0, 2): "0.20", (1, 2): "0.60"}


def test_given_axes_are_used_and_no_figure_is_made():
    figure, ax = plt.subplots()
    assert plot.transition(E.to_frame(), ax=ax) is ax
    assert plt.get_fignums() == [figure.number]


@pytest.mark.slow
@pytest.mark.parametrize("own_figure", [True, False])
def test_a_hundred_long_names_are_legible(own_figure):
    names = [f"a very long name for a class, $a_$ number {i}" for i in range(100)]
    given = None if own_figure else plt.subplots(layout="constrained")[1]
    ax = drawn(plot.transition(channels.pair_flips(names, 0.3), ax=given))
    for ticks, labels in (
        (ax.get_xticks(), ax.get_xticklabels()),
        (ax.get_yticks(), ax.get_yticklabels()),
    ):
        assert len(labels) == 100 if own_figure else 10 < len(labels) < 100
        assert [int(text.split()[-1]) for text in texts(labels)] == list(ticks)
        assert not overlap(labels)
        assert all(ax.figure.bbox.contains(*x.get_window_extent().p0) for x in labels)
    ax.set_xlim(40.5, 45.5)
    assert list(drawn(ax).get_xticks()) == [41, 42, 43, 44, 45]


def test_a_lone_entry_of_a_long_side_is_not_lost():
    matrix = np.zeros((30_000, 2))
    matrix[[12_345, 29_999], [0, 1]] = 1
    image = plot.transition(matrix).images[0]
    assert np.argwhere(image.get_array()).tolist() == [[123, 0], [299, 1]]
    assert image.get_extent() == pytest.approx([-0.5, 1.5, 29_999.5, -0.5])


def test_a_loss_keeps_its_sign_and_units():
    assert texts(plot.loss([[-250, 1e-9], [1000, -1e-9]]).texts) == ["-250", "0", "1000", "0"]
    assert texts(plot.loss([[0, 2e-7]]).texts) == ["0", "2e-07"]
    assert texts(drawn(plot.loss([[0]])).texts) == ["0"]


@pytest.mark.parametrize("exact", [False, True])
def test_a_deficiency_shows_its_certificate(exact):
    p = [0, Fraction(1, 2), 1]
    d = tr.deficiency(channels.binomial(1, p), channels.binomial(2, p), exact=exact)
    garbling, witness, prior = map(drawn, plot.deficiency(d))
    assert_array_equal(garbling.images[0].get_array(), d.garbling.matrix)
    assert_array_equal(witness.images[0].get_array(), d.witness.matrix)
    assert_allclose([bar.get_height() for bar in prior.patches], d.prior.astype(float))
    assert garbling.get_title().endswith("0.25")


def test_a_huge_garbling_gets_a_note():
    d = tr.deficiency(channels.binomial(6000, [0.5, 0.51]), channels.binomial(5000, [0.5, 0.52]))
    garbling, witness, _ = plot.deficiency(d, axes=plt.subplots(1, 3)[1])
    assert "5,001 × 6,001" in garbling.texts[0].get_text()
    assert (len(garbling.images), len(witness.images)) == (0, 1)


def test_the_pairwise_table_tells_a_small_deficiency_from_none():
    c = tr.compare({"a": channels.symmetric(2, 0.1), "b": channels.symmetric(2, 0.10001)})
    ax = drawn(plot.pairwise(c))
    assert {
        text.get_position(): text.get_text() for text in ax.texts if text.get_text() != "0"
    } == {(0, 1): "1e-05"}


def test_hasse_lines_join_just_the_covering_pairs_and_miss_other_boxes():
    rng = np.random.default_rng(0)
    c = tr.compare({f"e{i}": tr.Transition(rng.dirichlet(np.ones(3), 2).T) for i in range(12)})
    ax = drawn(plot.hasse(c))
    at = {text.get_position(): text for text in ax.texts}
    edges = []
    for line in ax.lines:
        points = line.get_xydata()
        ends = at[tuple(points[0])], at[tuple(points[-1])]
        edges.append(tuple(texts(ends)))
        assert (np.diff(points[:, 1]) < 0).all()
        path = Path(ax.transData.transform(points))
        for text in set(ax.texts) - set(ends):
            assert not path.intersects_bbox(text.get_window_extent(), filled=False)
    assert sorted(edges) == sorted(c.hasse)
    assert len({len(line.get_xdata()) for line in ax.lines}) > 1  # Some edge skips a layer.
    assert not overlap(ax.texts)


def test_many_equivalent_experiments_share_a_short_box():
    ax = plot.hasse(tr.compare(dict.fromkeys(range(6), E)))
    assert texts(ax.texts) == ["0\n= 1\n= 2\n= 3 more"]


def test_an_roc_region_is_the_hull_of_every_test():
    from scipy.spatial import ConvexHull

    matrix = np.vstack([np.random.default_rng(0).dirichlet(np.ones(6), 2).T, [0, 0]])
    tests = np.array(list(itertools.product([0, 1], repeat=7))) @ matrix
    x, y = plot.roc(matrix).lines[0].get_data()
    clockwise_area = (x[1:] @ y[:-1] - x[:-1] @ y[1:]) / 2
    assert clockwise_area == pytest.approx(ConvexHull(tests).volume)


def test_roc_regions_match_parameters_by_label():
    first, second = plot.roc({1: E, 2: E.restrict(["b", "a"])}).lines
    assert_allclose(first.get_xydata()[:4], [[0, 0], [0.2, 0.6], [0.7, 1], [1, 1]])
    assert_allclose(second.get_xydata(), first.get_xydata())


def test_the_bounds_are_those_of_the_labels_package():
    noise, sizes = channels.binary_flips(0.1, 0.3), [3, 50, 4000]
    loss, pair = [[0, 2], [1, 0]], [[0.7, 0.6], [0.3, 0.4]]
    ax = drawn(plot.bounds(noise, sizes[::-1], loss=loss, n_hypotheses=9, experiment=pair))
    upper = [tr.labels.regret_upper_bound(noise, n, loss=loss, n_hypotheses=9) for n in sizes]
    lower = [tr.labels.regret_lower_bound(noise, n, loss=loss, experiment=pair) for n in sizes]
    assert_allclose([line.get_ydata() for line in ax.lines], [upper, lower])
    assert list(ax.lines[0].get_xdata()) == sizes
    assert drawn(plot.bounds(noise, loss=[[0, 0]])).get_yscale() == "linear"


def awkward_figures():
    T = channels.erasure(pd.Index(AWKWARD, name="$n_$"), 0.3)
    binary = {name: channels.symmetric(AWKWARD[1:3], i / 10) for i, name in enumerate(AWKWARD)}
    curve = tr.features.feature_curve(E, deterministic=True, n_restarts=1, rng=0)
    return {
        "transition": lambda: plot.transition(T),
        "loss": lambda: plot.loss(tr.Loss.zero_one(AWKWARD)),
        "deficiency": lambda: plot.deficiency(tr.deficiency(T, channels.identity(AWKWARD)))[0],
        "pairwise": lambda: plot.pairwise(tr.compare(binary)),
        "hasse": lambda: plot.hasse(tr.compare(binary)),
        "intervals": lambda: plot.intervals(tr.compare(binary)),
        "risk_curves": lambda: plot.risk_curves(binary),
        "roc": lambda: plot.roc(binary),
        "feature_curve": lambda: plot.feature_curve(dict.fromkeys(AWKWARD, curve)),
        "bounds": lambda: plot.bounds(binary, [10, 100]),
        "tradeoff": lambda: plot.tradeoff(binary),
    }


# The two that are left out show no labels.
@pytest.mark.parametrize("name", sorted({*plot.__all__} - {"error_curve", "formula"}))
def test_labels_stay_text(name):
    figure, svg = awkward_figures()[name]().figure, io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    for label in ["&lt;b&gt;x&lt;/b&gt;", *AWKWARD[1:]]:
        assert f">{label}{' over' if name == 'intervals' else '</text>'}" in svg.getvalue()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.transition([[0.9, 0.1], [0.3, 0.7]]), "from_rows"),
        (lambda: plot.transition(E, ax=[]), "one matplotlib Axes"),
        (lambda: plot.deficiency(E), "result of deficiency"),
        (lambda: plot.deficiency(tr.deficiency(E, E), axes=[]), "three matplotlib Axes"),
        (lambda: plot.pairwise({"a": E}), "result of compare"),
        (lambda: plot.hasse({"a": E}), "result of compare"),
        (lambda: plot.roc(channels.identity(3)), "needs 2 parameters"),
        (lambda: plot.roc({}), "empty dict"),
        (lambda: plot.feature_curve(E), "features.feature_curve"),
        (lambda: plot.bounds(E, 100), "must list"),
        (lambda: plot.bounds(E, [0, 10]), "Each of n"),
        (lambda: plot.bounds(E, [10]), "at least two"),
        (lambda: plot.bounds(channels.symmetric(2, 0.5)), "rank"),
    ],
)
def test_bad_input_leaves_no_figure(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert not plt.get_fignums()
