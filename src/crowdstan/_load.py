"""Open whatever crowdstan saved."""

from typing import Any

from crowdstan._active.planner import Planner
from crowdstan._api.preference import PreferenceFit
from crowdstan._results.fit import Fit
from crowdstan._results.netcdf import read_netcdf
from crowdstan._types import PathLike

_KINDS: dict[str, Any] = {"fit": Fit, "preference fit": PreferenceFit, "planner": Planner}


def load(path: PathLike) -> Any:
    """Open a saved :class:`Fit`, :class:`PreferenceFit` or :class:`Planner`. No code is run."""
    with read_netcdf(path) as contents:
        return _KINDS[contents.kind]._from_contents(contents)
