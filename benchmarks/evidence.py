"""Item features and tags on real sets, by CAVI."""

import sys
import warnings

import numpy as np
import pandas as pd
from common import accuracy, show
from sklearn.feature_extraction.text import TfidfVectorizer

import crowdstan as cs

CATALINA = cs.datasets.catalina()
STARS = CATALINA.features.assign(Period=np.log(CATALINA.features["Period"]))


def scores(votes, gold, truth, features):
    row = {}
    for name, given in (("votes", None), ("with features", features)):
        score = (
            cs.CrowdModel().fit(votes, audit=gold, method="cavi", features=given).evaluate(truth)
        )
        row |= {name: score.accuracy, f"{name}: loss": score.log_loss}
    return row


def features():
    rows = {"Catalina": scores(CATALINA.votes, CATALINA.gold, CATALINA.truth, STARS)}
    tenths = (CATALINA.votes.sample(frac=0.1, random_state=seed) for seed in range(10))
    rows["a tenth of its votes"] = pd.DataFrame(
        scores(v, CATALINA.gold, CATALINA.truth[CATALINA.truth.index.isin(v["item"])], STARS)
        for v in tenths
    ).mean()
    music = cs.datasets.music()
    voted = music.truth.index.isin(music.votes["item"])
    rows["music"] = scores(music.votes, None, music.truth[voted], music.features)
    labels = (
        cs.CrowdModel().fit(music.votes, method="cavi", features=music.features).labels["label"]
    )
    rows["its songs without votes"] = {"with features": accuracy(labels, music.truth[~voted])}
    youtube = cs.datasets.youtube()
    words = TfidfVectorizer().fit_transform(youtube.features["text"]), youtube.features.index
    rows["youtube"] = scores(youtube.votes, None, youtube.truth, words)
    for name in cs.datasets.TRUTH_INFERENCE:
        data = cs.datasets.truth_inference(name)
        items = data.votes["item"].unique()
        noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(items), 100)), items)
        rows[f"{name}, with noise"] = scores(data.votes, None, data.truth, noise)
    show("Accuracy and log loss", pd.DataFrame({n: dict(row) for n, row in rows.items()}).T)


def planning():
    options = {"truth": CATALINA.truth, "budget": 3 * len(CATALINA.truth), "features": STARS}
    runs = pd.concat(
        cs.replay(cs.CrowdModel(), CATALINA.votes, audit=CATALINA.gold, seed=s, **options)
        for s in range(5)
    )
    curve = runs.groupby("questions_per_item")["accuracy"].mean()
    found = {"accuracy": np.interp(range(4), curve.index, curve)}
    show("Catalina with features, by questions per item; mean of 5 seeds", pd.DataFrame(found).T)


def tags():
    data = cs.datasets.affect()

    def as_tags(table):
        table = table.join(data.features, on="item").query("emotion < 6")
        return table.assign(
            item=table["headline"], tag=table["emotion"], answer=table["label"] >= 25
        )

    votes = as_tags(data.votes)[["item", "labeler", "tag", "answer"]]
    truth = as_tags(data.truth.reset_index())[["item", "tag", "answer"]]
    show("affect's tags", cs.MultiLabelModel().fit(votes, method="cavi").evaluate(truth))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CheckWarning)
    for table in (features, planning, tags):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
