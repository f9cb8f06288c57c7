"""People compare two answers on the website."""

import contextlib
import io
import itertools
import sqlite3
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import eventually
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


def opened(browser, link, width=1280, height=700):
    (page := browser.new_page(viewport={"width": width, "height": height})).goto(link)
    expect(page.locator("#answers button").first).to_be_enabled()
    return page


def test_a_pair_that_is_being_read_outlives_its_expiry(tmp_path, browser):
    comparisons(9).to_csv(tmp_path / "pairs.csv", index=False)
    with Server(tmp_path, "pairs.csv", "--expiry", 0.5, "--invite", "p") as server:
        page = opened(browser, server.links["p"])
        before = page.evaluate("shown")
        with contextlib.closing(sqlite3.connect(tmp_path / "votes.sqlite", timeout=60)) as store:
            state = "select state from questions where id = ?"
            eventually(lambda: store.execute(state, [before["id"]]).fetchall() == [("expired",)])
        page.evaluate("work()")
        assert page.evaluate("shown") == before
        page.keyboard.press("a")
        expect(page.locator("#progress")).to_have_text("1 answered")


def test_texts_are_shown_as_written_and_leave_room_on_any_screen(tmp_path, browser):
    (tmp_path / "pairs.csv").write_bytes(
        b"item,prompt,left,right,left_text,right_text\n"
        + b'1,%s,a,b,    x = 1,"y\r%s"\n' % (b"A long prompt. " * 300, b"word " * 900)
        + b"2,Short,a,b,,z\n"
    )
    seen = set()
    with Server(tmp_path, "pairs.csv", "--invite", "p") as server:
        for answered in range(2):
            page = opened(browser, server.links["p"])
            seen |= set(page.locator("#sides p:visible").all_text_contents())
            is_long = page.locator("#text").inner_text() != "Short"
            for size in [(1280, 700), (390, 700), (740, 340), (640, 330)] * is_long:
                page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
                expect(page.locator("#sides h2").first).to_be_in_viewport()
                expect(page.get_by_text("More to read below")).to_be_in_viewport()
                expect(page.get_by_role("button", name="Undo")).to_be_in_viewport(ratio=1)
                assert page.locator("#item").bounding_box()["height"] > 220
            page.keyboard.press("t")
            expect(page.locator("#progress")).to_have_text(f"{answered + 1} answered")
    assert {"    x = 1", "y", "This answer is empty."} <= seen


def test_compared_pictures_can_be_enlarged(tmp_path, browser):
    Image.new("RGB", (600, 6000)).save(tmp_path / "tall.png")
    table = comparisons(1).drop(columns=["left_text", "right_text"])
    table.assign(left_image="tall.png", right_image="tall.png").to_csv(tmp_path / "pairs.csv")
    with Server(tmp_path, "pairs.csv", "--images", ".", "--invite", "p") as server:
        for width in (390, 1280):
            page = opened(browser, server.links["p"], width)
            page.get_by_role("button", name="Enlarge").click()
            assert all(
                own.bounding_box()["width"] > 250 for own in page.locator("#sides img").all()
            )


def compare(http, link, count):
    """As a person who always prefers the higher number."""
    for _ in range(count):
        question = eventually(lambda: http.get(f"{link}/questions").json()["questions"])[0]
        first, second = (float(side["text"]) for side in question["sides"])
        answer = {"question": question["id"], "answer": "left" if first > second else "right"}
        http.post(f"{link}/answer", json=answer).raise_for_status()


def settled(http, server):
    return eventually(
        lambda: (
            (own := http.get(f"{server.owner}/status").json())["votes"] == own["answers"] and own
        )
    )


def test_a_sure_order_ends_the_job_and_its_report_leads_to_gold(tmp_path, capsys):
    comparisons(60).to_csv(tmp_path / "pairs.csv", index=False)
    comparisons(9).assign(winner="left").to_csv(tmp_path / "judged.csv", index=False)
    with Server(tmp_path, "pairs.csv", "--invite", "p") as server, client() as http:
        (tmp_path / "empty.csv").write_text(http.get(f"{server.owner}/votes.csv").text)
        compare(http, server.links["p"], 3)
        assert settled(http, server)["reason"].startswith("Keep going")
        compare(http, server.links["p"], 90)
        status = settled(http, server)
        report = http.get(f"{server.owner}/report.html").text
    assert (
        status["stop"] and "You can stop. The order of all the systems is sure" in status["reason"]
    )
    assert "--gold votes.csv" in report and "add people" not in report
    assert (tmp_path / "empty.csv").read_text().startswith("item,labeler,left,right,winner")
    with pytest.warns(cs.CrowdstanWarning, match="The gold holds no votes"):
        cs.RankingModel().fit(tmp_path / "judged.csv", tmp_path / "empty.csv")


def test_groups_that_never_meet_get_no_common_winner(tmp_path):
    table = comparisons(4)
    others = table.assign(
        item=table["item"] + 4, left=table["left"] + "2", right=table["right"] + "2"
    )
    pd.concat([table, others]).to_csv(tmp_path / "pairs.csv", index=False)
    with Server(tmp_path, "pairs.csv", "--invite", "p") as server, client() as http:
        compare(http, server.links["p"], 24)
        verdict = settled(http, server)["verdict"]
    assert "2 groups that were never compared" in verdict and "chance" not in verdict
