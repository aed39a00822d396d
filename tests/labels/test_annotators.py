import pickle
from pathlib import Path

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


def test_a_fit_that_runs_out_of_time():
    table, truth = answered(90)
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        rushed = fitted(table, time_limit=0)
    assert not rushed.converged and np.mean(rushed.labels == truth) > 0.7


def export(name):
    return pd.read_csv(Path(__file__).parent / "crowds" / f"{name}.csv")


def accuracy(crowd, table):
    return np.mean(crowd.labels == table.groupby("item").truth.first())


def test_an_annotator_has_one_vote_on_an_item():
    table = export("clean")
    poor = table[table.who == "poor"]
    clean, twice = fitted(table), fitted(pd.concat([table, poor, poor[:30]]))
    assert twice.posterior.equals(clean.posterior) and twice.ranking.equals(clean.ranking)
    assert twice.ranking.index[-1] == "poor" and accuracy(twice, table) == 0.94
    second_thoughts = poor.assign(answer=np.r_[poor.answer[:80], poor.answer[:20]])
    revised = fitted(pd.concat([table, second_thoughts]))
    assert revised.ranking.index[-1] == "poor" and accuracy(revised, table) >= 0.93


@pytest.mark.parametrize(("typo", "strays"), [("Yes", {}), ("yes ", {}), ("yse", {"yse": 1})])
def test_one_stray_answer_changes_one_item_at_most(typo, strays):
    table = export("clean")
    clean = fitted(table)
    table.loc[(table.who == "fair") & (table["item"] == 1), "answer"] = typo
    crowd = fitted(table)
    assert crowd.ranking.tolist() == pytest.approx([0.08, 0.11, 0.36], abs=0.01)
    assert (crowd.labels != clean.labels).sum() <= 1 and crowd.strays.to_dict() == strays
    assert ("yse" in repr(crowd)) == bool(strays)


def test_strays_that_stand_alone_or_agree_keep_to_their_items():
    table, _ = answered(200)
    clean = fitted(table).labels
    rows = [(200, "good", "?"), (3, "new", 8)]
    crowd = fitted(pd.concat([table, pd.DataFrame(rows, columns=table.columns)]))
    assert crowd.labels.tolist() == [*clean, "?"] and crowd.strays.to_dict() == {"?": 1, 8: 1}
    rows = [(200, "good", 7), (200, "fair", 7)]
    crowd = fitted(pd.concat([table, pd.DataFrame(rows, columns=table.columns)]))
    assert np.flatnonzero(crowd.labels == 7).tolist() == [200]


@pytest.mark.slow
def test_spellings_merge_unless_the_annotators_tell_them_apart():
    table, _ = answered(300)
    plain = fitted(table).labels
    words, letters = np.array(["cat", "dog", "fox"]), np.array(["a", "A", "b"])
    shouted = np.where(
        table.who.isin(["good", "fair"]), *(w[table.answer] for w in (np.char.upper(words), words))
    )
    assert fitted(table.assign(answer=shouted)).labels.str.lower().tolist() == words[plain].tolist()
    given = fitted(table.assign(answer=shouted), classes=words)
    assert given.labels.tolist() == words[plain].tolist() and given.strays.empty
    three = table[table.who != "guessing"]
    assert set(fitted(three.assign(answer=letters[three.answer])).labels) == set(letters)


def test_classes_settle_what_is_an_abstention():
    table, _ = answered(300)
    gaps = table.assign(answer=table.answer.mask(np.random.default_rng(0).random(1200) < 0.15, -1))
    with pytest.raises(ValueError, match=r"-1, which may be a class.*classes="):
        fitted(gaps)
    crowd = fitted(gaps, classes=[2, 0, 1])
    assert crowd.posterior.equals(fitted(gaps[gaps.answer >= 0]).posterior)
    shifted = fitted(table.assign(answer=table.answer - 1), classes=[-1, 0, 1])
    assert (shifted.labels + 1).equals(fitted(table).labels)
    with pytest.raises(ValueError, match="none of the answers"):
        fitted(table, classes=["a", "b"])


