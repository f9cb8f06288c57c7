"""The two kinds of job. They share the store, the links and both pages."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from crowdstan._apps.serve import ranking_results, results
from crowdstan._apps.serve.choosing import AtRandom, ByPlanner, Chooser
from crowdstan._apps.serve.database import Snapshot
from crowdstan._apps.serve.plan import Plan
from crowdstan._apps.serve.store import Store


class Task(NamedTuple):
    name: str
    chooser: Callable[[Store, Snapshot], Chooser]
    estimates: Callable[[Snapshot, Plan], results.Estimates]
    fitted_files: dict[str, Callable[[Snapshot, Plan, Path | None], str]]
    stored_files: tuple[str, ...]


LABELING = Task(
    "labeling",
    ByPlanner,
    results.estimates,
    {"labels.csv": results.labels_text, "report.html": results.report_text},
    ("votes.csv", "gold.csv", "audit.csv"),
)
COMPARING = Task(
    "comparing",
    AtRandom,
    ranking_results.estimates,
    {
        "leaderboard.csv": ranking_results.leaderboard_text,
        "report.html": ranking_results.report_text,
    },
    ("votes.csv",),
)
