"""Labelers that are one-against-all classifiers, as in the yes/no paper's section 6.2.

The paper's MACHO data isn't available. Catalina's three features stand in for four classes,
and scikit-learn's digits 0 to 4 for five. Every vote here is model-labelled.
"""

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import crowdstan as cs

ITEMS = 250
TRAINING_PER_CLASS = 8
LEARNERS = 2 * [
    lambda seed: RandomForestClassifier(20, random_state=seed),
    lambda seed: LogisticRegression(),
    lambda seed: CalibratedClassifierCV(SVC(), cv=2, ensemble=False),
]


def stars():
    data = cs.datasets.catalina()
    classes = pd.concat([data.gold, data.truth])[data.features.index]
    return scale(np.log(data.features.to_numpy())), pd.factorize(classes, sort=True)[0]


def digits():
    pixels, classes = load_digits(n_class=5, return_X_y=True)
    return pixels / 16, classes


class Classifiers:
    """Six labelers, each trained on its own sample of the items that aren't voted on."""

    def __init__(self, features, classes, seed):
        self.rng = np.random.default_rng(seed)
        voted, spare = np.split(self.rng.permutation(len(classes)), [ITEMS])
        self.truth, self.size = pd.Series(classes[voted]), classes.max() + 1
        self.chance = np.empty((ITEMS, len(LEARNERS), self.size))  # Of a "yes".
        by_class = [spare[classes[spare] == k] for k in range(self.size)]
        for labeler, learner in enumerate(LEARNERS):
            own = np.concatenate([self.rng.choice(rows, TRAINING_PER_CLASS) for rows in by_class])
            for k in range(self.size):
                model = learner(seed).fit(features[own], classes[own] == k)
                self.chance[:, labeler, k] = model.predict_proba(features[voted])[:, 1]

    def credibility(self):
        """The true (labeler, true class, asked class) matrices."""
        return np.stack([self.chance[self.truth == k].mean(axis=0) for k in range(self.size)], 1)

    def yes_no_votes(self, questions=None, labelers=6):
        """That many questions per item and labeler; by default from one to every class."""
        chance = self.chance[:, :labelers]
        count = questions or self.rng.integers(1, self.size + 1, (ITEMS, labelers, 1))
        asked = np.nonzero(self.rng.random(chance.shape).argsort(axis=2) < count)
        votes = pd.DataFrame(dict(zip(["item", "labeler", "question"], asked, strict=True)))
        return votes.assign(answer=self.rng.random(len(votes)) < chance[asked])

    def full_votes(self, labelers=6):
        """A class drawn in proportion to the labeler's chances of "yes"."""
        weights = self.chance[:, :labelers] + 1e-9
        label = (weights / self.rng.exponential(size=weights.shape)).argmax(axis=2)
        item, labeler = np.indices(label.shape).reshape(2, -1)
        return pd.DataFrame({"item": item, "labeler": labeler, "label": label.ravel()})
