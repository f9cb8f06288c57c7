"""People compare two answers on the website."""

import io
import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy.special import expit
from serving import Server, client

import crowdstan as cs
from crowdstan._apps.serve.comparisons import read_comparisons

SCORES = {"hawk": 1.2, "kite": 0.0, "wren": -1.2}
TASTE = 1.0  # For the left side.


def comparisons(prompts):
    """An answer's text is its score, by which a simulated person judges it."""
    return pd.DataFrame(
        {"item": n, "prompt": f"Prompt {n}", "left": a, "right": b}
        | {"left_text": SCORES[a], "right_text": SCORES[b]}
        for n in range(prompts)
        for a, b in itertools.combinations(SCORES, 2)
    )


def test_people_who_favour_the_left_give_the_true_order_and_that_bias(tmp_path, browser):
    comparisons(20).to_csv(tmp_path / "pairs.csv", index=False)
    # The store draws the sides without a seed, so each order gets its exact share of left wins.
    owed = Counter()
    with Server(tmp_path, "pairs.csv", "--invite", *"pqrs") as server:
        for link in server.links.values():
            (page := browser.new_page()).clock.install()
            page.goto(link)
            for answered in range(60):
                expect(page.locator("#progress")).to_have_text(f"{answered} answered")
                page.clock.run_for(500)
                assert not any(name in page.content() for name in SCORES)
                first, second = map(float, page.locator("#sides .text").all_inner_texts())
                owed[first, second] += expit(first - second + TASTE)
                left_wins = owed[first, second] > 0.5
                owed[first, second] -= left_wins
                page.keyboard.press("a" if left_wins else "b")
            expect(page.locator("#question")).to_contain_text("Thank you")
        page = browser.new_page()
        page.goto(server.owner)
        expect(page.locator("#advice")).to_contain_text("no questions left")
        expect(page.locator("#board td:nth-child(2)")).to_have_text(list(SCORES))
        for name in ("votes", "leaderboard", "report"):
            with page.expect_download() as download:
                page.get_by_text(f"Download the {name}").click()
            download.value.save_as(tmp_path / name)
    assert pd.read_csv(tmp_path / "leaderboard")["system"].tolist() == list(SCORES)
    assert "surely beats" in (tmp_path / "report").read_text()
    votes = cs.read_pairs(tmp_path / "votes")
    stored = cs.read_pairs(tmp_path / "votes.sqlite").to_frame()
    assert votes.to_frame().equals(stored) and len(stored) == 240
    assert 0.35 < np.mean(stored["left"] < stored["right"]) < 0.65
    ranking = cs.RankingModel().fit(votes, method="cavi", seed=1)
    assert ranking.labelers["position_bias"].mean() == pytest.approx(TASTE, abs=0.6)

    judged = comparisons(40).assign(winner=["left", "left", "right"] * 40)
    for gold in ("votes", "votes.sqlite"):
        corrected = cs.RankingModel().fit(judged, tmp_path / gold, method="cavi").leaderboard()
        assert corrected.attrs["checked"] and list(corrected.index) == list(SCORES)


def test_the_order_that_was_shown_survives_a_kill_and_pictures_follow_it(tmp_path):
    sizes = {"wren": 10, "kite": 20}
    for name, width in sizes.items():
        Image.new("RGB", (width, 5)).save(tmp_path / f"{name}.png")
    table = {"item": range(20), "model_a": "wren", "model_b": "kite"}
    pd.DataFrame(table | {"image_a": "wren.png", "image_b": "kite.png"}).to_csv(tmp_path / "p.csv")
    task = ["p.csv", "--images", ".", "--invite", "p", "--budget", 12]
    widths = []
    for count in (5, 7):
        with Server(tmp_path, *task) as server, client() as http:
            link = server.links["p"]
            for _ in range(count):
                reply = http.get(f"{link}/questions")
                question = reply.json()["questions"][0]["id"]
                assert "wren" not in reply.text
                picture = http.get(f"{link}/image/{question}?place=1").content
                widths.append(Image.open(io.BytesIO(picture)).width)
                http.post(f"{link}/answer", json={"question": question, "answer": "tie"})
            assert http.get(f"{link}/questions").json()["done"] == (count == 7)
            server.process.kill()
    votes = cs.read_pairs(tmp_path / "votes.sqlite").to_frame()
    assert votes["left"].map(sizes).tolist() == widths and votes["item"].is_unique


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="left_text"), "To compare, it needs"),
        (lambda table: table.assign(right="hawk"), "doesn't name two systems"),
        (lambda table: table.assign(item=0), "have a row already"),
        (lambda table: table.assign(left_image="a.png", right_image="b.png"), "their folder"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, change, message):
    change(comparisons(2)).to_csv(tmp_path / "pairs.csv", index=False)
    with pytest.raises(cs.InputError, match=message):
        read_comparisons(tmp_path / "pairs.csv", None)


@pytest.mark.parametrize("more", [{}, {"question_id": 0}])
def test_a_prompt_may_be_called_question_and_a_missing_one_is_named(tmp_path, more):
    table = comparisons(1).drop(columns=["item"] * bool(more)).assign(**more)
    table.rename(columns={"prompt": "question"}).to_csv(tmp_path / "pairs.csv", index=False)
    assert read_comparisons(tmp_path / "pairs.csv", None)[0][:2] == ("0 | hawk | kite", "Prompt 0")
    table.rename(columns={"prompt": "topic"}).to_csv(tmp_path / "pairs.csv", index=False)
    with pytest.warns(cs.CrowdstanWarning, match="no column 'prompt' or 'question'.*'topic'"):
        read_comparisons(tmp_path / "pairs.csv", None)
