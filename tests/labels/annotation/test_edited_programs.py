"""What an edited program generates gives the labels and the pointwise log-likelihood."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from helpers import mean_of, short_chains

import crowdstan as cs
from crowdstan._labels.annotation.generated import of_edited
from crowdstan._labels.fitting.state import state_of

pytestmark = short_chains
RNG = np.random.default_rng(0)
TRUTH = pd.Series(RNG.integers(2, size=300))
UNSURE = RNG.random((300, 3)) < 0.45  # Such a vote is a guess.
RIGHT = RNG.random((300, 3)) < np.where(UNSURE, 0.5, 0.97)
VOTES = cs.read_votes(
    pd.DataFrame(np.where(RIGHT, TRUTH.values[:, None], 1 - TRUTH.values[:, None])), format="wide"
)
SHORT = {"seed": 1, "chains": 2, "warmup": 200, "draws": 400}
TERMS = {
    cs.DawidSkeneModel: "log(confusion[labeler[v], k, label[v]])",
    cs.CrowdModel: "log(confusion[labeler[v], k, answer[v]])",
}


def with_guesses(model, **known):
    term = TERMS[type(model)]
    code = model.stan_code().replace(term, f"(unsure[item[v], labeler[v]] ? -log(K) : {term})")
    code = code.replace("  array[N] int", "  array[N, J] int unsure;\n  array[N] int", 1)
    data = {"unsure": UNSURE.astype(int)}
    return model.fit(VOTES, stan_code=code, stan_data=data, **known, **SHORT)


@pytest.fixture(scope="module")
def edited():
    return with_guesses(cs.DawidSkeneModel())


def by_definition(fit):
    """On (chain, draw, item, class)."""
    confusion = fit.posterior["confusion"].to_numpy()
    joint = np.tile(fit.posterior["pi"].to_numpy()[:, :, None], (1, 1, 300, 1))
    for vote in VOTES.to_frame().itertuples():
        guess = UNSURE[vote.item, vote.labeler]
        joint[:, :, vote.item] *= 0.5 if guess else confusion[:, :, vote.labeler, :, vote.label]
    return joint


def test_the_labels_and_the_log_likelihood_are_the_edited_programs(edited, tmp_path):
    joint = by_definition(edited)
    edited.save(tmp_path / "fit.nc")
    for fit in (edited, cs.load(tmp_path / "fit.nc")):
        chances = (joint / joint.sum(axis=3, keepdims=True)).mean(axis=(0, 1))
        np.testing.assert_allclose(fit.probabilities, chances, atol=1e-4)
        pointwise = fit.to_arviz().log_likelihood["votes"]
        np.testing.assert_allclose(pointwise, np.log(joint.sum(axis=3)), atol=1e-4)
        assert set(fit.posterior) == {"pi", "confusion"} and "changed the likelihood" in repr(fit)
        assert np.abs(fit.sample_labels(400, 1).mean(axis=1) - chances[:, 1]).max() < 0.12
    assert (tmp_path / "fit.nc").stat().st_size < 600_000  # Equal items share their values.


def test_loo_prefers_the_better_program(edited):
    shipped = cs.DawidSkeneModel().fit(VOTES, method="gibbs", seed=1)
    table = az.compare({"edited": edited.to_arviz(), "shipped": shipped.to_arviz()})
    assert table.index[0] == "edited"
    assert edited.evaluate(TRUTH).accuracy > shipped.evaluate(TRUTH).accuracy + 0.05


def test_what_cannot_follow_the_edit_is_refused(edited, tmp_path):
    for attempt in (
        lambda: edited.predict(VOTES),
        lambda: edited.explain(0),
        lambda: edited.to_arviz(posterior_predictive=True),
        lambda: cs.plots.agreement(edited),
    ):
        with pytest.raises(cs.InputError, match="has its own likelihood"):
            attempt()
    edited.report(tmp_path / "report.html")


@pytest.mark.parametrize("model", TERMS)
def test_an_audit_judges_the_edited_programs_labels(model):
    fit = with_guesses(model(), audit=TRUTH[:100])
    wrong = 1 - fit.evaluate(TRUTH).accuracy
    assert wrong < 0.11 and fit.verdict.error_low < wrong < fit.verdict.error_high < 0.17


def test_an_edit_that_leaves_the_likelihood_leaves_predict():
    model = cs.DawidSkeneModel()
    fit = model.fit(VOTES, stan_code=model.stan_code(), stan_data={"rho": [900, 100]}, **SHORT)
    assert mean_of(fit, "pi")[0] > 0.75 and "changed the likelihood" not in repr(fit)
    np.testing.assert_allclose(fit.predict_proba(VOTES), fit.probabilities)


def test_an_unedited_program_writes_nothing_per_item():
    fit = cs.DawidSkeneModel().fit(VOTES, inits={"pi": [0.5, 0.5]}, **SHORT)
    assert set(fit.cmdstan.stan_variables()) == {"pi", "confusion"}


def test_a_missing_or_unusable_log_joint_is_named():
    state = state_of(cs.DawidSkeneModel().fit(VOTES, audit=TRUTH[:9], method="cavi", draws=8))
    given = state.likelihood, state.problem
    draws = state.posterior.draws
    with pytest.warns(cs.CrowdstanWarning, match="generates no log_joint"):
        of_edited(*given, draws)
    pinned = np.tile(np.where(np.eye(2)[TRUTH], 0, -np.inf), (1, 8, 1, 1))
    for log_joint, message in (
        (pinned.swapaxes(2, 3), "items by classes"),
        (pinned * np.nan, "NaN"),
        (pinned, "could find no mistake"),
    ):
        with pytest.raises(cs.InputError, match=message):
            of_edited(*given, draws | {"log_joint": log_joint})
