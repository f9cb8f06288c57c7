from . import compat, datasets, plots, simulate
from ._bbmc.model import PreferenceFit, PreferenceModel
from ._decisions.agreement import Agreement, agreement
from ._decisions.comparisons import Comparison
from ._decisions.triage import Triage
from ._decisions.verdict import Verdict
from ._errors import CheckWarning, ConvergenceWarning, CrowdstanError, CrowdstanWarning, InputError
from ._estimates.estimate import Estimate
from ._fit import Fit
from ._inference.diagnostics import Diagnostics
from ._inference.run import Timing
from ._load import load
from ._models import CrowdModel, DawidSkeneModel, YesNoModel
from ._models.compare import compare_methods
from ._models.majority import majority_vote
from ._models.multilabel import MultiLabelFit, MultiLabelModel
from ._models.ranking import RankingFit, RankingModel
from ._planning.costs import compare_costs
from ._planning.planner import Planner
from ._planning.replay import replay
from ._planning.status import PlannerStatus
from ._results.evaluation import Evaluation
from ._version import __version__
from ._votes.pairs.pairs import Pairs
from ._votes.pairs.read import read_pairs
from ._votes.read import read_votes
from ._votes.votes import Votes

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
    "MultiLabelFit",
    "MultiLabelModel",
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
