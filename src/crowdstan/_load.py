"""Open whatever crowdstan saved."""

from typing import Any

from crowdstan._bbmc.model import PreferenceFit
from crowdstan._bbmc.result import restore_result
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.models.base import FAMILIES, spec_of
from crowdstan._labels.models.fit import Fit
from crowdstan._labels.models.multilabel import KIND, MultiLabelFit
from crowdstan._labels.saving.fits import restore_state
from crowdstan._planning.planner import restore_planner
from crowdstan._ranking import saving
from crowdstan._ranking.model import RankingFit
from crowdstan._storage.netcdf import Contents, read_netcdf
from crowdstan._support.errors import InputError
from crowdstan._support.types import PathLike


def load(path: PathLike) -> Any:
    """Open a saved fit of any model, or a :class:`Planner`. No code is run."""
    with read_netcdf(path) as contents:
        if contents.kind == "preference fit":
            return restore_result(PreferenceFit, contents)
        if contents.kind == saving.KIND:
            return RankingFit(*saving.restore_ranking(contents))
        if contents.kind == "planner":
            return restore_planner(path, contents, _spec(contents))
        state = restore_state(contents, _spec(contents))
        if contents.kind == KIND:
            return MultiLabelFit(state, contents.names["tagged_items"], contents.names["tags"])
        return Fit(state)


def _spec(contents: Contents) -> LabelSpec:
    family = contents.metadata["family"]
    if family not in FAMILIES:
        raise InputError(
            f"The file's model is of the family {family!r}, which crowdstan doesn't ship. "
            "Import the module that defines it, then load again."
        )
    return spec_of(FAMILIES[family](**contents.metadata["settings"]))
