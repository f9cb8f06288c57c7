"""The fit that users get."""

import pandas as pd

from crowdstan._decisions.fit import DecidingFit
from crowdstan._files import write_file
from crowdstan._types import PathLike, Series
from crowdstan._votes.gold import GoldLike


class Fit(DecidingFit):
    """Labels, labeler quality and the posterior behind them. ``model.fit`` makes it."""

    def report(
        self,
        path: PathLike,
        *,
        truth: GoldLike | None = None,
        overwrite: bool = False,
        items: pd.DataFrame | Series | PathLike | None = None,
        precision: float = 0.95,
    ) -> None:
        """Write one self-contained HTML page.

        Parameters
        ----------
        truth : optional
            Labels to score the fit against.
        items : DataFrame, Series or path, optional
            Each item's text or the path of its image, to show in the list for review. Paths
            start from the table's folder, or for a DataFrame from the working directory.
        precision : float
            For the counts of labels to accept and to review. See :meth:`triage`.
        """
        from crowdstan._report.page import report_writer  # It imports Matplotlib.

        write_file(path, report_writer(self, truth, items, precision), overwrite=overwrite)
