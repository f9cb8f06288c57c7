"""The real server, on loopback, by HTTP and in a browser."""

import io
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from helpers import eventually
from PIL import Image
from playwright.sync_api import expect
from serving import CLASSES, Server, client, crowd_at_work, write_task

import crowdstan as cs
from crowdstan._apps.cli import main
from crowdstan._apps.serve.choosing import ByPlanner
from crowdstan._apps.serve.database import Database
from crowdstan._apps.serve.items import Item, read_items
from crowdstan._apps.serve.people import People
from crowdstan._apps.serve.plan import Plan
from crowdstan._apps.serve.reconcile import Job, reconcile
from crowdstan._apps.serve.store import Store

MARKUP = "<img src=x onerror='window.hit=1'>"
TASK = ("items.csv", "--images", "images", "--classes", "cat", "dog", "--gold", "gold.csv")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for path in ("images/one.png", "outside.png"):
        Image.new("RGB", (40, 30)).save(tmp_path / path)
    names = [f"secret-{n}" for n in range(12)]
    table = pd.DataFrame({"item": names, "text": MARKUP, "image": "one.png", "label": "hidden"})
    table.to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / "gold.csv").write_text("item,label\nsecret-0,cat\nsecret-1,dog\n")
    return tmp_path


@pytest.fixture
def http():
    with client() as opened:
        yield opened


def test_from_invitation_to_download_in_a_browser(folder, browser):
    with Server(
        folder, *TASK, "--per-labeler", 4, "--instructions", "Look <b>twice</b>."
    ) as server:
        owner, page, hosts = (
            browser.new_page(),
            browser.new_page(viewport={"width": 360, "height": 640}),
            set(),
        )
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        owner.goto(server.owner)
        owner.get_by_label("Name").fill("<i>first</i>")
        owner.keyboard.press("Enter")
        page.goto(owner.get_by_label("The link for <i>first</i>").input_value())
        expect(page.locator("#text")).to_have_text(MARKUP)
        expect(page.get_by_text("Look <b>twice</b>.")).to_be_visible()
        page.wait_for_function("() => document.getElementById('image').naturalWidth == 40")
        for key, count in zip("ynusyny", [1, 2, 1, 1, 2, 3, 4], strict=True):
            expect(page.get_by_role("button", name="Yes")).to_be_enabled()
            with page.expect_response(lambda reply: reply.request.method == "POST"):
                page.keyboard.press(key)
            page.wait_for_function("() => !busy")
            expect(page.locator("#progress")).to_have_text(f"{count} of 4")
        expect(page.get_by_role("heading")).to_contain_text("Thank you")
        assert page.evaluate("[window.hit, document.documentElement.scrollWidth]") == [None, 360]
        assert hosts == {server.owner.split("/")[2]}

        expect(owner.locator(".record")).to_contain_text("% right")
        expect(owner.locator("#spent")).to_have_text("4")
        for name in ("votes", "report", "labels"):
            with owner.expect_download() as download:
                owner.get_by_text(f"Download the {name}").click()
            download.value.save_as(folder / name)
        owner.get_by_role("button", name="Pause").click()
        expect(owner.locator(".flag")).to_contain_text("paused")
        assert page.reload().status == 403
    assert len(pd.read_csv(folder / "labels")) == 12
    stored = cs.read_votes(folder / "votes.sqlite").to_frame()
    assert stored["answer"].tolist() == [True, True, False, True] and (stored["seconds"] > 0).all()
    assert (
        len(cs.read_votes(folder / "votes")) == 4
        and "&lt;img src=x" in (folder / "report").read_text()
    )
    assert (
        main(["fit", str(folder / "votes.sqlite"), "--method", "cavi", "--out", str(folder / "r")])
        == 0
    )
    assert cs.load(folder / "r" / "fit.nc").labels["is_gold"].agg(["sum", "size"]).tolist() == [
        2,
        12,
    ]


def test_the_demo_takes_full_questions_by_number(tmp_path, browser):
    with Server(tmp_path, "--demo", "--full-cost", 1) as server:
        (page := browser.new_page()).goto(server.links["guest"])
        expect(page.get_by_role("button", name="reptile")).to_be_visible()
        page.keyboard.press("3")
        expect(page.locator("#progress")).to_have_text("1 of 20")
        with client() as http:
            assert pd.read_csv(io.StringIO(http.get(f"{server.owner}/votes.csv").text))[
                "label"
            ].tolist() == ["reptile"]
    assert not list(tmp_path.iterdir())


