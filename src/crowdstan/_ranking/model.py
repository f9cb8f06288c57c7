"""Leaderboards from pairwise votes."""

import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from crowdstan._inference.engines import registry
from crowdstan._inference.engines.options import COMMON, Options
from crowdstan._inference.runner import Runner
from crowdstan._inference.stan_data import whole_program
from crowdstan._ranking.posing import Posed, pose
from crowdstan._ranking.priors import PRIORS, describe
from crowdstan._ranking.result import RankingResult
from crowdstan._ranking.sandwich import are_dependent
from crowdstan._ranking.task import RankingCavi, RankingTask
from crowdstan._ranking.views import for_labelers_like_these
from crowdstan._ranking.weights import clusters_of
from crowdstan._ranking.workflow import public_draws
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.item_tables import GroupsLike
from crowdstan._reading.pairs.gold import match_pair_gold
from crowdstan._reading.pairs.pairs import Pairs
from crowdstan._reading.pairs.read import PairsLike, read_pairs
from crowdstan._support.errors import InputError, counted, warn
from crowdstan._support.files import write_file
from crowdstan._support.types import Name, PathLike, Seed

_READING = ("columns", "labeler_per_file", "question", "missing", "sheet", "encoding", "winners")

registry.register(RankingCavi())


class RankingModel:
    """Bradley-Terry with ties, for ranking systems from many judges and a few people.

    Each labeler has a pooled discrimination, position bias, tie rate and view of each system. Gold
    corrects the scale of the scores, and each system's own bias.

    Examples
    --------
    >>> ranking = RankingModel().fit("pairs.csv", gold="people.csv")  # doctest: +SKIP
    >>> ranking.leaderboard()  # doctest: +SKIP
    """

    def __repr__(self) -> str:
        return "\n  ".join([type(self).__name__, *map(describe, PRIORS)])

    def fit(
        self,
        votes: PairsLike,
        gold: GoldLike | Pairs | None = None,
        *,
        method: str = "auto",
        seed: Seed = None,
        controls: Iterable[Name] | None = None,
        groups: GroupsLike | None = None,
        **options: Any,
    ) -> "RankingFit":
        """Infer every system's score.

        Parameters
        ----------
        votes : DataFrame, path or Pairs
            ``labeler, left, right, winner``, or another form that :func:`read_pairs` reads. Give
            an ``item`` where several votes are on one comparison, or they count as independent.
        gold : Series, mapping, DataFrame or path, optional
            People's winners for a random sample of the items, or their own pairwise votes.
            A column ``weight`` says how many comparisons each row stands for.
        method : str
            ``"cavi"`` is a quick approximation that needs no CmdStan. ``"nuts"`` is exact, and
            ``"advi"`` and Stan's other approximations work too. ``"auto"`` takes CAVI, unless an
            option of Stan's is given.
        seed : int, optional
        controls : list, optional
            Columns of the votes that hold the left's value less the right's, such as ``length``.
        groups : Series, mapping, path or a column's name, optional
            Each item's category, which gets a leaderboard that is pooled toward the overall one.
        **options
            As for :meth:`CrowdModel.fit`.
        """
        if misplaced := [name for name in options if name in _READING]:
            raise InputError(
                f"{misplaced[0]} belongs to read_pairs: in place of the votes, pass "
                f"read_pairs(votes, {misplaced[0]}=...)."
            )
        if method == "auto":
            given = {name for name, value in options.items() if value is not None}
            method = "cavi" if given <= {*COMMON, "iterations"} - {"output_dir"} else "nuts"
        read = match_pair_gold(read_pairs(votes), gold)
        began = time.perf_counter()
        posed = pose(*read, controls, groups)
        task = RankingTask(type(self).__name__, posed.problem, posed.start)
        runner = Runner.of(task, method, seed, options)
        runner.began = began
        for finding in posed.findings:
            warn(finding)
        draws = runner.draws(task, partial(public_draws, posed.problem))
        draws = for_labelers_like_these(read[0], posed.problem.views, draws, runner.options.seed)
        run = runner.record(task.name, {}, _notes(posed))
        run.warn_if_unconverged()
        return RankingFit(run, posed.problem, draws)

    def stan_code(self) -> str:
        """The Stan program, as one text."""
        return whole_program("ranking").whole_text()

    def stan_data(
        self,
        votes: PairsLike,
        gold: GoldLike | Pairs | None = None,
        *,
        controls: Iterable[Name] | None = None,
        groups: GroupsLike | None = None,
    ) -> dict[str, Any]:
        """The data for :meth:`stan_code`."""
        posed = pose(*match_pair_gold(read_pairs(votes), gold), controls, groups)
        return RankingTask("", posed.problem, posed.start).stan_job(Options(0)).data


class RankingFit(RankingResult):
    """Systems' scores, and the labelers behind them. :meth:`RankingModel.fit` makes it.

    ``posterior["score"]`` has the axes (chain, draw, system).
    """

    def report(self, path: PathLike, *, overwrite: bool = False, scale: str = "log-odds") -> None:
        """Write one self-contained HTML page, on this ``scale`` of scores."""
        from crowdstan._apps.report.ranking import ranking_writer  # It imports Matplotlib.

        write_file(path, ranking_writer(self, scale), overwrite=overwrite)


def _notes(posed: Posed) -> tuple[str, ...]:
    codes = posed.problem.votes.codes
    cluster = clusters_of(codes)
    shared = (
        "Votes on one item aren't independent, so the intervals come from how the "
        f"{counted(int(cluster.max()) + 1, 'item')} differ."
    )
    return (*posed.findings, *[shared] * bool(are_dependent(codes, cluster).any()))
