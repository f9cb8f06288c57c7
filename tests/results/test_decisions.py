"""Triage, shares, agreement and comparisons, on crowds that break the model."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, as_kind, full_votes
from scipy import stats

import crowdstan as cs
from crowdstan._cli import main
from crowdstan._decisions.triage import _chance
from crowdstan.compat import DawidSkene, MajorityVote

RNG = np.random.default_rng(0)
TRUTH = pd.Series(RNG.choice(3, 1200, p=[0.6, 0.38, 0.02]))
GROUP = pd.Series(np.where(TRUTH.index % 3, "large", "small"))
# In the small group, a fifth of class 0 fools everybody.
SEEN = TRUTH.mask((GROUP == "small") & (TRUTH == 0) & (RNG.random(1200) < 0.2), 1)
VOTES = cs.read_votes(accurate_crowd(SEEN, RNG, labelers=5, accuracy=0.65))


def fitted(gold=None, model=cs.CrowdModel):
    return model().fit(VOTES, gold, method="cavi", seed=1)


@pytest.fixture(scope="module")
def blind():
    return fitted()


@pytest.mark.parametrize("model", [cs.CrowdModel, cs.DawidSkeneModel])
@pytest.mark.parametrize("hard", [0, 100], ids=["random", "and the least confident"])
def test_bounds_hold_where_the_model_is_wrong(blind, hard, model):
    missed, accepted, covered = [], [], []
    reviewed, shares = (
        TRUTH[blind.labels.nsmallest(hard, "confidence").index],
        TRUTH.groupby(GROUP).value_counts(normalize=True),
    )
    for seed in range(30):
        fit = fitted([TRUTH[blind.audit(200, seed).index], reviewed], model)
        split, table = fit.triage(0.9), fit.prevalence(by=GROUP)
        assert (
            split.checked
            and len(split.accepted) + len(split.review) == (~fit.labels["is_gold"]).sum()
        )
        missed.append((split.accepted["label"] == TRUTH[split.accepted.index]).mean() < 0.9)
        accepted.append(len(split.accepted))
        covered.append(shares.reindex(table.index).between(table["low"], table["high"]).mean())
    assert sum(missed) <= 4 and np.mean(accepted) > 200 and 0.86 < np.mean(covered) < 0.995


def test_the_test_is_fishers():
    assert _chance(2, 60, 300, 31) == pytest.approx(
        stats.fisher_exact([[2, 58], [31, 269]], "less").pvalue
    )


@pytest.mark.parametrize("sort", ["none", "hard", "easy", "by class"])
def test_without_random_gold_nothing_is_called_checked(blind, sort):
    ranked = blind.labels["confidence"].sort_values().index
    chosen = {
        "none": [],
        "hard": ranked[:150],
        "easy": ranked[-150:],
        "by class": TRUTH.groupby(TRUTH).head(25).index,
    }
    fit = fitted(TRUTH[chosen[sort]])
    split = fit.triage(0.9)
    assert not split.checked and np.isnan(split.precision_low) and "unchecked" in repr(split)
    with pytest.warns(cs.CrowdstanWarning, match="the crowd's view"):
        assert fit.prevalence()["share"].sum() == pytest.approx(1)


def test_too_little_gold_accepts_nothing_and_says_how_much_is_needed():
    split = fitted(TRUTH[:12]).triage(0.85)
    assert (
        split.checked
        and not len(split.accepted)
        and f"{split.gold_needed} more gold" in split.advice
    )
    assert len(fitted(TRUTH[: 12 + 2 * split.gold_needed]).triage(0.85).accepted) > 300
    with pytest.raises(cs.InputError, match="precision must lie between 0 and 1"):
        fitted().triage(95)


def test_gold_that_costs_more_than_it_saves_is_not_urged():
    assert "no more work" not in fitted(TRUTH[:12]).triage(0.85).advice
    few = accurate_crowd(np.arange(20) % 3, np.random.default_rng(1))
    split = cs.CrowdModel().fit(few, method="cavi").triage(0.85, confidence=0.99)
    assert split.gold_needed == 20 and "no more work" in split.advice


def alpha_by_pairs(units, distance):
    values = [v for unit in units if len(unit) > 1 for v in unit]
    within = sum(
        distance(*pair) / (len(u) - 1) for u in units for pair in itertools.permutations(u, 2)
    )
    return 1 - within / (
        sum(itertools.starmap(distance, itertools.permutations(values, 2))) / (len(values) - 1)
    )


def test_alpha_follows_its_definition():
    votes = VOTES.to_frame().iloc[:200].sample(frac=0.6, random_state=1)
    units = [unit for unit in votes.groupby("item")["label"].agg(list) if len(unit) > 1]
    found, counts = cs.agreement(votes), np.bincount(np.concatenate(units))
    assert found.alpha == pytest.approx(alpha_by_pairs(units, lambda a, b: a != b))
    assert found.by_class["alpha"][1] == pytest.approx(
        alpha_by_pairs(units, lambda a, b: (a == 1) != (b == 1))
    )
    assert cs.agreement(as_kind(votes, "yes-no")).alpha == pytest.approx(found.alpha)

    def ordinal(a, b):
        return (counts[min(a, b) : max(a, b) + 1].sum() - (counts[a] + counts[b]) / 2) ** 2

    assert cs.agreement(votes, ordered=True).alpha == pytest.approx(alpha_by_pairs(units, ordinal))
    assert found.pairs["alpha"][1, 3] == pytest.approx(
        cs.agreement(votes[votes["labeler"].isin([1, 3])]).alpha
    )


def test_alphas_interval_covers():
    table, whole = VOTES.to_frame(), cs.agreement(VOTES).alpha
    parts = [cs.agreement(part) for _, part in table.groupby(table["item"] // 30)]
    assert 0.8 <= np.mean([part.low < whole < part.high for part in parts]) < 1


def test_alpha_on_dog(real):
    assert cs.agreement(real.truth_inference("dog").votes).alpha == pytest.approx(0.519, abs=5e-4)


def test_a_judge_beside_people():
    judge = accurate_crowd(TRUTH, np.random.default_rng(1), 1, 0.9).assign(labeler=9)
    fit = cs.CrowdModel().fit([VOTES.to_frame(), judge], TRUTH[:200], method="cavi")
    better, alike = fit.compare_labelers(9, [0, 1, 2]), fit.compare_labelers(0, 1)
    assert better.checked and better.chance > 0.99 and better.low < 0.2 < better.high
    assert 0.1 < alike.chance < 0.9 < fit.compare_labelers(0, 1, margin=0.1).chance
    assert fit.compare_labelers(1, 0).chance == pytest.approx(1 - alike.chance)


def test_changes_between_weeks():
    first = full_votes([(i, "p", "ab"[i % 2]) for i in range(10)])
    second = full_votes([(i, who, "ab"[(i + (i == 3)) % 2]) for i in range(12) for who in "qr"])
    earlier, later = (cs.CrowdModel().fit(v, method="cavi") for v in (first, [first, second]))
    assert later.changes(earlier)[["earlier_label", "label"]].to_dict("index") == {
        3: {"earlier_label": "b", "label": "a"}
    }


def test_crowd_kits_interface(blind):
    data = VOTES.to_frame().rename(columns={"item": "task", "labeler": "worker"})
    labels, model = DawidSkene(n_iter=100).fit_predict(data), DawidSkene().fit(data, TRUTH[:50])
    assert (labels.name, labels.index.name) == ("agg_label", "task")
    assert (
        labels.tolist() == blind.labels["label"].tolist()
        and model.labels_[:50].tolist() == TRUTH[:50].tolist()
    )
    np.testing.assert_allclose(model.errors_.groupby("worker").sum(), 1)
    assert (
        MajorityVote().fit_predict_proba(data).max(axis=1).tolist()
        == cs.majority_vote(VOTES)["confidence"].tolist()
    )


def test_the_loop_on_the_command_line(tmp_path, monkeypatch, capsys):
    def run(line):
        assert main(line.split()) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    VOTES.to_frame().to_csv("votes.csv", index=False)
    GROUP.rename("group").rename_axis("item").to_csv("groups.csv")
    run("fit votes.csv --method cavi --out first")
    run("audit first -n 300 --seed 1 --out audit.csv")
    pd.read_csv("audit.csv").assign(label=lambda t: t["item"].map(TRUTH)).to_csv(
        "audit.csv", index=False
    )
    run("fit votes.csv --gold audit.csv --gold audit.csv --method cavi --parquet --out second")
    assert pd.read_parquet("second/labels.parquet")["is_gold"].sum() == 300
    assert "At least 85.0%" in run("triage second --precision 0.85 --out lists")
    assert len(pd.read_csv("lists/accepted.csv")) + len(pd.read_csv("lists/review.csv")) == 900
    assert run("prevalence second --by groups.csv").splitlines()[1].startswith("large,0,0.")
    assert run("changes second first").startswith("item,earlier_label")
    assert "The chance" in run("versus second --first 0 --second 1 2")
    assert "alpha is 0." in run("agreement votes.csv")