def test_what_is_refused(folder, http):
    with Server(folder, *TASK, "--invite", "p", "q") as server:
        p, q = server.links.values()
        reply = http.get(f"{p}/questions")
        asked, root = reply.json()["questions"][0]["id"], p.partition("/l/")[0]
        assert not any(word in reply.text for word in ("secret", "hidden", "gold", "one.png"))

        def status(link, **body):
            return (http.post(link, json=body) if body else http.get(link)).status_code

        assert status(p + "x") == status(p.replace("/l/", "/o/") + "/votes.csv") == 404
        assert status(server.owner.replace("/o/", "/l/")) == 404
        assert (
            status(f"{q}/answer", question=asked, answer="yes")
            == status(f"{p}/answer", question=999, answer="yes")
            == 404
        )
        assert (
            status(f"{p}/answer", question=asked, answer="cat")
            == status(f"{p}/answer", question="x")
            == 422
        )
        assert status(f"{p}/answer", question=asked, answer="y" * 5000) == 413
        assert [status(f"{p}/answer", question=asked, answer=a) for a in ("yes", "yes", "no")] == [
            200,
            200,
            409,
        ]
        assert status(f"{q}/undo", question=asked) == 409
        assert (status(f"{p}/image/{asked}"), status(f"{q}/image/{asked}")) == (200, 404)
        assert (
            status(f"{root}/static/..%2Fschema.sql")
            == status(f"{p}/image/..%2F..%2Foutside.png")
            == 404
        )
        (folder / "images/one.png").unlink()
        (folder / "images/one.png").symlink_to(folder / "outside.png")
        assert status(f"{p}/image/{asked}") == 404
        assert status(f"{server.owner}/pause", name="p", paused=True) == 200
        assert (
            status(f"{p}/questions") == status(f"{p}/answer", question=asked, answer="yes") == 403
        )
    assert len(cs.read_votes(folder / "votes.sqlite", repeats="all")) == 1


@pytest.mark.parametrize(
    ("items", "more", "message"),
    [
        ("item,image\n1,../outside.png\n", "--images images", "aren't images inside"),
        ("item,image\n1,one.png\n", "", "--images"),
        ("item,label\n1,cat\n", "", "needs a column 'text'"),
        ("item,text\n1,one\n", "--gold gold.csv", "aren't among the items"),
        ("item,text\n1,one\n", "--store gold.csv --port 0", "can't be opened as a store"),
    ],
)
def test_a_bad_task_is_refused_at_the_start(folder, monkeypatch, capsys, items, more, message):
    monkeypatch.chdir(folder)
    (folder / "items.csv").write_text(items)
    assert main(f"serve items.csv {more} --classes cat dog".split()) == 2
    assert message in capsys.readouterr().err


def test_an_unanswered_question_frees_the_budget_and_its_late_answer_is_kept(folder, http):
    with Server(folder, *TASK, "--invite", "p", "q", "--budget", 1, "--expiry", 2) as server:
        p, q = server.links.values()
        (question,) = http.get(f"{p}/questions").json()["questions"]
        assert eventually(lambda: http.get(f"{q}/questions").json()["questions"])
        late = http.post(f"{p}/answer", json={"question": question["id"], "answer": "no"})
        assert late.json()["answered"] == 1 and not http.get(f"{q}/questions").json()["questions"]
        assert len(cs.read_votes(shutil.copy(folder / "votes.sqlite", folder / "copy"))) == 1


