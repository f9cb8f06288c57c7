"""The accuracy that the docs claim, on public data."""

import numpy as np
import pytest

import crowdstan as cs
from crowdstan._cli import main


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
            model().fit(votes, data.gold, method="cavi").evaluate(data.truth).accuracy
            for model in (cs.CrowdModel, cs.YesNoModel)
        )
        gains.append(crowd - paper)
    assert np.mean(gains) >= 0.04


def test_ten_public_sets(real):
    accuracy, loss = [], []
    for data in map(real.truth_inference, real.TRUTH_INFERENCE):
        model = cs.CrowdModel()
        accuracy.append(model.fit(data.votes, method="cavi").evaluate(data.truth).accuracy)
        fit = model.fit(data.votes, data.truth.iloc[::10], method="cavi")
        loss.append(fit.evaluate(data.truth).log_loss)
    assert np.mean(accuracy) >= 0.85 and np.mean(loss) <= 0.5


@pytest.mark.parametrize(
    ("name", "questions", "least"), [("catalina", 4, 0.87), ("animals", 3, 0.99)]
)
def test_chosen_questions_beat_random_ones(real, name, questions, least):
    data = getattr(real, name)()
    options = {"truth": data.truth, "budget": questions * len(data.truth)}
    chosen, random = (
        cs.replay(cs.CrowdModel(), data.votes, data.gold, policy=policy, **options)[
            "accuracy"
        ].iloc[-1]
        for policy in ("planner", "random")
    )
    assert chosen >= least and chosen > random + 0.08


@pytest.mark.parametrize(
    ("file", "votes"), [("votes_yn.csv", "9,347"), ("votes_abcd.csv", "1,037")]
)
def test_the_papers_untouched_files_fit_from_the_command_line(real, file, votes, tmp_path, capsys):
    path = real._fetch(f"yes-no-crowdsourcing/catalina/{file}")
    assert main(["fit", str(path), "--method", "cavi", "--out", str(tmp_path)]) == 0
    assert f"{votes} votes" in capsys.readouterr().out
