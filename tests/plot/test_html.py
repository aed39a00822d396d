"""The HTML views keep users' labels as text, and stay short however large the result."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import transitions as tr

NAMES = [f"<b>x</b> & $a_$ {'long ' * 400}{i}" for i in range(30)]
CLASSES = pd.Index(NAMES, name="<i>truth</i>")
NOISE = tr.channels.symmetric(CLASSES, 0.2)
LOSS = tr.Loss.zero_one(CLASSES)
BLIND = tr.channels.uninformative(CLASSES)
SOURCES = {name: tr.channels.symmetric(2, i / 100) for i, name in enumerate(NAMES[:14])}
TWO = tr.Transition(NOISE.restrict(NAMES[:2]))
COUNTS = tr.Transition.from_counts([[9, 1], [2, 7]], inputs_on="rows")

LABELLED = {
    "Transition": lambda: NOISE,
    "Loss": lambda: LOSS,
    "DecisionRule": lambda: tr.bayes_rule(NOISE, LOSS),
    "Deficiency": lambda: tr.deficiency(BLIND, NOISE),
    "Comparison": lambda: tr.compare({**SOURCES, NAMES[-1]: COUNTS}),
    "RestrictedDeficiency": lambda: tr.restricted_deficiency(BLIND, NOISE, losses=[LOSS] * 30),
    "Features": lambda: tr.learn_features(TWO, 2, n_restarts=1, rng=0),
    "LossFeatures": lambda: tr.features.features_for_losses(TWO, 2, [1 - np.eye(2)], rng=0),
    "Purchase": lambda: tr.labels.buy_labels(SOURCES, dict.fromkeys(SOURCES, 1), 10),
    "PredictiveDecision": lambda: tr.pacbayes.predictive_decision(NOISE, NAMES[:1], LOSS),
}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text.append(data)


@pytest.mark.parametrize("kind", LABELLED)
def test_labels_are_escaped_and_truncated(kind):
    result = LABELLED[kind]()
    assert type(result).__name__ == kind
    source = result._repr_html_()
    page = Page(source)
    assert not {"b", "i"} & set(page.tags)
    assert any("<b>x</b> & $a_$" in text for text in page.text)
    assert "mathjax_ignore" in source.partition(">")[0]
    assert max(map(len, page.text)) < 700
    assert page.tags.count("td") <= 12 * 12 * page.tags.count("table")


def test_long_labels_that_start_alike_stay_distinct():
    assert len({text for text in Page(NOISE._repr_html_()).text if "<b>" in text}) == 12
