"""Tags."""

import numpy as np
import pandas as pd
import pytest
from helpers import mean_of, short_chains

import crowdstan as cs
from crowdstan._apps.cli import main

pytestmark = short_chains
RNG = np.random.default_rng(0)
TAGS = pd.DataFrame(RNG.random((200, 3)) < [0.5, 0.2, 0.1], columns=["cat", "dog", "fox"])
ANSWERS = pd.DataFrame(
    [
        (i, j, tag, TAGS[tag][i] ^ (RNG.random() < slips))
        for i in TAGS.index
        for j, slips in enumerate([0.03, 0.1, 0.1, 0.4])
        for tag in TAGS
    ],
    columns=["item", "labeler", "tag", "answer"],
)
LISTS = (
    ANSWERS.groupby(["item", "labeler"])
    .apply(lambda rows: list(rows["tag"][rows["answer"]]))
    .reset_index(name="tags")
)


def test_tags_in_every_form_give_one_fit(tmp_path):
    fit = cs.MultiLabelModel().fit(ANSWERS, method="cavi")
    assert fit.evaluate(TAGS).loc["all tags", "f1"] > 0.9
    assert fit.labelers["accuracy"].agg(["idxmax", "idxmin"]).tolist() == [0, 3]
    np.testing.assert_allclose(mean_of(fit, "group_pi")[:, 1], TAGS.mean(), atol=0.04)
    LISTS.to_csv(tmp_path / "lists.csv", index=False)
    for votes in (LISTS, tmp_path / "lists.csv", LISTS.assign(tags=LISTS["tags"].str.join("; "))):
        np.testing.assert_allclose(
            cs.MultiLabelModel().fit(votes, method="cavi").probabilities, fit.probabilities
        )
    assert (
        main(
            [
                "fit",
                str(tmp_path / "lists.csv"),
                "--model",
                "multi-label",
                "--method",
                "cavi",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    assert cs.load(tmp_path / "fit.nc").labels["tags"].tolist() == fit.labels["tags"].tolist()


def test_only_an_audit_of_tags_checks_anything():
    known = {i: list(TAGS.columns[TAGS.loc[i]]) for i in range(60)}
    gold, audit = (
        cs.MultiLabelModel().fit(ANSWERS, **{way: known}, method="cavi").cases
        for way in ("gold", "audit")
    )
    assert not gold.triage(0.8).checked and audit.triage(0.8).checked
    assert "whole clusters" in audit.triage(0.8).gold_drawn  # An item's tags are drawn together.


def test_gold_tags_and_an_export_on_which_nothing_was_ticked(tmp_path):
    def annotation(who, tags):
        result = {"from_name": "q", "type": "choices", "value": {"choices": tags}}
        return {"completed_by": who, "result": [result] * bool(tags)}

    tasks = [
        {"id": i, "annotations": [annotation(j, t) for _, j, t in rows.values]}
        for i, rows in LISTS.groupby("item")
    ]
    pd.Series(tasks).to_json(tmp_path / "export.json", orient="values")
    fit = cs.MultiLabelModel().fit(
        tmp_path / "export.json", {0: ["fox"], 1: []}, method="gibbs", draws=100
    )
    assert len(fit.cases.votes) == len(ANSWERS) and fit.labels["tags"][:2].tolist() == [["fox"], []]


def test_it_has_what_every_fit_has(tmp_path):
    ticks = cs.simulate.crowd(40, 4, 3, kind="yes-no", questions=3, seed=1).votes
    ticks["question"] = ticks["question"].map({0: "art", 1: "law", 2: "sport"})
    fit = cs.MultiLabelModel().fit(ticks, method="cavi", seed=7)
    assert fit.seed == 7 and fit.timing.inference > 0
    pd.testing.assert_frame_equal(fit.votes.to_frame(), cs.read_votes(ticks).to_frame())
    fit.save(tmp_path / "fit.nc")
    later = ticks[ticks["item"] >= 30]
    pd.testing.assert_frame_equal(cs.load(tmp_path / "fit.nc").predict(later), fit.labels[30:])
    with pytest.raises(cs.InputError, match="news"):
        fit.predict(later.replace("law", "news"))
    fit.report(tmp_path / "report.html")
    assert "39: sport" in (tmp_path / "report.html").read_text()
