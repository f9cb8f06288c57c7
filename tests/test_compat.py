"""crowd-kit's interface."""

import numpy as np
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
