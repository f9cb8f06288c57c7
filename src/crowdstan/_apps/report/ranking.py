"""The one-page report of a ranking."""

from collections.abc import Callable
from pathlib import Path

from crowdstan import plots
from crowdstan._apps.report.layout import MOST_ROWS, page_html
from crowdstan._inference.base_fit import run_of
from crowdstan._ranking.labelers import labeler_findings
from crowdstan._ranking.result import SCALES, RankingResult, effect_findings, headline


def ranking_writer(ranking: RankingResult, scale: str = "log-odds") -> Callable[[Path], object]:
    return lambda path: path.write_text(ranking_html(ranking, scale), encoding="utf-8")


def ranking_html(ranking: RankingResult, scale: str = "log-odds", *, by_people: str = "") -> str:
    """``by_people`` says whose view it is, where the votes are known to be people's own."""
    run = run_of(ranking)
    board = ranking.leaderboard(scale=scale)
    unit = SCALES[scale][1]
    busiest = ranking.labelers.sort_values("votes", ascending=False, kind="stable")
    labelers = busiest.sort_values("flag", key=lambda flags: flags == "", kind="stable")
    if by_people:
        board.attrs["checked"] = None  # Nothing is left for gold to check.
    figures = {"leaderboard": plots.leaderboard(board), "win_chances": plots.win_chances(ranking)}
    if run.diagnostics.rhat is not None:
        figures["rhat"] = plots.rhat(ranking)
    level = "good" if board.attrs["checked"] or by_people else "doubtful"
    return page_html(
        "ranking.html",
        figures,
        run=run,
        unit=unit,
        votes=ranking.votes,
        level=level if run.diagnostics.converged else "poor",
        headline=headline(ranking),
        findings=[
            *run.diagnostics.problems,
            by_people or ranking.view,
            *effect_findings(ranking.effects * unit),
            *labeler_findings(labelers),
            *run.caveats,
        ],
        board=list(board.head(MOST_ROWS).itertuples()),
        groups=[(name, headline(ranking, name)) for name in ranking.groups[:MOST_ROWS]],
        labelers=list(labelers.head(MOST_ROWS).itertuples()),
    )
