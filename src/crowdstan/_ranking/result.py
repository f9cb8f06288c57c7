"""What the fit of a ranking model holds and shows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from crowdstan._auditing.label_table import INTERVAL
from crowdstan._auditing.leaderboard_table import leaderboard_table
from crowdstan._inference.base_fit import BaseFit
from crowdstan._inference.run import Run
from crowdstan._ranking import asking, saving, workflow
from crowdstan._ranking.design import connected_groups
from crowdstan._ranking.labelers import SURE, labeler_findings, labelers_table
from crowdstan._ranking.priors import Values
from crowdstan._ranking.problem import RankingProblem
from crowdstan._reading.names import locate, names_in
from crowdstan._reading.pairs.pairs import Pairs
from crowdstan._storage.netcdf import Contents
from crowdstan._support.errors import InputError, check_choice, counted, listing
from crowdstan._support.limits import MAX_VERSUS
from crowdstan._support.record import result
from crowdstan._support.types import Array, Draws, Index, Name, Seed, as_index

if TYPE_CHECKING:
    import xarray as xr

SCALES = {"log-odds": (0, 1), "elo": (1000, 400 / np.log(10))}  # The centre, and one log-odds.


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
        labelers = self._problem.votes.labelers
        whose = "the average labeler's view, among labelers like these"
        if len(labelers) == 1:
            whose = f"the view of one labeler, {listing(labelers)}"
        return (
            f"The scores are {whose}, since there is no gold. Their intervals can't show a bias "
            "that all labelers have. If the labelers are models, add people's votes as gold."
        )

    @result
    def groups(self) -> Index:
        """The categories that have a leaderboard of their own."""
        return self._problem.context.groups

    def leaderboard(
        self, group: Name | None = None, scale: str = "log-odds", *, level: float = 0.9
    ) -> pd.DataFrame:
        """By system, best first: ``score, low, high, rank, rank_low, rank_high``.

        Scores are log-odds at equal controls, centred on zero. The logistic of a difference is the
        expected share of wins, with a tie counting half. :attr:`view` and ``attrs["view"]`` say in
        whose eyes. ``group`` picks one category, and ``scale="elo"`` gives Elo points around 1000.
        """
        check_choice("scale", scale, SCALES)
        centre, unit = SCALES[scale]
        scores = centre + unit * (self._scores if group is None else self._scores_in(group))
        systems = self._problem.votes.systems.rename("system")
        table = leaderboard_table(systems, scores.mean(axis=0), scores, level)
        table.attrs |= {"checked": bool(self._problem.gold), "view": self.view, "level": level}
        table.attrs |= {"scale": scale, "group": group}
        return table

    @result
    def effects(self) -> pd.DataFrame:
        """By control, the log-odds that one more unit wins: ``effect``, from ``low`` to ``high``.

        These are 90% intervals, for labelers like these. With gold, the same three columns with
        ``gold_`` in front are for the gold's voters.
        """
        draws = workflow.effect_draws(self._problem, self._values)
        draws.setdefault("effect", np.zeros((1, 0)))
        columns: dict[str, Array] = {}
        for prefix in ("", "gold_"):
            if (own := draws.get(f"{prefix}effect")) is not None:
                low, high = np.quantile(own, INTERVAL, axis=0)
                columns |= {
                    f"{prefix}effect": own.mean(axis=0),
                    f"{prefix}low": low,
                    f"{prefix}high": high,
                }
        return pd.DataFrame(columns, self._problem.context.controls.rename("control"))

    def next(self, n: int) -> pd.DataFrame:
        """``n`` pairs, as ``left, right, gain``, whose votes would best settle the order.

        A pair may come several times. Give each row an item of its own, drawn at random.
        """
        problem = self._problem
        # A common scale has no bearing on the order.
        scores = workflow.overall_scores(problem, self._values | {"scale": np.ones(1)})
        return asking.next_pairs(problem.votes.systems, scores, n, self.seed + len(problem.votes))

    def audit(self, n: int, seed: Seed = None) -> pd.DataFrame:
        """``n`` random comparisons without gold, with shuffled sides and an empty ``winner``.

        Have people fill it in, and pass it back as gold, in a list with any earlier gold.
        """
        return asking.audit(self._problem, n, seed)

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
        ``"contrary"``, or says that the labeler overrates or underrates a system. ``stands_out_on``
        then names it, and ``own_view`` is the log-odds. Each control adds the labeler's effect.
        """
        return labelers_table(self._problem, self._values)

    @cached_property
    def _values(self) -> Values:
        return {name: x.reshape(-1, x.shape[2]) for name, x in self._draws.items()}

    @cached_property
    def _scores(self) -> Array:
        return workflow.overall_scores(self._problem, self._values)

    def _scores_in(self, group: Name) -> Array:
        names = self._problem.context.groups
        (place,) = locate(names, as_index([group]), classes=True)
        if place < 0:
            known = f"Its groups are {listing(names)}" if len(names) else "It was given no groups"
            level = f" For the intervals' level, pass level={group}." * isinstance(group, float)
            raise InputError(f"The fit has no group {group!r}. {known}.{level}")
        return np.asarray(workflow.group_scores(self._problem, self._values)[:, place])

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

    def _what_to_do(self) -> list[str]:
        return [headline(self)]

    def _description(self) -> list[str]:
        findings = *effect_findings(self.effects), *labeler_findings(self.labelers)
        return [repr(self._problem.votes), self.view, *findings]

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

    def _further_groups(self, prior: bool | None, classes: bool | None) -> dict[str, "xr.Dataset"]:
        return super()._further_groups(prior, classes) | {
            "log_prior": workflow.log_prior(self._problem, self._draws)
        }

    def _contents(self) -> Contents:
        return saving.contents_of_ranking(self._run, self._problem, self._draws)


