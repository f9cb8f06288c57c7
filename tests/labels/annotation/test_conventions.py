"""Features are matched by name, and a classifier is treated as scikit-learn would treat it."""

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import crowdstan as cs

pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
RNG = np.random.default_rng(0)
CODES = pd.Series(RNG.integers(2, size=300))
TRUTH = CODES.map({0: "elm", 1: "oak"})
VOTES = accurate_crowd(CODES[:200], RNG, labelers=3, accuracy=0.7)
VOTES = VOTES.assign(label=VOTES["label"].map({0: "elm", 1: "oak"}))
COUNTS = pd.DataFrame(RNG.poisson(np.where(np.eye(2)[CODES], 6, 1)), columns=["seeds", "acorns"])
TEXT = COUNTS.apply(lambda row: "tree " + "seed " * row.iloc[0] + "acorn " * row.iloc[1], axis=1)
NOISE = pd.DataFrame(RNG.normal(size=(300, 5)))


def fit(features, classifier=None, **options):
    return cs.CrowdModel().fit(
        VOTES, method="cavi", seed=0, features=features, classifier=classifier, **options
    )


def on_acorns():
    return make_pipeline(make_column_transformer(("passthrough", ["acorns"])), LogisticRegression())


class WantsNumbers(LogisticRegression):
    def fit(self, x, y):
        return super().fit(x, y.astype(int))


CLASSIFIERS = {
    "counts": (COUNTS, MultinomialNB()),
    "columns by name": (COUNTS, on_acorns()),
    "classes by name": (COUNTS, LogisticRegression(class_weight={"elm": 1, "oak": 1.2})),
    "text": (TEXT, make_pipeline(CountVectorizer(), MultinomialNB())),
    "frozen": (COUNTS, FrozenEstimator(LogisticRegression().fit(COUNTS[200:], TRUTH[200:]))),
    "categories": (
        COUNTS.gt(2).replace({True: "y", False: "n"}).astype("category"),
        WantsNumbers(),
    ),
}


@pytest.mark.parametrize("case", CLASSIFIERS)
def test_a_classifier_gets_the_users_table_and_class_names(case):
    features, classifier = CLASSIFIERS[case]
    found = fit(features[:200], classifier)
    later = features[200:] if case == "text" else features[200:].iloc[:, ::-1]
    assert (found.predict(features=later)["label"] == TRUTH[200:]).mean() > 0.85


def test_a_fitted_classifier_is_cloned_and_seeded():
    plain = cs.CrowdModel().fit(VOTES, method="cavi", seed=0).labels
    forest = RandomForestClassifier(20, warm_start=True).fit(NOISE[:200], plain["label"])
    confidence = fit(NOISE[:200], forest).labels["confidence"]
    assert confidence.mean() == pytest.approx(plain["confidence"].mean(), abs=0.02)
    first, second = (fit(COUNTS, RandomForestClassifier(5)).probabilities for _ in range(2))
    pd.testing.assert_frame_equal(first, second)


def test_sparse_features_are_matched_by_name(tmp_path):
    features = COUNTS.astype(pd.SparseDtype(int, 0))
    fit(features[:200]).save(tmp_path / "fit.nc")
    found = cs.load(tmp_path / "fit.nc")
    later = features[200:]
    assert (found.predict(features=later.iloc[:, ::-1])["label"] == TRUTH[200:]).mean() > 0.85
    with pytest.raises(cs.InputError, match="lack 'acorns'"):
        found.predict(features=later.rename(columns={"acorns": "nuts"}))


def test_a_row_of_totals_is_no_item(tmp_path):
    table = pd.concat([COUNTS, COUNTS.sum().to_frame("Total").T]).rename_axis("item")
    table.to_csv(tmp_path / "features.csv")
    with pytest.warns(cs.CrowdstanWarning, match="its last row, 'Total', sums up"):
        found = fit(tmp_path / "features.csv")
    np.testing.assert_allclose(found.probabilities, fit(COUNTS).probabilities, atol=1e-6)


def test_groups_are_spelled_as_freely_as_classes():
    groups = pd.Series(["North", "North", "north", "South"] * 50)
    assert fit(None, groups=groups).posterior["group"].to_numpy().tolist() == ["North", "South"]
