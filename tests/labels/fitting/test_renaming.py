"""New names for items, labelers and classes change no result."""

import numpy as np
import pandas as pd
import pytest
from helpers import MODELS
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scored_crowd import scored_crowd

import crowdstan as cs
from crowdstan._labels.dependence import dependence, shared_error

KINDS = [*MODELS, "both", "scores", "ratings", "features"]


def crowd_of(kind, seed):
    """With two near-duplicate labelers, some repeats, and more votes on the known items."""
    rng = np.random.default_rng(seed)
    model, asked = MODELS.get(kind, (cs.CrowdModel, "both" if kind == "both" else "full"))
    crowd = cs.simulate.crowd(150, 6, 3, gold=0, kind=asked, labelers_per_item=6, seed=seed)
    votes = crowd.votes
    truth = crowd.truth
    if kind == "scores":
        votes, _, truth = scored_crowd(150, seed)
        votes["labeler"] = pd.factorize(votes["labeler"])[0]
    votes = votes[(votes["item"] < 30) | (rng.random(len(votes)) < 0.8)]
    first = votes[votes["labeler"] == 0]
    again = votes[votes["labeler"] == 1].sample(frac=0.5, random_state=seed)
    again = again.assign(item=rng.permutation(again["item"]))
    votes = pd.concat([votes, first.assign(labeler=6), first.assign(labeler=7), again])
    features = pd.DataFrame(rng.normal(size=(150, 80)) + 0.3 * truth.to_numpy()[:, None])
    model = cs.CrowdModel(ordered=True) if kind == "ratings" else model()
    return model, votes, truth[:30], features if kind == "features" else None


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("way", ["gold", "audit"])
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 1000))
def test_renaming_changes_nothing(way, kind, seed):
    model, votes, known, features = crowd_of(kind, seed)
    rng = np.random.default_rng(seed)
    item, who, name = ({i: f"n{v}" for i, v in enumerate(rng.permutation(n))} for n in (150, 8, 3))
    if kind in ("scores", "ratings"):  # Their classes' names give their order.
        name = {k: k for k in name}
    maps = {"item": item, "labeler": who, "label": name, "question": name}
    renamed = votes.assign(**{c: votes[c].map(maps[c]) for c in maps if c in votes})

    def fitted(votes, known, features):
        read = cs.read_votes(votes, repeats="all")
        return model.fit(read, **{way: known}, features=features, method="cavi")

    with pytest.MonkeyPatch.context() as patch:  # So that even this crowd's checks take samples.
        patch.setattr(shared_error, "ENOUGH_CELLS", 500)
        patch.setattr(dependence, "_CELLS", 20_000)
        original = fitted(votes, known, features)
        other = fitted(
            renamed.sample(frac=1, random_state=0),
            known.map(name).rename(index=item),
            None if features is None else features.rename(index=item),
        )
    expected = original.probabilities.rename(index=item, columns=name)
    found = other.probabilities.loc[expected.index, expected.columns]
    np.testing.assert_allclose(found, expected, atol=3e-3)  # The optimisers stop that near.
