"""The coefficients of a model's formulas."""

import pandas as pd

from crowdstan._auditing.audited import per_fit
from crowdstan._labels.fitting.state import FitState


@per_fit
def effects_table(state: FitState) -> pd.DataFrame:
    if state.spec.whole:
        return state.spec.whole.effects(state.problem, state.posterior.draws)
    return pd.DataFrame(columns=["effect", "low", "high", "of"]).rename_axis("term")
