"""Reproduce the experiments of Saldias, Protopapas and Pichara (2019).

Each prints a table, and saves it with its plot. docs/paper.md sets them beside the paper.
"""

import argparse
import warnings
from collections import Counter
from pathlib import Path

import classifier_votes
import real_votes
import synthetic_votes

import crowdstan as cs

EXPERIMENTS = (
    synthetic_votes.convergence,
    synthetic_votes.expertise,
    classifier_votes.gold_items,
    classifier_votes.questions_per_item,
    real_votes.methods,
    real_votes.each_labeler,
    real_votes.eighty_items,
    real_votes.equivalent_questions,
    real_votes.cognitive_cost,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="few repeats and short chains")
parser.add_argument("--out", type=Path, default=Path("out/paper"), help="default: %(default)s")
arguments = parser.parse_args()
arguments.out.mkdir(parents=True, exist_ok=True)

for experiment in EXPERIMENTS:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", cs.CrowdstanWarning)
        table, figure = experiment(arguments.quick)
    print(
        f"\n{experiment.__doc__.splitlines()[0]}\n{table.round(3).to_string(na_rep='')}", flush=True
    )
    for category, count in Counter(warning.category.__name__ for warning in caught).items():
        print(f"({count} x {category})")
    name = experiment.__name__.replace("_", "-")
    table.to_csv(arguments.out / f"{name}.csv")
    figure.savefig(arguments.out / f"{name}.png", dpi=90)
