"""What the plots take."""

from typing import TypeAlias

from crowdstan._inference.base_fit import BaseFit
from crowdstan._labels.fitting.state import FitState

FitLike: TypeAlias = BaseFit | FitState  # The report has only a fit's state.
