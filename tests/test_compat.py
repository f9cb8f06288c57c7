"""crowd-kit's interface."""

import numpy as np
import pandas as pd
import pytest
from fooled_crowd import TRUTH, VOTES, without_gold

import crowdstan as cs
from crowdstan.compat import DawidSkene, MajorityVote


def test_crowd_kits_interface():
    data = VOTES.to_frame().rename(columns={"item": "task", "labeler": "worker"})
    labels, model = DawidSkene(n_iter=100).fit_predict(data), DawidSkene().fit(data, TRUTH[:50])
    assert (labels.name, labels.index.name) == ("agg_label", "task")
    assert (
        labels.tolist() == without_gold().labels["label"].tolist()
        and model.labels_[:50].tolist() == TRUTH[:50].tolist()
    )
    np.testing.assert_allclose(model.errors_.groupby("worker").sum(), 1)
    assert (
        MajorityVote().fit_predict_proba(data).max(axis=1).tolist()
        == cs.majority_vote(VOTES)["confidence"].tolist()
    )


TIED = pd.DataFrame({"task": [1, 1, 2, 2, 2], "worker": list("pqpqr"), "label": list("babba")})


def test_majority_vote_weighs_skills():
    plain = MajorityVote().fit(TIED)
    assert plain.labels_.tolist() == [plain.probas_.columns[0], "b"]
    skills = pd.Series({"p": 0.3, "q": 0.1})
    with pytest.raises(cs.InputError, match="lack the workers 'r'"):
        MajorityVote().fit(TIED, skills)
    ignoring = MajorityVote(on_missing_skill="ignore").fit_predict_proba(TIED, skills=skills)
    np.testing.assert_allclose(ignoring, [[0.25, 0.75], [0, 1]])
    valued = MajorityVote(default_skill=0.6, on_missing_skill="value").fit(TIED, skills)
    np.testing.assert_allclose(valued.probas_, [[0.25, 0.75], [0.6, 0.4]])
    assert valued.skills_.to_dict() == {"p": 0.5, "q": 0, "r": 1}


@pytest.mark.filterwarnings("ignore::crowdstan.CheckWarning")
def test_dawid_skene_takes_crowd_kits_arguments():
    with pytest.warns(cs.CrowdstanWarning, match="initial_error has no effect"):
        model = DawidSkene(10, 1e-3, "assign").fit(TIED, None, pd.DataFrame())
    assert model.loss_history_[-1] == pytest.approx(model.fit_.diagnostics.elbo[-1] / 5)
    assert DawidSkene().fit_predict(TIED[:0]).empty
    assert MajorityVote().fit_predict(TIED[:0]).empty


def test_tasks_come_back_in_the_order_of_their_first_appearance():
    rows = [(task, worker, task % 2) for task in (3, 1, 4, 2) for worker in "abc"]
    labels = cs.compat.DawidSkene().fit_predict(
        pd.DataFrame(rows, columns=["task", "worker", "label"])
    )
    assert list(labels.items()) == [(3, 1), (1, 1), (4, 0), (2, 0)]
