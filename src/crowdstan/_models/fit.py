"""The fit that users get."""

from crowdstan._files import write_file
from crowdstan._results.fit import LabelResult
from crowdstan._types import PathLike
from crowdstan._votes.gold import GoldLike


class Fit(LabelResult):
    """Labels, labeler quality and the posterior behind them. ``model.fit`` makes it."""

    def report(
        self, path: PathLike, *, truth: GoldLike | None = None, overwrite: bool = False
    ) -> None:
        """Write one self-contained HTML page. With ``truth``, it also scores the fit."""
        from crowdstan._report.page import report_writer  # It imports Matplotlib.

        write_file(path, report_writer(self, truth), overwrite=overwrite)