def test_rules_that_give_one_class_or_abstain():
    table = export("one_sided_rules")
    crowd = fitted(table)
    assert accuracy(crowd, table) > 0.95
    assert crowd.corruptions["rule0"].outputs == ("no", "yes", "abstains")
    spammer = pd.DataFrame({"item": table["item"].unique()[::2], "who": "spam", "answer": "no"})
    crowd = fitted(pd.concat([table, spammer]))
    assert accuracy(crowd, table) > 0.93 and crowd.ranking.index[-1] == "spam"


@pytest.mark.parametrize(
    ("k", "n_rules", "width", "reach"), [(2, 60, 1, 0.02), (4, 8, 1, 0.5), (5, 5, 2, 0.4)]
)
def test_rules_do_no_worse_than_their_vote(k, n_rules, width, reach):
    rng, parts = np.random.default_rng(0), []
    truth = rng.integers(k, size=600)
    for rule in range(n_rules):
        named = (rule + np.arange(width)) % k
        apt = np.isin(truth, named)
        items = np.flatnonzero(rng.random(600) < np.where(apt, reach, reach / 8))
        answers = np.where(apt, truth, rng.choice(named, 600))[items]
        parts.append(pd.DataFrame({"item": items, "who": rule, "answer": answers}))
    table = pd.concat(parts, ignore_index=True)
    vote, crowd = pd.crosstab(table["item"], table.answer).idxmax(axis=1), fitted(table)
    assert np.mean(crowd.labels == truth[vote.index]) > np.mean(vote == truth[vote.index]) - 0.025


def test_those_who_cannot_be_judged_are_not_ranked():
    table, _ = answered(120)
    apart = [(500 + i, who, (i + j * (i % 2)) % 3) for i in range(40) for j, who in enumerate("xy")]
    alone = [(600 + i, "z", i % 3) for i in range(40)]
    crowd = fitted(pd.concat([table, pd.DataFrame(apart + alone, columns=table.columns)]))
    assert set(crowd.ranking.index) == set(NOISES) and "'x', 'y', 'z'" in repr(crowd)


@pytest.mark.parametrize(("n", "spread"), [(100, 10), (3000, 2), (100, 1000)])
def test_ratings_are_refused(n, spread):
    rng = np.random.default_rng(0)
    ratings = (np.tile(rng.uniform(0, 100, n), 3) + rng.normal(0, spread, 3 * n)).round()
    with pytest.raises(ValueError, match="like ratings"):
        labels.from_annotators(np.tile(np.arange(n), 3), np.arange(3).repeat(n), ratings)


@pytest.mark.slow
def test_many_classes_are_not_ratings():
    truth, T = np.arange(600) % 30, tr.channels.symmetric(30, 0.45)
    answers = T.sample(np.tile(truth, 4), rng=0)
    crowd = labels.from_annotators(np.tile(np.arange(600), 4), np.arange(4).repeat(600), answers)
    assert np.mean(crowd.labels == truth) > 0.75


def test_an_annotator_with_other_words_is_refused():
    table = export("clean")
    table["answer"] = table.answer.mask(table.who == "fair", table.answer.str[0])
    with pytest.raises(ValueError, match=r"'fair' mostly gives.*'n', 'y'"):
        fitted(table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [], []), "items is empty"),
        (([0, 0], [0, 1], [0]), "have 2, 2 and 1"),
        (([0, 0], [0, 1], ["a", np.nan]), r"answers\[1\] is missing"),
        (([0, 0], [0, None], [0, 1]), r"annotators\[1\] is missing"),
        (([0, 0], [0, 1], np.ma.array([0, 1], mask=[0, 1])), "masked"),
        (([0, 0], [0, 1], [[0], [1]]), "must hold labels"),
        (([0, 0, 1], list("aab"), [0, 1, 1]), "No item has answers from two"),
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
