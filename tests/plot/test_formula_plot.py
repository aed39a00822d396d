import numpy as np
import pytest
import sympy

import transitions as tr

t = sympy.Symbol("t")
PAIR = tr.channels.erasure(3, t), tr.channels.symmetric(3, sympy.Rational(1, 5))


def test_the_curve_its_breakpoint_and_where_the_source_dominates():
    ax = tr.plot.formula(tr.deficiency_formula(*PAIR, (t, 0, 1)))
    xs, ys = np.vstack([line.get_xydata() for line in ax.lines[:2]]).T
    assert (xs[0], xs[-1]) == (0, 1) and np.allclose(ys, np.maximum(10 * xs - 3, 0) / 15)
    assert np.allclose(ax.lines[2].get_xydata(), [[0.3, 0]])
    assert (ax.patches[0].get_x(), ax.patches[0].get_width()) == (0, 0.3)


def test_what_is_unsolved_is_marked():
    with pytest.warns(tr.AccuracyWarning):
        ax = tr.plot.formula(tr.deficiency_formula(*PAIR, (t, 0, 1), time_limit=0))
    assert not ax.lines and ax.get_legend().get_texts()[0].get_text() == "not found"


def test_other_things_are_refused():
    with pytest.raises(ValueError, match="result of deficiency_formula"):
        tr.plot.formula(t)
