"""Pairwise votes and gold from RankingModel's prior, by formulas other than the package's."""

import numpy as np
import pandas as pd
from scipy.special import expit

WINNERS = np.array(["left", "tie", "right"])


def outcome_chances(share, tie_logit):
    """Davidson's model says that tie² / (win · loss) is the same for every pair."""
    variance = share * (1 - share)
    tie = 4 * variance / (1 + np.sqrt(1 + 4 * variance * (np.exp(-2 * tie_logit) - 1)))
    return np.stack([share - tie / 2, tie, 1 - share - tie / 2])


def both_win(first, second, ratio):
    """The cell of a two-by-two table with these margins and this odds ratio, by bisection."""
    low, high = np.maximum(first + second - 1, 0), np.minimum(first, second)
    for _ in range(60):
        cell = (low + high) / 2
        large = cell * (1 - first - second + cell) > ratio * (first - cell) * (second - cell)
        low, high = np.where(large, low, cell), np.where(large, cell, high)
    return cell


def share_given_votes(share, expected, observed, coupling):
    both = both_win(share, expected, np.exp(coupling))
    return observed * both / expected + (1 - observed) * (share - both) / (1 - expected)


def from_the_prior(seed, systems=5, labelers=3, votes=150, gold=45):
    """Each comparison has one vote, so that all weights are 1 and the posterior is exact."""
    rng = np.random.default_rng(seed)

    def sd(median, spread=0.75):
        return rng.lognormal(np.log(median), spread)

    def cast(share, tie_logit):
        below = outcome_chances(share, tie_logit).cumsum(axis=0)[:2]
        return (rng.random(len(share)) > below).sum(axis=0)

    judged = sd(1) * rng.standard_t(4, systems)
    score = rng.normal(1, 0.5) * judged + sd(0.2, 1) * rng.standard_t(4, systems)
    discrimination_raw = rng.normal(0, sd(0.3, 0.5), labelers)
    discrimination = 1 + discrimination_raw - discrimination_raw.mean()
    position = rng.normal(rng.normal(0, 0.5), sd(0.3), labelers)
    tie = rng.normal(rng.normal(-2, 3), sd(1), labelers)
    coupling = rng.normal(1, 2.5)

    labeler = np.arange(votes) % labelers
    left = rng.integers(systems, size=votes)
    right = (left + rng.integers(1, systems, votes)) % systems
    view = sd(0.15) * rng.standard_t(4, (labelers, systems))
    lead = discrimination[labeler] * (judged[left] - judged[right]) + position[labeler]
    expected = expit(lead + view[labeler, left] - view[labeler, right])
    outcome = cast(expected, tie[labeler])
    share = expit(score[left] - score[right])
    given = share_given_votes(share, expected.clip(1e-9, 1 - 1e-9), 1 - outcome / 2, coupling)
    of_gold = cast(given.clip(0, 1), rng.normal(-2, 3))
    table = pd.DataFrame(
        {"item": np.arange(votes), "labeler": labeler, "left": left, "right": right}
    )
    truth = {"score": score - score.mean(), "judged": judged - judged.mean()}
    truth |= {"discrimination": discrimination, "position_bias": position, "tie_rate": expit(tie)}
    return table.assign(winner=WINNERS[outcome]), pd.Series(WINNERS[of_gold][:gold]), truth


def calibration_ranks(fit, runs):
    """Per run, the share of draws under the truth, for each variable's first entry."""
    rows = []
    for seed in range(runs):
        votes, gold, truth = from_the_prior(seed)
        posterior = fit(votes, gold, seed).posterior
        rows.append({n: float((posterior[n][..., 0] < x[0]).mean()) for n, x in truth.items()})
    return pd.DataFrame(rows)


def plain_scores(votes):
    """Bradley-Terry by Newton's method, with a tie as half a win."""
    names = sorted({*votes["left"], *votes["right"]})
    x = np.subtract(
        *(votes[s].to_numpy()[:, None] == names for s in ("left", "right")), dtype=float
    )
    share = votes["winner"].map({"left": 1, "tie": 0.5, "right": 0}).to_numpy(dtype=float)
    scores = np.zeros(len(names))
    for _ in range(12):
        p = expit(x @ scores)
        scores += np.linalg.solve((x.T * p * (1 - p)) @ x + 1, x.T @ (share - p))
    return pd.Series(scores - scores.mean(), names)


def error_and_coverage(board, truth):
    board = board.loc[truth.index]
    error = np.sqrt(((board["score"] - truth) ** 2).mean())
    return error, ((board["low"] <= truth) & (truth <= board["high"])).mean()


def judged(scores, left, right, rng, more=0):
    """Votes without ties, in which the left system's lead has so much more."""
    left, right = np.asarray(left), np.asarray(right)
    won = rng.logistic(size=len(left)) < np.asarray(scores)[left] - np.asarray(scores)[right] + more
    return pd.DataFrame({"left": left, "right": right, "winner": np.where(won, "left", "right")})


def with_tastes(seed, labelers, sd, votes=4000, systems=8):
    """Some labelers are far busier than others, and each has a taste for each system."""
    rng = np.random.default_rng(seed)
    truth = pd.Series(rng.normal(0, 0.7, systems))
    taste = rng.normal(0, sd, (labelers, systems))
    labeler = rng.choice(labelers, votes, p=rng.dirichlet(np.full(labelers, 2)))
    left = rng.integers(systems, size=votes)
    right = (left + rng.integers(1, systems, votes)) % systems
    table = judged(truth, left, right, rng, taste[labeler, left] - taste[labeler, right])
    return table.assign(labeler=labeler), truth - truth.mean()
