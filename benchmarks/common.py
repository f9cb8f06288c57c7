"""What the benchmarks share."""

import time
import warnings

import pandas as pd

import crowdstan as cs


def timed(run, repeats=1):
    """The last result, and the median seconds."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - began)
    return result, float(pd.Series(seconds).median())


def show(title, table, digits=3):
    print(f"\n{title}\n{pd.DataFrame(table).round(digits).to_string()}", flush=True)


def crowd_kit():
    """A function from votes and gold to the class probabilities of crowd-kit's Dawid-Skene."""
    from crowdkit.aggregation import DawidSkene

    def probabilities(votes, gold=None):
        table = votes.rename(columns={"item": "task", "labeler": "worker"})
        with warnings.catch_warnings(action="ignore"):
            return DawidSkene(n_iter=100).fit(table, gold).probas_

    return probabilities


def quietly(fit, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=cs.CheckWarning):
        return fit(*arguments, **options)


def public_sets():
    """The ten crowds, the six sets of judges, movie_reviews and youtube."""
    sets = {name: cs.datasets.truth_inference(name) for name in cs.datasets.TRUTH_INFERENCE}
    sets |= {name: cs.datasets.judges(name) for name in cs.datasets.JUDGES}
    return sets | {"movie_reviews": cs.datasets.movie_reviews(), "youtube": cs.datasets.youtube()}


def majority_accuracy(votes, truth):
    """A tie earns its share."""
    counts = pd.crosstab(votes["item"], votes["label"])
    winners = counts.eq(counts.max(axis=1), axis=0)
    return winners.div(winners.sum(axis=1), axis=0).stack()[list(truth.items())].mean()


def accuracy(labels, truth):
    return float((labels.loc[truth.index] == truth).mean())
