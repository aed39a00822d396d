"""The pictures of a comparison, read back from their artists."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import transitions as tr


def test_a_risk_curve_is_the_bayes_error_at_each_ratio_of_costs():
    T = tr.Transition([[0.1, 0.5], [0, 0], [0.6, 0.1], [0.3, 0.4]])
    weights, errors = tr.plot.risk_curves(T).lines[0].get_data()
    for w in np.linspace(0.05, 0.95, 7):
        assert np.interp(w, weights, errors) == pytest.approx(
            tr.bayes_risk(T, 1 - np.eye(2), [1 - w, w])
        )
    with pytest.raises(ValueError, match="2 classes, not 3"):
        tr.plot.risk_curves(tr.channels.identity(3))


def test_each_interval_is_beside_the_name_of_the_model_that_gains():
    truth = [0, 1] * 100
    c = tr.compare(tr.from_predictions(truth, {"blind": [0] * 200, "sharp": truth}))
    ax = tr.plot.intervals(c)
    shown = ax.lines[0]
    assert ax.get_yticklabels()[0].get_text() == "sharp over blind"
    assert_allclose(shown.get_xdata(), c.intervals.loc[("blind", "sharp")])
    assert shown.get_ydata()[0] == ax.get_yticks()[0] and shown.get_xdata()[0] > 0
    assert shown.get_color() != ax.lines[2].get_color()
