"""Simulated crowds of every awkward sort. A fit may lose to majority vote only if it says so."""

import sys
import warnings

import numpy as np
import pandas as pd

import crowdstan as cs

GOLD = ("none", "none", "random", "few", "one class", "by class", "easy", "hard")


def crowd(seed):
    """Votes, gold, the truth, and how they were made."""
    rng = np.random.default_rng(seed)

    def between(low, high):
        return round(np.exp(rng.uniform(np.log(low), np.log(high))))

    classes, labelers, items = between(2, 20), between(3, 1000), between(100, 2000)
    per_item = min(between(1, 20), labelers)
    truth = rng.choice(classes, items, p=rng.dirichlet(np.full(classes, rng.choice([0.5, 5]))))
    seen_by = rng.gumbel(rng.normal(0, rng.choice([0, 1.5]), labelers), size=(items, labelers))
    seen_by = np.argsort(-seen_by)[:, :per_item]

    def answers(knows, shape):
        guess = rng.integers(classes, size=shape)
        return np.where(rng.random(shape) < knows, truth[:, None], guess)

    skill = rng.beta(*rng.choice([(8, 2), (3, 3), (2, 4)]), labelers)
    ease = rng.choice([1, rng.choice([1, 0.3])], (items, 1), p=[0.8, 0.2])
    label = answers(skill[seen_by] * ease, seen_by.shape)
    role = rng.random(labelers)
    spammers, clique = rng.choice([0, 0, 0.3]), rng.choice([0, 0, 0.3])
    label = np.where((role < spammers)[seen_by], rng.integers(2, size=labelers)[seen_by], label)
    label = np.where((role > 1 - clique)[seen_by], answers(0.3, (items, 1)), label)
    item = np.repeat(np.arange(items), per_item)
    votes = pd.DataFrame({"item": item, "labeler": seen_by.ravel(), "label": label.ravel()})

    sort, order = GOLD[seed % len(GOLD)], rng.permutation(items)
    agreement = (label[:, :, None] == label[:, None]).mean(axis=(1, 2))[order]
    chosen = {
        "none": order[:0],
        "random": order[: items // 5],
        "few": order[:5],
        "one class": order[truth[order] == truth[order[0]]][:30],
        "by class": np.concatenate([order[truth[order] == k][:3] for k in range(classes)]),
        "easy": order[np.argsort(-agreement, kind="stable")[:30]],
        "hard": order[np.argsort(agreement, kind="stable")[:30]],
    }[sort]
    how = {"classes": classes, "labelers": labelers, "items": items, "per item": per_item}
    how |= {"spammers": spammers, "clique": clique, "gold": sort}
    truth = pd.Series(truth)
    return cs.read_votes(votes, classes=range(classes)), truth[chosen], truth.drop(chosen), how


def trial(seed):
    votes, gold, truth, how = crowd(seed)
    with warnings.catch_warnings(action="ignore", category=cs.CrowdstanWarning):
        known = {"audit" if how["gold"] in ("random", "few") else "gold": gold}
        fit = cs.CrowdModel().fit(votes, **known, method="cavi", seed=seed)
    counts = np.zeros(fit.probabilities.shape)
    np.add.at(counts, (votes.codes.item, votes.codes.answer), 1)
    winners = counts == counts.max(axis=1, keepdims=True)
    majority = (winners / winners.sum(axis=1, keepdims=True))[truth.index, truth]
    right = (fit.labels["label"][truth.index] == truth).to_numpy()
    gain = right - majority
    return how | {
        "majority": majority.mean(),
        "accuracy": right.mean(),
        "far under": gain.mean() + 2 * gain.std() / np.sqrt(len(gain)) < -0.05,
        "passed": fit.checks["passed"].all(),
        "expected errors": fit.verdict.error_rate,
    }


def sweep(seeds):
    return pd.DataFrame([trial(seed) for seed in seeds], seeds)


if __name__ == "__main__":
    table = sweep(range(int(sys.argv[1]) if sys.argv[1:] else 600))
    columns = ["majority", "accuracy", "expected errors", "passed", "far under"]
    print(table.groupby("gold")[columns].mean().round(3), table[columns].mean().round(3), sep="\n")
    print(f"\nOver 5 points under majority vote:\n{table[table['far under']].round(2).to_string()}")
    print(f"Of those, with every check passed: {(table['far under'] & table['passed']).sum()}")
