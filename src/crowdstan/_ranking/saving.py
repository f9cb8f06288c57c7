"""The fit of a ranking model as the contents of a saved file, and back."""

from typing import Any

import numpy as np

from crowdstan._inference.run import Run
from crowdstan._labels.saving import stored
from crowdstan._ranking.context import Context
from crowdstan._ranking.problem import RankingProblem
from crowdstan._ranking.workflow import labelled
from crowdstan._reading.pairs.pairs import PairCodes, Pairs
from crowdstan._storage.netcdf import Contents
from crowdstan._support.types import Draws

KIND = "ranking fit"
_PER_ROW = ("weights", "gold_weights", "influence")


def contents_of_ranking(run: Run, problem: RankingProblem, draws: Draws) -> Contents:
    contents = Contents(KIND, datasets={"posterior": labelled(problem, draws)})
    stored.put_run(contents, run)
    contents.names |= {"systems": problem.votes.systems, "items": problem.votes.items}
    for prefix, pairs in (("vote", problem.votes), ("gold", problem.gold)):
        contents.names[f"{prefix}_labelers"] = pairs.labelers
        contents.arrays |= {f"{prefix}_{name}": x for name, x in pairs.codes._asdict().items()}
    contents.metadata["dropped"] = problem.votes.dropped
    contents.arrays |= {name: getattr(problem, name) for name in _PER_ROW}
    context = problem.context._asdict()
    contents.names |= {name: context.pop(name) for name in ("controls", "groups")}
    contents.arrays |= {f"context_{name}": x for name, x in context.items()} | {
        "views": problem.views
    }
    contents.arrays |= {f"draws_{name}": x for name, x in draws.items()}
    return contents


def restore_ranking(contents: Contents) -> tuple[Run, RankingProblem, Draws]:
    names = contents.names
    arrays = contents.arrays

    def pairs(prefix: str, dropped: dict[str, int]) -> Pairs:
        own = {n.removeprefix(f"{prefix}_"): x for n, x in arrays.items() if n.startswith(prefix)}
        whole = {n: own[n].astype(np.int32) for n in PairCodes._fields if n != "share"}
        codes = PairCodes(**whole, share=own["share"])
        labelers = names[f"{prefix}_labelers"]
        return Pairs(names["systems"], labelers, names["items"], codes, dropped=dropped)

    votes = pairs("vote", contents.metadata["dropped"])
    gold = pairs("gold", {})
    saved: dict[str, Any] = names | {n.removeprefix("context_"): x for n, x in arrays.items()}
    context = Context.none(len(votes), len(gold))
    context = context._replace(**{name: saved[name] for name in Context._fields if name in saved})
    weights, gold_weights, influence = (arrays[name] for name in _PER_ROW)
    views = arrays["views"]
    problem = RankingProblem(votes, gold, weights, gold_weights, influence, context, views)
    draws = {n.removeprefix("draws_"): x for n, x in arrays.items() if n.startswith("draws_")}
    return stored.get_run(contents), problem, draws
