"""The owner's advice is true in every state, and agrees with the report."""

import html
import io
import re
import time

import numpy as np
import pandas as pd
import pytest
from helpers import eventually
from playwright.sync_api import expect
from serving import Server, client, work, write_task

from crowdstan._apps.serve.advice import Outlook, advise
from crowdstan._apps.serve.plan import Plan

FAILING_FIT = """
import sys
from crowdstan._apps.cli import main
from crowdstan._apps.serve.worker import Worker

def fail(*arguments):
    print("refit", flush=True)
    raise MemoryError("out of memory")

Worker.run = fail
sys.exit(main())
"""


def person(name, answers=5, paused=False, skips=0):
    return {"name": name, "skips": skips, "answers": answers, "spent": answers, "paused": paused}


def outlook(useful, exhausted=False):
    return Outlook(frozenset(useful), exhausted, True, "Accept them.")


@pytest.mark.parametrize(
    ("plan", "labelers", "held", "seen", "stop", "words"),
    [
        (Plan(), [], 0, None, False, "Invite labelers"),
        (Plan(), [person("p", 0)], 0, None, False, "Waiting for p to start"),
        (Plan(), [person("p", 0, skips=9)], 0, None, False, "p skipped 9 questions"),
        (Plan(), [person("p")], 0, outlook("p"), False, "Keep going"),
        (Plan(), [person("p"), person("q", 0)], 0, outlook("q"), False, "Waiting for q to"),
        (Plan(), [person("p"), person("q's", 1)], 0, outlook(["q's"]), False, "for q's, whose"),
        (Plan(), [person("p"), person("q", paused=True)], 0, outlook("q"), True, "until you pause"),
        (Plan(), [person("p")], 0, outlook(""), True, "you pause them. Accept them."),
        (Plan(), [person("p")], 0, outlook("", True), True, "no questions left"),
        (Plan(budget=5), [person("p")], 0, outlook("p"), True, "The budget is spent"),
        (Plan(budget=8), [person("p")], 3, outlook("p"), False, "held by questions"),
        (Plan(per_labeler=5), [person("p")], 0, outlook("p"), True, "1 at their limit"),
        (Plan(), [person("p", paused=True)], 0, outlook("p"), True, "1 paused"),
    ],
)
def test_the_advice_in_each_state(plan, labelers, held, seen, stop, words):
    advice = advise(plan, labelers, held, seen)
    assert advice.stop == stop and words in advice.text


def test_the_page_the_labels_and_the_report_agree(tmp_path):
    truth, task = write_task(tmp_path, 20, 4)
    rng = np.random.default_rng(0)
    with Server(tmp_path, *task, "--random", "--invite", *"pqr") as server, client() as http:

        def current():
            status = http.get(f"{server.owner}/status").json()
            return status["votes"] == status["answers"] and status

        work(server.links["p"], truth, 0.9, rng)
        assert eventually(current)["reason"].startswith("Waiting for q and r")
        for name in "qr":
            work(server.links[name], truth, 0.9, rng)
        status = eventually(current)
        report = html.unescape(http.get(f"{server.owner}/report.html").text)
        labels = pd.read_csv(io.StringIO(http.get(f"{server.owner}/labels.csv").text))
    decision = report.partition('class="lead">')[2].partition("<")[0]
    assert status["stop"] and status["reason"].endswith(decision) and "more votes" not in decision
    assert "nats" not in status["reason"] and (len(labels), status["items"]) == (20, 16)
    assert f"Of 16 inferred labels, expect about {status['expected_errors']:.0f}" in report
    assert f"<b>{labels['review'].sum()}</b> unchecked" in report


