"""One set of checks for every label model under every engine, outside ones included."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import MODELS, accurate_crowd, as_kind, mean_of, methods_of, short_chains
from outside_one_coin import OneCoinModel
from outside_sampler import BlockedGibbs

import crowdstan as cs
from crowdstan._inference.engines import registry
from crowdstan._labels.models.base import FAMILIES

pytestmark = short_chains
RNG = np.random.default_rng(1)
TRUTH = pd.Series(RNG.integers(3, size=150))
VOTES = accurate_crowd(TRUTH, RNG, labelers=6, accuracy=0.65)
CROWDS = {
    kind: cs.datasets.Dataset(as_kind(VOTES, kind), TRUTH[:24], TRUTH[24:])
    for kind in ("yes-no", "full")
}
CASES = [
    (model, kind, method)
    for model, kind in MODELS.values()
    for method in methods_of(model(), CROWDS[kind].votes)
] + [
    (OneCoinModel, "full", "cavi"),
    (OneCoinModel, "full", "blocked"),
    (cs.DawidSkeneModel, "full", "blocked"),
]
SHORT = {"seed": 1, "chains": 2, "warmup": 150, "draws": 150}


@pytest.fixture(scope="module", autouse=True)
def outside_engine():
    registry.register(engine := BlockedGibbs())
    yield
    registry.ENGINES.remove(engine)


@pytest.fixture(scope="module", params=CASES, ids=lambda c: f"{c[0].__name__}-{c[1]}-{c[2]}")
def case(request):
    model, kind, method = request.param
    crowd = CROWDS[kind]
    return model(), crowd, model().fit(crowd.votes, audit=crowd.gold, method=method, **SHORT)


def test_labels_are_probable_keep_gold_and_match_the_majority_or_better(case):
    _, crowd, fit = case
    np.testing.assert_allclose(fit.probabilities.sum(axis=1), 1)
    assert (fit.labels["label"] == fit.probabilities.idxmax(axis=1)).all()
    assert (fit.labels["label"][crowd.gold.index] == crowd.gold).all()
    majority = (cs.majority_vote(crowd.votes)["label"][crowd.truth.index] == crowd.truth).mean()
    assert fit.evaluate(crowd.truth).accuracy > majority - 0.03


def test_predict_repeats_the_fit(case):
    _, crowd, fit = case
    noise = 0.05 if fit.method == "bbvi" else 1e-8
    again, first = (
        t["confidence"][crowd.truth.index] for t in (fit.predict(crowd.votes), fit.labels)
    )
    np.testing.assert_allclose(again, first, atol=noise)


def test_a_seed_repeats_it(case):
    model, crowd, fit = case
    again = model.fit(crowd.votes, audit=crowd.gold, method=fit.method, **SHORT)
    assert again.posterior.identical(fit.posterior)


def test_it_survives_saving_and_pickling(case, tmp_path):
    _, crowd, fit = case
    fit.save(tmp_path / "fit.nc")
    for copy in (cs.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit))):
        assert repr(copy) == repr(fit) and copy.posterior.identical(fit.posterior)
        pd.testing.assert_frame_equal(copy.labelers, fit.labelers)
        pd.testing.assert_frame_equal(copy.predict(crowd.votes), fit.predict(crowd.votes))


def test_it_reaches_arviz(case):
    _, _, fit = case
    data = fit.to_arviz(posterior_predictive=True)
    assert data["log_likelihood"]["votes"].sizes["item"] == len(fit.labels)
    same = data["posterior_predictive"]["answer"] == data["observed_data"]["answer"]
    assert 0.55 < same.mean() < 0.95


def test_an_outside_model_gets_the_methods_that_its_parts_declare():
    assert OneCoinModel().fit(VOTES).method == "cavi"
    with pytest.raises(cs.InputError, match=r"nuts.*cavi"):
        OneCoinModel().fit(VOTES, method="nuts")


def test_an_outside_model_learns_its_own_variable_and_plans(tmp_path, monkeypatch):
    rng = np.random.default_rng(1)
    votes = accurate_crowd(rng.integers(3, size=400), rng, accuracy=0.7)
    planner = cs.Planner(OneCoinModel(), votes, items=[400])
    planner.save(tmp_path / "planner.nc")
    loaded = cs.load(tmp_path / "planner.nc")
    assert loaded.next(1)["item"].tolist() == [400]
    assert mean_of(loaded.current, "coin").mean() == pytest.approx(0.8, abs=0.02)
    monkeypatch.delitem(FAMILIES, "one-coin")
    with pytest.raises(cs.InputError, match="Import the module that defines it"):
        cs.load(tmp_path / "planner.nc")
