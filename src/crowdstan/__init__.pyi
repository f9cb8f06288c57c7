from . import compat, datasets, plots, simulate
from ._auditing.agreement import Agreement, agreement
from ._auditing.estimates.estimate import Estimate
from ._auditing.triage import Triage
from ._bbmc.model import PreferenceFit, PreferenceModel
from ._inference.diagnostics import Diagnostics
from ._inference.run import Timing
from ._labels.decisions.comparisons import Comparison
from ._labels.decisions.verdict import Verdict
from ._labels.models import CrowdModel, DawidSkeneModel, LatentClassModel, YesNoModel
from ._labels.models.compare import compare_methods
from ._labels.models.fit import Fit
from ._labels.models.majority import majority_vote
from ._labels.models.multilabel import MultiLabelFit, MultiLabelModel
from ._labels.tables.evaluation import Evaluation
from ._load import load
from ._planning.costs import compare_costs
from ._planning.planner import Planner
from ._planning.replay import replay
from ._planning.status import PlannerStatus
from ._ranking.model import RankingFit, RankingModel
from ._reading.pairs.pairs import Pairs
from ._reading.pairs.read import read_pairs
from ._reading.read import read_votes
from ._reading.votes import Votes
from ._support.errors import (
    CheckWarning,
    ConvergenceWarning,
    CrowdstanError,
    CrowdstanWarning,
    InputError,
    NotSent,
)
from ._version import __version__

__all__ = [
    "Agreement",
    "CheckWarning",
    "Comparison",
    "ConvergenceWarning",
    "CrowdModel",
    "CrowdstanError",
    "CrowdstanWarning",
    "DawidSkeneModel",
    "Diagnostics",
    "Estimate",
    "Evaluation",
    "Fit",
    "InputError",
    "LatentClassModel",
    "MultiLabelFit",
    "MultiLabelModel",
    "NotSent",
    "Pairs",
    "Planner",
    "PlannerStatus",
    "PreferenceFit",
    "PreferenceModel",
    "RankingFit",
    "RankingModel",
    "Timing",
    "Triage",
    "Verdict",
    "Votes",
    "YesNoModel",
    "__version__",
    "agreement",
    "compare_costs",
    "compare_methods",
    "compat",
    "datasets",
    "load",
    "majority_vote",
    "plots",
    "read_pairs",
    "read_votes",
    "replay",
    "simulate",
]