def test_the_owner_is_told_what_went_wrong(tmp_path, browser):
    with Server(tmp_path, "--demo", program=("-c", FAILING_FIT)) as server, client() as http:
        (page := browser.new_page()).goto(server.owner)
        page.get_by_text("Download the report").click()
        expect(page.locator("#notice")).to_contain_text("no answers yet")
        page.get_by_label("Name").fill("guest")
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text("invited already")

        link = server.links["guest"]
        question = http.get(f"{link}/questions").json()["questions"][0]["id"]
        http.post(f"{link}/answer", json={"question": question, "answer": "no"})
        expect(page.locator("#failure")).to_contain_text("out of memory")
        for _ in range(5):
            http.get(f"{server.owner}/status")

        page.get_by_role("button", name="Dismiss").click()
        expect(page.locator("#notice")).to_be_empty()
        page.get_by_role("button", name="New link").click()  # Its question is declined.
        assert http.get(link).status_code == 200
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="New link").click()
        expect(page.locator(".link")).not_to_have_value(link)
        assert http.get(link).status_code == 404
        assert http.get(page.locator(".link").input_value() + "/questions").json()["answered"] == 1
        server.process.terminate()
        assert server.process.stdout.read().count("refit") == 1


def settled(server, http):
    def current():
        status = http.get(f"{server.owner}/status").json()
        return status["votes"] == status["answers"] and status

    return eventually(current)


def test_a_spent_budget_names_the_unasked_items_and_their_cost(tmp_path, browser):
    truth, task = write_task(tmp_path, 60, 0)
    task = [task[0], *task[3:], "--yes-no-cost", 2, "--budget", 20, "--invite", "p"]
    with Server(tmp_path, *task) as server, client() as http:
        asked = pd.DataFrame(work(server.links["p"], truth, 1, np.random.default_rng(0)))[
            "item"
        ].nunique()
        status = settled(server, http)
        (page := browser.new_page()).goto(server.owner)
        expect(page.locator("#unasked")).to_have_text(str(60 - asked))
    cost = float(re.search(r"would cost about (\d+) more", status["reason"])[1])
    assert cost == pytest.approx((60 - asked) * 20 / asked, rel=0.06) and status["items"] == asked


def test_a_restart_keeps_the_budget_until_it_is_lifted(tmp_path):
    for flags, budget, said in (
        (["--budget", 7], 7, False),
        ([], 7, True),
        (["--budget", "inf"], None, False),
        ([], None, False),
    ):
        with (
            Server(tmp_path, "--demo", "--store", "votes.sqlite", *flags) as server,
            client() as http,
        ):
            assert http.get(f"{server.owner}/status").json()["budget"] == budget
        assert ("The budget of 7 is kept" in server.said) == said


def test_double_clicks_skips_and_an_audit_from_the_page(tmp_path, browser):
    truth, task = write_task(tmp_path, 300, 4)
    with Server(tmp_path, *task) as server, client() as http:
        (page := browser.new_page()).goto(server.owner)
        expect(page.locator("#known")).to_contain_text("4 gold labels can show who is accurate")
        page.get_by_label("Name").fill("p")
        page.get_by_role("button", name="Invite").dblclick(delay=80)
        link = page.locator(".link").input_value()
        expect(page.locator("#notice")).to_be_empty()
        question = eventually(lambda: http.get(f"{link}/questions").json()["questions"])[0]["id"]
        http.post(f"{link}/answer", json={"question": question, "answer": None})
        expect(page.locator(".record")).to_have_text("0 answered, 1 skipped")
        expect(page.locator("#advice")).to_contain_text("skipped 1 question")
        page.clock.install()
        page.clock.pause_at(time.time() + 100)
        page.locator(".pause").click()
        expect(page.locator(".pause")).to_have_text("Resume")
        page.locator(".pause").dispatch_event("click")
        page.evaluate("refresh()")
        assert page.locator(".pause").inner_text() == "Resume"
        sheet = pd.read_csv(io.StringIO(http.get(f"{server.owner}/audit.csv").text))
    assert len(sheet) == 200 and sheet["item"].min() >= 4
    sheet.assign(label=sheet["item"].map(truth)).to_csv(tmp_path / "audit.csv", index=False)
    with Server(tmp_path, *task, "--audit", "audit.csv") as server, client() as http:
        assert "the audit of 200 random items" in http.get(f"{server.owner}/status").json()["known"]
