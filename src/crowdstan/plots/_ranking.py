"""Plots of leaderboards."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crowdstan._ranking.result import RankingResult
from crowdstan._support.errors import InputError, check_count, check_type
from crowdstan.plots._style import BLUE, heatmap, panels, side_for, text

_COLUMNS = {"score", "low", "high", "rank_low", "rank_high"}


def leaderboard(ranking: RankingResult | pd.DataFrame, top: int = 60) -> Figure:
    """The first ``top`` scores with their intervals, and on the right the range of each rank.

    It takes the fit of a :class:`RankingModel`, or the table of any fit's ``leaderboard``.
    """
    check_count("top", top)
    whole = ranking.leaderboard() if isinstance(ranking, RankingResult) else ranking
    if not isinstance(whole, pd.DataFrame) or not set(whole.columns) >= _COLUMNS:
        raise InputError("This needs the fit of a RankingModel, or a leaderboard's table.")
    table = whole.head(top)
    rows = np.arange(len(table))
    figure, (axes,) = panels(7, 1.3 + 0.24 * len(table))
    axes.hlines(rows, table["low"], table["high"], BLUE, lw=2.5, alpha=0.45)
    axes.plot(table["score"], rows, "o", color=BLUE)
    axes.set_yticks(rows, [text(name, 30) for name in table.index])
    axes.set_ylim(len(table) - 0.4, -0.6)
    name = "Elo score" if whole.attrs.get("scale") == "elo" else "score"
    axes.set_xlabel(f"{name}, with its {whole.attrs.get('level', 0.9):.0%} interval")
    axes.grid(axis="x", alpha=0.3)
    ends = zip(table["rank_low"], table["rank_high"], strict=True)
    ranks = axes.secondary_yaxis("right")
    ranks.set_yticks(rows, [f"{a}" if a == b else f"{a}–{b}" for a, b in ends])
    ranks.set_ylabel("rank")
    ranks.tick_params(length=0)
    ranks.spines["right"].set_visible(False)
    title = {True: "Corrected by gold", False: "The labelers' view, unchecked by gold", None: ""}
    if "checked" in whole and whole["checked"].any():
        title[False] = "Corrected by gold, but for the hollow marks"
        hollow = ~table["checked"].to_numpy()
        axes.plot(table["score"][hollow], rows[hollow], "o", color="white", mec=BLUE)
    shown = f"The first {top} of {len(whole):,}" * (len(whole) > top)
    group = "" if whole.attrs.get("group") is None else text(whole.attrs["group"], 60)
    lines = filter(None, [group, title[whole.attrs.get("checked")], shown])
    axes.set_title("\n".join(lines), size="medium")
    return figure


def win_chances(ranking: RankingResult, top: int = 30) -> Figure:
    """The chance that each of the ``top`` systems beats each other on a new item."""
    check_type(ranking, RankingResult, "the fit of a RankingModel")
    check_count("top", top)
    table = ranking.win_chances(ranking.leaderboard().index[:top])
    side = side_for(len(table)) + 1.2
    figure, (axes,) = panels(side + 0.8, side)
    title = "The chance that the row wins one comparison"
    if (total := len(ranking.votes.systems)) > top:
        title += f"\nThe first {top} of {total:,} systems"
    heatmap(axes, table.to_numpy(), table.index, table.columns, title=title)
    return figure