def test_a_second_server_is_refused_through_a_symlink(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    with Server(folder, *TASK):
        (folder / "link.sqlite").symlink_to("votes.sqlite")
        assert main(["serve", *TASK, "--store", "link.sqlite", "--port", "0"]) == 2
    assert "Another server" in capsys.readouterr().err


@pytest.mark.parametrize(
    "bad", ["--budget -1", "--full-cost 0", "--prices p=-1", "--url x", "--seed -1"]
)
def test_a_bad_option_stores_nothing(folder, monkeypatch, bad):
    monkeypatch.chdir(folder)
    assert main(["serve", *TASK, "--port", "0", *bad.split()]) == 2
    assert not list(folder.glob("votes*"))


def test_damaged_pictures_are_named_and_left_out(folder):
    Image.effect_noise((200, 200), 50).save(folder / "images/cut.jpg")
    whole = (folder / "images/cut.jpg").read_bytes()
    (folder / "images/cut.jpg").write_bytes(whole[: len(whole) // 2])
    (folder / "images/empty.png").touch()
    with pytest.warns(cs.CrowdstanWarning, match="'cut.jpg', 'empty.png'"):
        assert [item.name for item in read_items(folder / "images", None)] == ["one.png"]


def test_a_restart_spends_what_is_left_at_new_prices_and_spares_withdrawn_items(tmp_path, http):
    truth, task = write_task(tmp_path, 40, 4)
    with Server(tmp_path, *task, "--budget", 20, "--invite", "p") as server:
        crowd_at_work(server, truth)
    pd.read_csv(tmp_path / "items.csv")[:20].to_csv(tmp_path / "items.csv", index=False)
    with Server(tmp_path, *task, "--budget", 50, "--prices", "p=3", "--invite", "p") as server:
        later = crowd_at_work(server, truth)
        status = http.get(f"{server.owner}/status").json()
    assert "Withdrew 20 items" in server.said and later["item"].astype(int).max() < 20
    assert (status["answers"] + status["withdrawn"], status["spent"]) == (
        30,
        50,
    ) and "budget is spent" in status["reason"]


def test_after_a_kill_no_acknowledged_answer_is_missing_or_doubled(tmp_path, http):
    truth, task = write_task(tmp_path, 200, 10)
    task += ["--budget", 400, "--invite", *"abcd"]
    with Server(tmp_path, *task) as server, ThreadPoolExecutor(1) as pool:
        running = pool.submit(crowd_at_work, server, truth)
        while http.get(f"{server.owner}/status").json()["answers"] < 60:
            time.sleep(0.05)
        server.process.kill()
    with Server(tmp_path, *task) as again:
        assert again.owner.rpartition("/")[2] == server.owner.rpartition("/")[2]
        answers = pd.concat([running.result(), crowd_at_work(again, truth)]).drop(columns="wait")
    kept = cs.read_votes(tmp_path / "votes.sqlite", repeats="error").to_frame()
    assert len(kept) == 400 and len(answers.merge(kept)) == len(answers) >= 396


def accuracy_in_rounds(folder, budget, **options):
    """The server's own parts, in step: the planner learns each round's answers before the next."""
    truth, _ = write_task(folder, 150, 20)
    truth = truth.rename(index=str)
    job = Job([Item(name, name) for name in truth.index], CLASSES, truth[:20].to_dict())
    plan, rng = Plan(budget=budget, **options), np.random.default_rng(0)
    accuracies = dict(zip("abcdefgh", np.linspace(0.75, 0.97, 8), strict=True))
    with closing(Database(folder / f"{budget}.sqlite")) as database:
        reconcile(database, job, plan)
        ids = {name: People(database).invite(name)[0]["id"] for name in accuracies}
        store = Store(database, plan)
        chooser = ByPlanner(store, database.snapshot())
        while chooser.ask(list(ids)):
            changes = []
            for name, accuracy in accuracies.items():
                for asked in store.queue(ids[name]).questions:
                    yes = (truth[asked["text"]] == asked["asked"]) == (rng.random() < accuracy)
                    changes += store.answer(ids[name], asked["id"], "yes" if yes else "no", None)
            chooser.hear(changes)
            for _ in range(2):  # To start learning, and to take in what was learned.
                chooser._learner.advance(wait=True)
    fit = cs.CrowdModel().fit(database.path, method="cavi")
    assert len(fit.votes) == budget
    return fit.evaluate(truth).accuracy


def test_the_planner_needs_far_fewer_questions_than_chance(tmp_path):
    assert accuracy_in_rounds(tmp_path, 650) > accuracy_in_rounds(tmp_path, 1000, random=True)


def test_every_reply_has_the_security_headers(folder, http):
    with Server(folder, *TASK, "--invite", "p") as server:
        for link in (server.owner, server.links["p"], server.owner + "x"):
            headers = http.get(link).headers
            assert "default-src 'self'" in headers["content-security-policy"]
            assert "frame-ancestors 'none'" in headers["content-security-policy"]
            assert headers["referrer-policy"] == "no-referrer"
            assert headers["x-content-type-options"] == "nosniff"
            assert headers["cache-control"] == "no-store"
