"""What the pattern of comparisons can't tell."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from crowdstan._reading.pairs.pairs import LEFT, RIGHT, PairCodes, Pairs
from crowdstan._support.errors import counted, listing
from crowdstan._support.types import Array


def with_usable_sides(votes: Pairs) -> tuple[Pairs, list[str]]:
    """Forget the sides where they only say who won."""
    codes = votes.codes.where(votes.codes.sided > 0)
    if not len(codes.left):
        return votes, []
    if {LEFT, RIGHT} - set(np.unique(codes.outcome)):
        finding = (
            "One side never wins, so the rows are taken to be ordered by their winners, and no "
            "position bias is estimated. If a judge really always picks one side, its votes say "
            "nothing."
        )
    elif _sides_follow_systems(codes, len(votes.systems)):
        return votes, [
            "The systems never change sides, so a preference for a side can't be told from the "
            "scores, whose intervals allow for it. Swap the sides in some comparisons."
        ]
    else:
        return votes, []
    return replace(votes, codes=votes.codes._replace(sided=0 * votes.codes.sided)), [finding]


def connected_groups(votes: Pairs, gold: Pairs) -> Array:
    """Per system, a number that it shares with all that a chain of comparisons leads to."""
    graph = _graph(_together(votes, gold), len(votes.systems))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])


def _together(votes: Pairs, gold: Pairs) -> PairCodes:
    return PairCodes(*map(np.concatenate, zip(votes.codes, gold.codes, strict=True)))


def design_findings(votes: Pairs, gold: Pairs) -> list[str]:
    codes = _together(votes, gold)
    systems = votes.systems
    findings = []
    group = connected_groups(votes, gold)
    if (count := group.max() + 1) > 1:
        apart = group != np.bincount(group).argmax()
        findings.append(
            f"The systems fall into {count:,} groups that were never compared with each other. "
            f"Only the prior places {listing(systems[apart], 5)} against the rest, so trust ranks "
            "within a group alone, or add comparisons between groups."
        )
    sides = np.append(codes.left, codes.right)
    won = np.bincount(sides, np.append(codes.share, 1 - codes.share))
    for wording, spotless in (("lost", won == np.bincount(sides)), ("won", won == 0)):
        if spotless.any():
            findings.append(
                f"{counted(int(spotless.sum()), 'system')} never {wording} or tied: "
                f"{listing(systems[spotless], 5)}. Only the prior keeps such a score finite."
            )
    return findings


def _graph(codes: PairCodes, size: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes.left)), (codes.left, codes.right)), (size, size))


def _sides_follow_systems(codes: PairCodes, size: int) -> bool:
    """Whether some scores give every left system the same lead, just as a position bias would."""
    graph = _graph(codes, size).astype(bool).astype(int)
    if graph.multiply(graph.T).nnz:
        return False
    steps = (graph.T - graph).tocsr()
    height: Array = np.full(size, np.nan)
    for root in range(size):
        if not np.isnan(height[root]):
            continue
        height[root] = 0
        waiting = [root]
        while waiting:
            own = slice(*steps.indptr[(system := waiting.pop()) : system + 2])
            new = np.isnan(height[steps.indices[own]])
            height[steps.indices[own][new]] = height[system] + steps.data[own][new]
            waiting += steps.indices[own][new].tolist()
    return bool((height[codes.left] - height[codes.right] == 1).all())
