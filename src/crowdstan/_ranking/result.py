"""What the fit of a ranking model holds and shows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from crowdstan._base_fit import BaseFit
from crowdstan._errors import InputError, counted, listing
from crowdstan._inference.run import Run
from crowdstan._limits import MAX_VERSUS
from crowdstan._ranking import saving, workflow
from crowdstan._ranking.labelers import labeler_findings, labelers_table
from crowdstan._ranking.priors import Values
from crowdstan._ranking.problem import RankingProblem
from crowdstan._record import result
from crowdstan._results.leaderboard import leaderboard_table
from crowdstan._storage.netcdf import Contents
from crowdstan._types import Array, Draws, Name
from crowdstan._votes.names import locate, names_in
from crowdstan._votes.pairs.pairs import Pairs

if TYPE_CHECKING:
    import xarray as xr


@dataclass(eq=False, repr=False)
class RankingResult(BaseFit):
    _run: Run
    _problem: RankingProblem
    _draws: Draws

    @result
    def votes(self) -> Pairs:
        """The votes that were fitted."""
        return self._problem.votes

    @property
    def view(self) -> str:
        """A sentence that says whose preferences the scores are."""
        if gold := len(self._problem.gold):
            return (
                f"The scores are the view of the gold's voters, from {counted(gold, 'gold vote')}, "
                "which are taken to be on a random sample of the comparisons."
            )
        return (
            "The scores are the average labeler's view, since there is no gold. Their intervals "
            "can't show a bias that the labelers share, so add people's votes as gold."
        )

    def leaderboard(self, level: float = 0.9) -> pd.DataFrame:
        """By system, best first: ``score, low, high, rank, rank_low, rank_high``.

        Scores are log-odds, centred on zero. The logistic of a difference is the expected share
        of wins, with a tie counting half. :attr:`view` and ``attrs["view"]`` say in whose eyes.
        """
        systems = self._problem.votes.systems.rename("system")
        table = leaderboard_table(systems, self._scores.mean(axis=0), self._scores, level)
        table.attrs |= {"checked": bool(self._problem.gold), "view": self.view, "level": level}
        return table

    def win_chances(self, systems: Iterable[Name] | None = None) -> pd.DataFrame:
        """The chance that the row's system beats the column's on a new item, a tie counting half.

        ``systems`` chooses the rows and columns. By default all are there, best first.
        """
        return self._versus(systems, expit)

    def chances_better(self, systems: Iterable[Name] | None = None) -> pd.DataFrame:
        """The chance that the row's system has a higher true score than the column's.

        More votes take this toward 0 or 1, and :meth:`win_chances` toward the real share of wins.
        """
        return self._versus(systems, lambda gaps: np.heaviside(gaps, 0.5))

    @result
    def labelers(self) -> pd.DataFrame:
        """Per labeler: ``votes``, ``discrimination``, ``position_bias``, ``tie_rate`` and ``flag``.

        Discrimination is 1 for the average labeler and 0 for a guesser. The position bias is the
        log-odds that the left system gains, and both have 90% intervals. The tie rate is between
        equals. A flag is ``"favours left"``, ``"favours right"``, ``"uninformative"`` or
        ``"contrary"``.
        """
        return labelers_table(self._problem.votes, self._values)

    @cached_property
    def _values(self) -> Values:
        return {name: x.reshape(-1, x.shape[2]) for name, x in self._draws.items()}

    @cached_property
    def _scores(self) -> Array:
        return workflow.centred_scores(self._values)

    def _versus(
        self, systems: Iterable[Name] | None, of_gaps: Callable[[Array], Array]
    ) -> pd.DataFrame:
        names = self.leaderboard().index if systems is None else names_in(systems, "systems")
        places = locate(self._problem.votes.systems, names)
        if (places < 0).any():
            raise InputError(f"The fit has no system called {listing(names[places < 0])}.")
        if len(names) > MAX_VERSUS:
            raise InputError(
                f"A table of {len(names):,} systems against each other is over the limit of "
                f"{MAX_VERSUS:,}. Choose some with systems=, such as the leaderboard's first rows."
            )
        scores = self._scores[:, places]
        rows = [of_gaps(own[:, None] - scores).mean(axis=0) for own in scores.T]
        names = self._problem.votes.systems[places]
        return pd.DataFrame(rows, names.rename("system"), names.rename("opponent"))

    def _description(self) -> list[str]:
        lead = headline(self.leaderboard())
        return [repr(self._problem.votes), self.view, lead, *labeler_findings(self.labelers)]

    def _preview(self) -> pd.DataFrame:
        return self.leaderboard()

    def _posterior_dataset(self) -> "xr.Dataset":
        return workflow.labelled(self._problem, self._draws)

    def _n_observations(self) -> int:
        return len(self._problem.votes) + len(self._problem.gold)

    def _log_likelihood(self) -> "xr.Dataset":
        return workflow.log_likelihood(self._problem, self._draws)

    def _add_replicates(self, groups: dict[str, "xr.Dataset"]) -> None:
        groups |= workflow.replicates(self._problem, self._draws, self.seed)

    def _contents(self) -> Contents:
        return saving.contents_of_ranking(self._run, self._problem, self._draws)


def headline(board: pd.DataFrame) -> str:
    rivals = board.index[1:][board["rank_low"].to_numpy()[1:] == 1]
    doubt = f", but {listing(rivals, 4)} may be the best instead" if len(rivals) else ""
    unsure = ", but it is far from certain" if not doubt and board["rank_high"].iloc[0] > 1 else ""
    return f"{listing(board.index[:1])} ranks first{doubt}{unsure}."
