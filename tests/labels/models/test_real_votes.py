"""The accuracy that the docs claim, on public data."""

import numpy as np
import pytest
from common import public_sets
from helpers import majority_accuracy

import crowdstan as cs
from crowdstan._apps.cli import main


@pytest.mark.parametrize(
    ("name", "model", "items", "least"),
    [
        ("catalina", cs.YesNoModel, 317, 0.918),
        ("animals", cs.YesNoModel, 320, 0.996),
        ("catalina", cs.DawidSkeneModel, 80, 0.8875),
        ("animals", cs.DawidSkeneModel, 80, 0.9875),
        ("catalina", cs.CrowdModel, 317, 0.915),
        ("animals", cs.CrowdModel, 320, 0.996),
    ],
)
def test_nuts(real_fit, name, model, items, least):
    fit, score = real_fit(name, model, "nuts")
    assert score.n_items == items and score.accuracy >= least
    assert fit.diagnostics.converged
    assert fit.diagnostics.max_rhat <= 1.01 and fit.diagnostics.divergences == 0


@pytest.mark.parametrize("name", ["catalina", "animals"])
def test_advi_is_close_to_nuts_on_every_seed(real, real_fit, name):
    data, exact = getattr(real, name)(), real_fit(name, cs.YesNoModel, "nuts")[1]
    for seed in range(10):
        fit = cs.YesNoModel().fit(data.votes, data.gold, method="advi", seed=seed, draws=200)
        assert fit.evaluate(data.truth).accuracy == pytest.approx(exact.accuracy, abs=0.01)


@pytest.mark.parametrize("method", ["cavi", "bbvi"])
def test_variational_methods_match_the_authors_bbvi(real_fit, method):
    assert real_fit("catalina", cs.YesNoModel, method)[1].accuracy >= 0.912


@pytest.mark.parametrize("method", ["nuts", "cavi"])
@pytest.mark.parametrize(
    ("name", "least", "loss"), [("catalina", 0.915, 0.3), ("animals", 0.996, 0.06)]
)
def test_crowd_model_is_not_overconfident(real_fit, method, name, least, loss):
    score = real_fit(name, cs.CrowdModel, method)[1]
    assert score.accuracy >= least and score.log_loss <= loss and score.confident_errors <= 2


@pytest.mark.parametrize("name", ["catalina", "animals"])
def test_pooling_pays_on_a_tenth_of_the_votes(real, name):
    data, gains = getattr(real, name)(), []
    for seed in range(10):
        votes = data.votes.sample(frac=0.1, random_state=seed)
        crowd, paper = (
            model().fit(votes, audit=data.gold, method="cavi").evaluate(data.truth).accuracy
            for model in (cs.CrowdModel, cs.YesNoModel)
        )
        gains.append(crowd - paper)
    assert np.mean(gains) >= 0.04


def test_the_eighteen_sets_without_gold(real):
    rows = {}
    for name, data in public_sets().items():
        fit = cs.CrowdModel().fit(data.votes, method="cavi")
        score, expected = (
            fit.evaluate(data.truth),
            1 - fit.labels["confidence"][data.truth.index].mean(),
        )
        assert score.accuracy >= majority_accuracy(data.votes, data.truth) - 0.05, name
        rows[name] = score.accuracy, score.log_loss, 0.5 < expected / (1 - score.accuracy) < 2
    accuracy, loss, honest = np.array(list(rows.values())).T
    assert accuracy[:10].mean() >= 0.85 and accuracy.mean() >= 0.745
    assert loss[:10].mean() <= 0.46 and loss.mean() <= 0.69 and honest.sum() >= 14


def test_gold_on_the_public_sets(real):
    rows = {}
    for name, data in public_sets().items():
        golds = [data.truth.sample(200, random_state=s) for s in range(3) if len(data.truth) > 340]
        fits = [cs.CrowdModel().fit(data.votes, audit=gold, method="cavi") for gold in golds]
        if fits:
            scores = [fit.evaluate(data.truth) for fit in fits]
            rows[name] = np.mean([(score.accuracy, score.log_loss) for score in scores], axis=0)
        if name == "judgebench":
            assert all(fit.labelers["accuracy"].idxmax().startswith("o1-mini") for fit in fits)
    crowds, judges = np.split(np.array(list(rows.values()))[:13], [7])
    assert crowds[:, 0].mean() >= 0.875 and crowds[:, 1].mean() <= 0.36
    assert judges[:, 0].mean() >= 0.68 and judges[:, 1].mean() <= 0.72
    assert rows["youtube"][0] >= 0.918 and rows["movie_reviews"][0] >= 0.745


@pytest.mark.parametrize(
    ("name", "questions", "least"), [("catalina", 4, 0.87), ("animals", 3, 0.99)]
)
def test_chosen_questions_beat_random_ones(real, name, questions, least):
    data = getattr(real, name)()
    options = {"truth": data.truth, "budget": questions * len(data.truth)}
    chosen, random = (
        cs.replay(cs.CrowdModel(), data.votes, audit=data.gold, policy=policy, **options)[
            "accuracy"
        ].iloc[-1]
        for policy in ("planner", "random")
    )
    assert chosen >= least and chosen > random + 0.08


@pytest.mark.parametrize(
    ("file", "votes"), [("votes_yn.csv", "9,347"), ("votes_abcd.csv", "1,037")]
)
def test_the_papers_untouched_files_fit_from_the_command_line(real, file, votes, tmp_path, capsys):
    path = real.fetch(f"yes-no-crowdsourcing/catalina/{file}")
    assert main(["fit", str(path), "--method", "cavi", "--out", str(tmp_path)]) == 0
    assert f"{votes} votes" in capsys.readouterr().out
