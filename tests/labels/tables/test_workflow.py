"""ArviZ's groups beyond the posterior."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import accurate_crowd
from scipy import stats

import crowdstan as cs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_the_prior_and_its_density_are_the_models():
    crowd = cs.simulate.crowd(50, 3, 2, kind="yes-no", seed=1)
    fit = cs.YesNoModel((3, 1), class_prior=[1, 4]).fit(crowd.votes, method="cavi", seed=1)
    data, draw = fit.to_arviz(), fit.posterior.isel(chain=0, draw=5)
    np.testing.assert_allclose(data["prior"]["pi"].mean(["chain", "draw"]), [0.2, 0.8], atol=0.03)
    assert float(data["prior_predictive"]["answer"].mean()) == pytest.approx(0.75, abs=0.02)
    assert data["log_prior"]["theta"][0, 5] == pytest.approx(
        stats.beta.logpdf(draw["theta"], 3, 1).sum()
    )
    assert data["log_prior"]["pi"][0, 5] == pytest.approx(
        stats.dirichlet.logpdf(draw["pi"], [1, 4])
    )


def test_the_pooled_prior_follows_its_settings(mixed):
    model = cs.CrowdModel(skill_sd=0.3, concentration=50, look_alike_strength=3, robust=False)
    prior = model.fit(mixed.votes, mixed.gold, method="cavi", seed=1).to_arviz()["prior"]
    assert float(prior["skill"].std()) == pytest.approx(0.3 * (7 / 8) ** 0.5, rel=0.05)
    assert float(prior["concentration"].median()) == pytest.approx(50, rel=0.15)
    assert float(prior["look_alike"][0, :, 0, 0].mean()) == pytest.approx((3 + 1 / 3) / 4, abs=0.03)


@pytest.mark.parametrize("robust", [True, False])
def test_draws_of_the_classes_follow_the_probabilities(mixed_fit, robust):
    fit = mixed_fit("advi", robust=robust)
    z = fit.to_arviz()["predictions"]["z"].sel(item=fit.labels.index).to_numpy()[0]
    np.testing.assert_allclose(np.eye(3)[z].mean(axis=0), fit.probabilities, atol=0.07)


def test_replicates_name_their_items_and_labelers_and_serve_loo_pit(mixed, mixed_fit):
    data = mixed_fit("advi").to_arviz(posterior_predictive=True)
    for name in ("item", "labeler"):
        assert data["posterior_predictive"][name].values.tolist() == mixed.votes[name].tolist()
    pit = az.loo_pit(data, y="answer") if az.__version__[0] == "0" else az.loo_pit(data)["answer"]
    assert pit.shape == (len(mixed.votes),) and 0.3 < float(pit.mean()) < 0.9
    assert az.loo(data) is not None


def test_loo_takes_a_labeler_who_holds_no_preference():
    study = cs.simulate.preferences(300, 8, features=2, share_labelled=0.4, seed=3)
    loo = az.loo(
        cs.PreferenceModel().fit(study.votes, study.features, seed=1, draws=300).to_arviz()
    )
    assert (
        -np.log(2) < (loo.elpd_loo if az.__version__[0] == "0" else loo.elpd) / len(study.votes) < 0
    )


def test_the_plot_of_agreement_shows_items_that_differ_in_difficulty():
    def unanimous(votes):
        (axes,) = cs.plots.agreement(cs.CrowdModel().fit(votes, method="cavi", seed=1)).axes
        return axes.patches[-1].get_height() / axes.lines[0].get_ydata()[-1]

    rng = np.random.default_rng(1)
    votes = accurate_crowd(z := rng.integers(3, size=900), rng, labelers=6, accuracy=0.7)
    assert unanimous(votes) == pytest.approx(1, abs=0.08)
    assert (
        unanimous(
            votes.assign(label=np.where(votes["item"] < 200, z[votes["item"]], votes["label"]))
        )
        > 1.15
    )


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
@pytest.mark.parametrize(
    "names",
    [[1, "b", 2.5], [(1, 2), (1, 3), (2, 3)], list(pd.date_range("2026", periods=3, tz="UTC"))],
    ids=["mixed", "tuples", "zoned"],
)
def test_any_ids_can_be_written_to_netcdf(names, tmp_path):
    votes = pd.DataFrame(
        [(item, who, "ab"[n % 2]) for n, item in enumerate(names) for who in names],
        columns=["item", "labeler", "label"],
    )
    fit = cs.CrowdModel().fit(votes, method="cavi", seed=0, draws=20)
    fit.to_arviz(posterior_predictive=True).to_netcdf(str(tmp_path / "data.nc"))
    with xr.open_dataset(tmp_path / "data.nc", group="posterior") as saved:
        assert set(saved["labeler"].to_numpy()) == set(map(str, names))


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
def test_the_log_likelihood_has_the_gold_items_too():
    votes = pd.DataFrame({"item": [0, 0, 1, 1], "labeler": list("pqpq"), "label": list("abbb")})
    data = cs.DawidSkeneModel().fit(votes, {0: "a"}, method="gibbs", seed=0, draws=20).to_arviz()
    pi, confusion = (data["posterior"][name].to_numpy() for name in ("pi", "confusion"))
    joint = pi[..., 0] * confusion[:, :, 0, 0, 0] * confusion[:, :, 1, 0, 1]
    np.testing.assert_allclose(data["log_likelihood"]["votes"].sel(item=0), np.log(joint), 1e-6)


def test_nothing_that_no_sampler_drew_is_summarised(mixed):
    fit = cs.CrowdModel().fit(mixed.votes, method="gibbs", seed=1, draws=200)
    summary = az.summary(fit.to_arviz())
    assert "pi[0]" in summary.index and not summary.index.str.startswith("calibration").any()
    assert (fit.posterior["calibration"].std(["chain", "draw"]) < 1e-12).all()