def headline(ranking: RankingResult, group: Name | None = None) -> str:
    """Whether the first system surely beats the second, and who else may be the best."""
    board = ranking.leaderboard(group)
    scores = ranking._scores if group is None else ranking._scores_in(group)
    problem = ranking._problem
    places = locate(problem.votes.systems, board.index)
    connected = connected_groups(problem.votes, problem.gold)[places]
    if connected.any():
        leaders = board.index[~pd.Index(connected).duplicated()]
        return (
            f"No system ranks first overall, since the systems fall into {len(leaders):,} groups "
            f"that were never compared with each other. Their first are {listing(leaders, 4)}."
        )
    first, second = scores[:, places[:2]].T
    chance = float(np.mean(first > second))
    names = [repr(str(name)) for name in board.index[:2]]
    if chance >= SURE:
        lead = f"{names[0]} ranks first, and surely beats {names[1]}"
    else:
        lead = f"{names[0]} ranks first, but doesn't surely beat {names[1]}"
    figure = "over 99%" if chance > 0.99 else f"{math.floor(100 * chance)}%"
    rivals = board.index[2:][board["rank_low"].to_numpy()[2:] == 1]
    doubt = f" The best may also be {listing(rivals, 4)}." if len(rivals) else ""
    return f"{lead}. The chance that it is the better of the two is {figure}.{doubt}"


def least_sure_neighbours(ranking: RankingResult) -> float:
    """The lowest chance that a system is better than the next. It is 0 where some never met."""
    problem = ranking._problem
    scores = ranking._scores[:, locate(problem.votes.systems, ranking.leaderboard().index)]
    met = not connected_groups(problem.votes, problem.gold).any()
    return float((np.diff(scores) < 0).mean(axis=0).min() * met)


def effect_findings(effects: pd.DataFrame) -> list[str]:
    return [
        f"The scores are at equal {name!r}. One more unit of it is worth {effect:.3g} to the "
        f"labelers ({low:.3g} to {high:.3g})."
        for name, effect, low, high in effects[["effect", "low", "high"]].itertuples()
    ]
