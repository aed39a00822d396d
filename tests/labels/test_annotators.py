import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import transitions as tr
from transitions import labels
from transitions.labels import _dawid_skene

NOISES = {
    "fair": tr.Transition([[0.8, 0.3, 0.1], [0.1, 0.6, 0.1], [0.1, 0.1, 0.8]]),
    "good": tr.channels.symmetric(3, 0.1),
    "shifted": tr.channels.pair_flips(3, 0.35),
    "guessing": tr.Transition([[0.6] * 3, [0.3] * 3, [0.1] * 3]),
}


def answered(n):
    truth = np.arange(n) % 3
    answers = [T.sample(truth, rng=seed) for seed, T in enumerate(NOISES.values())]
    table = {"item": np.tile(np.arange(n), 4), "who": np.repeat(list(NOISES), n)}
    return pd.DataFrame(table | {"answer": np.concatenate(answers)}), truth


def fitted(table, **options):
    return labels.from_annotators(table["item"], table.who, table.answer, **options)


def test_it_recovers_the_annotators():
    table, truth = answered(4000)
    crowd = fitted(table)
    for name, T in NOISES.items():
        found = crowd.corruptions[name]
        assert found.matrix == pytest.approx(T.matrix, abs=0.05)
        deficiency = tr.deficiency(found, tr.channels.identity(3), "uniform").value
        assert crowd.ranking[name] == pytest.approx(deficiency, abs=1e-7)
    assert crowd.ranking.index.tolist() == ["good", "fair", "shifted", "guessing"]
    flat = np.full((len(table), 3), 1 / 3)
    ideal = labels.posterior(table.answer, flat, NOISES, sources=table.who, groups=table["item"])
    assert np.abs(crowd.posterior.to_numpy() - ideal[:4000]).mean() < 0.02
    assert np.mean(crowd.labels == truth) > np.mean(ideal[:4000].argmax(axis=1) == truth) - 0.01
    assert labels.buy_labels(crowd.corruptions, dict.fromkeys(NOISES, 1), 5).counts["good"] == 5


def test_names_and_order_change_nothing():
    table, _ = answered(300)
    plain, names = fitted(table), np.array(["z", "<b>", "m"])
    renamed = table.assign(answer=names[table.answer], item=[(-i, "x") for i in table["item"]])
    crowd = fitted(renamed.sample(frac=1, random_state=0))
    assert crowd.posterior[names].to_numpy()[::-1] == pytest.approx(
        plain.posterior.to_numpy(), abs=1e-6
    )
    assert crowd.labels.tolist()[::-1] == names[plain.labels].tolist()
    assert repr(pickle.loads(pickle.dumps(crowd))) == repr(crowd)


def test_blocks_change_nothing_but_the_sample_for_the_strength(monkeypatch):
    table, _ = answered(300)
    monkeypatch.setattr(_dawid_skene._HeldOut, "best_strength", lambda *_: 5.0)
    whole = fitted(table).posterior.to_numpy()
    monkeypatch.setattr(_dawid_skene, "_BLOCK", 1000)
    assert fitted(table).posterior.to_numpy() == pytest.approx(whole)


def test_annotators_with_one_answer_or_one_class():
    table, truth = answered(300)
    rows = [(0, "once", 0), *((i, "zeros", 0) for i in np.flatnonzero(truth == 0)[:20])]
    crowd = fitted(pd.concat([table, pd.DataFrame(rows, columns=table.columns)]))
    assert crowd.ranking.index[0] == "good" and crowd.ranking.index[-1] == "guessing"
    for name in ("once", "zeros"):
        assert labels.difficulty(crowd.corruptions[name]).rank == 3


def test_the_ranking_follows_skill_and_not_output():
    rng = np.random.default_rng(0)
    skill, output = np.tile(np.linspace(0.3, 0.95, 10), 4), np.repeat([20, 50, 200, 800], 10)
    who = np.arange(40).repeat(output)
    item = np.concatenate([rng.choice(2500, n, replace=False) for n in output])
    answer = np.where(rng.random(len(who)) < skill[who], item % 5, rng.integers(5, size=len(who)))
    merit = -labels.from_annotators(item, who, answer).ranking.sort_index()
    assert stats.spearmanr(merit, skill)[0] > 0.85 and abs(stats.spearmanr(merit, output)[0]) < 0.2


def test_lone_answers_are_not_made_worse():
    rng = np.random.default_rng(0)
    truth, item = rng.integers(4, size=5000), np.r_[:5000, :200, :200]
    who = rng.integers(20, size=len(item))
    answer = np.where(
        rng.random(len(item)) < 0.5 + who / 45, truth[item], rng.integers(4, size=len(item))
    )
    assert np.mean(labels.from_annotators(item, who, answer).labels == truth) > np.mean(
        answer[:5000] == truth
    )


def test_tiny_crowds():
    agreed = labels.from_annotators([1, 1, 2, 2], list("abab"), list("xxyy"))
    assert agreed.labels.to_dict() == {1: "x", 2: "y"}
    assert labels.from_annotators([1, 1], list("ab"), [7, 7]).ranking.tolist() == [0, 0]
    split = labels.from_annotators([1, 1], list("ab"), [0, 1])
    assert split.posterior.to_numpy() == pytest.approx(0.5)


def test_warnings():
    table, truth = answered(90)
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        rushed = fitted(table, time_limit=0)
    assert not rushed.converged and np.mean(rushed.labels == truth) > 0.7
    with pytest.warns(tr.AccuracyWarning, match="No item has answers from two"):
        assert fitted(table[:90]).labels.tolist() == table.answer[:90].tolist()
    with pytest.warns(UserWarning, match="missing label"):
        fitted(table.assign(answer=table.answer - 1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [], []), "items is empty"),
        (([0, 0], [0, 1], [0]), "have 2, 2 and 1"),
        (([0, 0], [0, 1], ["a", np.nan]), r"answers\[1\] is missing"),
        (([0, 0], [0, None], [0, 1]), r"annotators\[1\] is missing"),
        (([0, 0], [0, 1], np.ma.array([0, 1], mask=[0, 1])), "masked"),
        (([0, 0], [0, 1], [[0], [1]]), "must hold labels"),
        ((np.zeros(9000), np.zeros(9000), np.arange(9000)), "order of the arguments"),
    ],
)
def test_refused_answers(arguments, message):
    with pytest.raises(ValueError, match=message):
        labels.from_annotators(*arguments)


def test_labelme_beats_majority_vote(data):
    table = pd.read_csv(data / "labelme/answers.csv")
    crowd = labels.from_annotators(table["item"], table.worker, table.answer)
    assert np.mean(crowd.labels == table.groupby("item").truth.first()) > 0.79
