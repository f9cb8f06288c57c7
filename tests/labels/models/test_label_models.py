import numpy as np
import pandas as pd
import pytest
from helpers import as_kind, full_votes, short_chains

import crowdstan as cs

FULL = full_votes([(i, who, "ab"[i % 2]) for i in range(6) for who in "pq"])
YES_NO = as_kind(FULL, "yes-no")


@pytest.mark.parametrize(
    ("votes", "gold", "options", "message"),
    [
        (YES_NO.drop(columns="labeler"), None, {}, "no labeler column"),
        (YES_NO.assign(answer="maybe"), None, {}, "unknown answer 'maybe'"),
        (YES_NO.iloc[:0], None, {}, "no votes"),
        (FULL, None, {}, "reads yes/no votes.*DawidSkeneModel"),
        ([1, 2], None, {}, "DataFrame or the path"),
        ("no such file.csv", None, {}, "Can't read no such file.csv"),
        (YES_NO, {0: "x", 1: "y"}, {}, "'x', 'y', but the classes are 'a', 'b'"),
        (YES_NO, pd.Series(["a", "b"], [0, 0]), {}, "conflicting labels for item '0'"),
        (YES_NO, {0: ["a", "b"]}, {}, "holds a list"),
        (YES_NO, None, {"method": "nut"}, "Did you mean 'nuts'"),
        (YES_NO, None, {"chain": 2}, "Did you mean 'chains'"),
        (YES_NO, None, {"method": "gibbs", "iterations": 1}, "option of"),
        (YES_NO, None, {"method": "cavi", "warm_start": 1}, "earlier Fit"),
        (YES_NO, None, {"chains": 0}, "chains must be"),
        (YES_NO, None, {"draws": 1.5}, "draws must be"),
        (YES_NO, None, {"seed": -1}, "seed must be"),
        (YES_NO, None, {"adapt_delta": 1.0}, "adapt_delta must"),
    ],
)
def test_bad_input_is_refused_before_any_compiling(votes, gold, options, message, monkeypatch):
    monkeypatch.setenv("CROWDSTAN_KERNEL", "reaching the compiler would complain of this")
    with pytest.raises(cs.InputError, match=message):
        cs.YesNoModel().fit(votes, gold, **options)


def test_only_the_papers_models_have_bbvi():
    with pytest.raises(cs.InputError, match="method for CrowdModel"):
        cs.CrowdModel().fit(FULL, method="bbvi")


def test_too_many_answer_probabilities_are_refused():
    votes = full_votes([(i, i, i % 900) for i in range(2000)])
    with pytest.raises(cs.InputError, match=r"2,000 labelers with 900 classes.*id column"):
        cs.CrowdModel().fit(votes, method="cavi")


@short_chains
@pytest.mark.parametrize("method", ["nuts", "advi", "cavi", "bbvi"])
def test_a_seed_makes_a_fit_repeatable(method):
    def draws(seed):
        return cs.YesNoModel().fit(YES_NO, method=method, seed=seed, warmup=50, draws=50)

    first = draws(None)
    assert first.posterior.equals(draws(first.seed).posterior)
    assert not first.posterior.equals(draws(first.seed + 1).posterior)


def test_the_users_table_is_not_changed():
    votes = FULL.copy()
    fit = cs.CrowdModel().fit(votes, method="cavi")
    pd.testing.assert_frame_equal(votes, FULL)
    votes.iloc[0] = votes.iloc[-1]
    pd.testing.assert_frame_equal(fit.votes.to_frame(), cs.read_votes(FULL).to_frame())


def test_printing_a_model_shows_its_priors():
    assert "Beta(2, 1)" in repr(cs.YesNoModel((2, 1)))
    assert "look_alike" in repr(cs.CrowdModel(robust=False))
    assert "look_alike" not in repr(cs.CrowdModel(look_alikes=False))
    assert "Normal(0, 2)" in repr(cs.PreferenceModel(sigma=2))


def test_majority_vote_counts_full_votes_and_smooths_yes_shares():
    table = cs.majority_vote(full_votes([(0, "p", "a"), (0, "q", "b"), (0, "r", "b")]))
    assert table.loc[0].tolist() == ["b", pytest.approx(2 / 3), 3, False]
    # Five of six outweighs one of one.
    answers = {"question": ["a", *"bbbbbb"], "answer": [1, 1, 1, 1, 1, 1, 0]}
    assert (
        cs.majority_vote(pd.DataFrame({"item": 0, "labeler": range(7), **answers}))["label"][0]
        == "b"
    )


def test_compare_methods():
    crowd = cs.simulate.paper_crowd(120, 4, 3, seed=1)
    model = cs.YesNoModel()
    table = cs.compare_methods(
        model, crowd.votes, crowd.gold, truth=crowd.truth, seed=1, adapt_delta=0.85
    )
    assert list(table.index) == ["nuts", "advi", "cavi", "bbvi"]
    assert table.loc["nuts", ["agreement", "mean_error", "sd_ratio"]].tolist() == [1, 0, 1]
    assert table["converged"].all() and (table["agreement"] > 0.95).all()
    assert table["sd_ratio"].between(0.8, 1.1).all() and (table["mean_error"] < 0.03).all()
    assert np.isnan(table["max_rhat"]).tolist() == [False, True, True, True]
    alone = model.fit(crowd.votes, crowd.gold, method="cavi").evaluate(crowd.truth)
    assert table.loc["cavi", "log_loss"] == alone.log_loss

    assert table["pareto_k"].notna().tolist() == [False, True, False, False]
    assert table["ess_per_second"]["nuts"] == table["min_ess"]["nuts"] / table["seconds"]["nuts"]
    assert (table["pi_error"] < 0.02).all() and table["pi_sd_ratio"].between(0.7, 1.3).all()

    twice = cs.compare_methods(
        model, crowd.votes, crowd.gold, truth=crowd.truth, methods=["cavi", "advi"], repeats=2
    )
    assert twice["log_loss_sd"]["cavi"] == 0 < twice["log_loss_sd"]["advi"]
    without = cs.compare_methods(model, crowd.votes, crowd.gold, methods=["cavi"])
    assert not {"accuracy", "agreement"} & set(without.columns)


def test_a_reading_option_is_sent_to_read_votes():
    with pytest.raises(cs.InputError, match=r"read_votes\(votes, classes=...\)"):
        cs.CrowdModel().fit(FULL, classes=["a", "b"])


@pytest.mark.parametrize("model", [cs.CrowdModel, cs.DawidSkeneModel])
def test_a_fit_says_when_nothing_shows_who_is_right(model):
    alone = full_votes([(1, "p", "a"), (2, "q", "b")])
    shared = full_votes([(1, "p", "a"), (1, "q", "a"), (2, "q", "b")])
    fits = [model().fit(*data, method="cavi") for data in ([alone], [shared], [alone, {1: "a"}])]
    assert ["No item has a second labeler" in repr(fit) for fit in fits] == [True, False, True]
