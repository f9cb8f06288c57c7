import pandas as pd
import pytest

import crowdstan as cs
from crowdstan._apps.cli import main

HOSTILE = "<img src=x onerror=alert(1)> $x_1$"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rank")
    study = cs.simulate.pairs(600, 4, gold=100, seed=1)
    names = {0: HOSTILE, 1: "=1+1"}
    study.votes.replace({"left": names, "right": names}).to_csv(folder / "votes.csv", index=False)
    study.gold.replace(names).to_csv(folder / "gold.csv")
    arguments = [
        "rank",
        folder / "votes.csv",
        "--gold",
        folder / "gold.csv",
        "--out",
        folder / "out",
    ]
    assert main([*map(str, arguments), "--seed", "1"]) == 0
    assert main(list(map(str, arguments))) == 2  # It would overwrite.
    return folder / "out"


def test_rank_writes_the_leaderboard_of_the_fit_that_it_saves(results):
    board = cs.load(results / "fit.nc").leaderboard()
    written = pd.read_csv(results / "leaderboard.csv")
    assert written["score"].tolist() == pytest.approx(board["score"].tolist())
    assert "'=1+1" in written["system"].tolist() and board.attrs["checked"]
    assert len(pd.read_csv(results / "labelers.csv")) == 3


def test_the_report_shows_names_as_text_and_fits_a_phone(results, browser):
    assert main(["report", str(results), "--force"]) == 0
    page = browser.new_page(viewport={"width": 375, "height": 700})
    page.goto((results / "report.html").as_uri())
    assert HOSTILE in page.inner_text("#leaderboard") and "ranks first" in page.inner_text(
        "#verdict"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [
        True,
        True,
    ]


def test_commands_for_labels_refuse_a_ranking(results, capsys):
    assert main(["triage", str(results)]) == 2
    assert "RankingFit" in capsys.readouterr().err


def test_leaderboard_ranks_the_groups_of_a_label_fit(mixed, mixed_fit, tmp_path):
    fit = mixed_fit("cavi")
    fit.save(tmp_path / "fit.nc")
    groups = pd.Series(fit.labels.index % 3, fit.labels.index, name="group")
    groups.to_csv(tmp_path / "by.csv")
    flags = ["--by", str(tmp_path / "by.csv"), "--of", "1", "--out", str(tmp_path / "board.csv")]
    assert main(["leaderboard", str(tmp_path), *flags]) == 0
    expected = fit.leaderboard(groups, 1)["score"].tolist()
    assert pd.read_csv(tmp_path / "board.csv")["score"].tolist() == pytest.approx(
        expected, abs=1e-4
    )


def test_the_report_tells_long_names_apart_and_keeps_the_scale(tmp_path):
    first, second = ("a-very-long-name-of-a-checkpoint-" * 3 + end for end in "12")
    votes = pd.DataFrame({"left": first, "right": second, "winner": ["left"] * 30 + ["right"] * 10})
    votes.to_csv(tmp_path / "votes.csv", index=False)
    assert (
        main(["rank", str(tmp_path / "votes.csv"), "--scale", "elo", "--out", str(tmp_path)]) == 0
    )
    report = (tmp_path / "report.html").read_text()
    lead = report.partition('class="lead">')[2].partition("<")[0]
    score = pd.read_csv(tmp_path / "leaderboard.csv")["score"][0]
    assert (
        first in lead and second in lead and f">{score:.2f}<" in report and "Elo points" in report
    )
