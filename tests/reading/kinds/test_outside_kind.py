"""A kind of vote that the package has never seen is fitted, saved, loaded and planned with."""

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, mean_of, short_chains
from outside_unsure import Hedged

import crowdstan as cs
from crowdstan._reading.kinds import registry
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.of_kind import read_kind

pytestmark = short_chains
KIND, CLASSES = Hedged(), ["ash", "elm", "oak"]
RNG = np.random.default_rng(0)
TRUTH = pd.Series(RNG.choice(CLASSES, 300))
# Labeler 0 is unsure of most items that are of the class, and of few that aren't.
CHANCES = {(0, True): [0.05, 0.75, 0.2], (0, False): [0.9, 0.05, 0.05]}
USUAL = {True: [0.1, 0.2, 0.7], False: [0.7, 0.2, 0.1]}
TABLE = pd.DataFrame(
    [
        (i, j, f"Could it be {c}?", RNG.choice(KIND.answer_names(CLASSES), p=chances))
        for i, j, c in pd.MultiIndex.from_product([TRUTH.index, range(3), CLASSES])
        for chances in [CHANCES.get((j, TRUTH[i] == c), USUAL[TRUTH[i] == c])]
    ],
    columns=["item", "labeler", "question", "answer"],
)


@pytest.fixture(autouse=True)
def registered():
    registry.register_kind(KIND)
    yield
    if KIND in registry.KINDS:
        registry.KINDS.remove(KIND)


def read(table, classes=CLASSES):
    return read_kind(KIND, table, classes)


@pytest.mark.parametrize("method", ["cavi", "gibbs", "nuts"])
def test_it_is_fitted_saved_and_loaded(method, tmp_path):
    how = {"method": method, "seed": 1, "chains": 2, "warmup": 150, "draws": 150}
    fit = cs.CrowdModel().fit(read(TABLE), TRUTH[:30], **how)
    assert fit.evaluate(TRUTH).accuracy > 0.95
    learned = fit.posterior["hedging"].sel(labeler=0, true_class="elm")
    learned = learned.sel(hedging_question="Could it be elm?").mean(["chain", "draw"])
    np.testing.assert_allclose(learned, CHANCES[0, True], atol=0.12)
    fit.save(tmp_path / "fit.nc")
    loaded = cs.load(tmp_path / "fit.nc")
    assert repr(loaded) == repr(fit) and "2,700 yes/no/unsure" in repr(fit)
    assert loaded.votes.to_frame().astype(str).equals(TABLE.astype(str))
    backwards = loaded.predict(read(TABLE, CLASSES[::-1]))
    np.testing.assert_allclose(backwards["confidence"][30:], fit.labels["confidence"][30:])
    loaded.report(tmp_path / "report.html")
    registry.KINDS.remove(KIND)
    with pytest.raises(cs.InputError, match="Import the module that registers it"):
        cs.load(tmp_path / "fit.nc")


def test_the_planner_asks_it_beside_a_shipped_kind(tmp_path):
    full = accurate_crowd(TRUTH.map(CLASSES.index), RNG, labelers=1, accuracy=0.6)
    full["label"] = np.array(CLASSES)[full["label"]]
    costs = {"hedged": 1, "full": 100}
    planner = cs.Planner(cs.CrowdModel(), full, audit=TRUTH[:30], labelers=[1, 2], costs=costs)
    before = planner.current.evaluate(TRUTH).accuracy
    for _ in range(5):
        questions = planner.next(150)
        planner.save(tmp_path / "planner.nc", overwrite=True)
        planner = cs.load(tmp_path / "planner.nc")
        planner.release(questions[:1])
        assert len(planner.pending) == 149
        planner.record(read(questions.astype(object).merge(TABLE.astype(object))))
        assert planner.pending["question"].isna().all()  # A few full ones, about gold items.
        planner.release()
    assert planner.current.evaluate(TRUTH).accuracy > before + 0.08
    assert mean_of(planner.current, "hedging").shape == (3, 3, 3, 3)


def test_mistakes_are_explained():
    with pytest.raises(cs.InputError, match="first_code must be one of"):
        registry.register_kind(KIND)
    with pytest.raises(cs.InputError, match="the answer is unknown"):
        read(TABLE.replace("unsure", "maybe"))
    with pytest.raises(cs.InputError, match="no readable Stan program for yes/no/unsure"):
        cs.CrowdModel().stan_data(read(TABLE))
    with pytest.raises(cs.InputError, match="there are yes/no/unsure votes"):
        cs.YesNoModel().fit(read(TABLE))


@pytest.mark.parametrize("kind", [YES_NO_KIND, FULL_KIND])
def test_the_shipped_kinds_shortcuts_give_what_the_general_rules_do(kind):
    codes = cs.read_votes(cs.simulate.crowd(40, 4, 3, kind=kind.key, seed=1).votes).codes
    weights = RNG.random(len(codes.item))
    cells, matrix = (
        RNG.dirichlet(np.ones(kind.answers(3)), kind.shape(4, 3)[1:]),
        RNG.random((3, 3)),
    )
    cases = {
        "tally": (codes, weights, (40, 3)),
        "said": (codes, 1, 3),
        "naming": (np.moveaxis(cells, -1, 0),),
        "naming_weights": (matrix,),
    }
    for name, arguments in cases.items():
        short, general = getattr(kind, name)(*arguments), getattr(VoteKind, name)(kind, *arguments)
        for one, other in zip(short, general, strict=True):
            np.testing.assert_allclose(np.broadcast_to(one, np.shape(other)), other)
