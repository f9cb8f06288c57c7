"""The store, without a server."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

import crowdstan as cs
from crowdstan._apps.serve.database import Database
from crowdstan._apps.serve.items import Item
from crowdstan._apps.serve.people import People
from crowdstan._apps.serve.plan import Plan
from crowdstan._apps.serve.reconcile import Job, reconcile
from crowdstan._apps.serve.refused import Refused
from crowdstan._apps.serve.store import Store
from crowdstan._reading.files.store import VOTES, votes_table
from crowdstan._storage.store.versions import address_of

ITEMS = [Item(name, f"Text {name}", "picture.png", "digest") for name in "abcd"]
JOB = Job(ITEMS, ["cat", "dog"], {"d": "cat"})
RELEASED = Path(__file__).parents[2] / "fixtures" / "store-1" / "votes.sqlite"


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "votes.sqlite")) as opened:
        reconcile(opened, JOB, Plan())
        for name in "pq":
            People(opened).invite(name)
        Store(opened, Plan()).issue([("a", "p", "cat"), ("b", "p", None), ("a", "q", "dog")])
        yield opened


@pytest.fixture
def store(database):
    return Store(database, Plan())


def refusal(call, *arguments):
    with pytest.raises(Refused) as caught:
        call(*arguments)
    return caught.value.status


def open_ids(store, labeler=1):
    return [row["id"] for row in store.queue(labeler).questions]


def test_it_is_one_file_that_only_its_owner_can_read(store, tmp_path):
    store.answer(1, 1, "yes", 1.0)
    assert {p.name: p.stat().st_mode & 0o777 for p in tmp_path.iterdir()} == {"votes.sqlite": 0o600}


def test_an_answer_must_fit_its_question_and_is_given_once(store):
    assert refusal(store.answer, 2, 1, "yes", None) == 404
    assert refusal(store.answer, 1, 1, "cat", None) == 422
    assert refusal(store.answer, 1, 2, "yes", None) == 422
    assert store.answer(1, 2, "dog", 2.5)[0]["seconds"] == 2.5
    assert store.answer(1, 2, "dog", 9.0) == []
    assert refusal(store.answer, 1, 2, "cat", None) == 409
    assert store.answer(1, 1, None, None)[0]["state"] == "skipped"
    assert refusal(store.answer, 1, 1, "yes", None) == 409
    assert store.queue(1) == ([], 1, 1)


def test_only_the_last_answer_is_undone(store, database):
    store.answer(1, 1, "yes", None)
    store.answer(1, 2, "dog", None)
    assert refusal(store.undo, 1, 1) == refusal(store.undo, 1, 3) == 409
    assert store.undo(1, 2)[0]["state"] == "open"
    assert store.undo(1, 2) == []
    (when,) = cs.read_votes(database.path).to_frame()["time"]
    assert when.timestamp() == pytest.approx(time.time(), abs=60)


def test_questions_expire_for_the_idle_and_the_paused_but_not_for_those_at_work(store, database):
    assert store.expire(time.time() - 60) == []
    between = time.time()
    store.answer(1, 1, "yes", None)
    assert [row["labeler"] for row in store.expire(between)] == ["q"]
    People(database).pause("p", True)
    assert [row["id"] for row in store.expire(0)] == [2]
    assert refusal(People(database).pause, "nobody", True) == 404


def test_a_late_answer_is_kept_once_even_where_the_question_was_put_again(store, database):
    store.expire(time.time() + 1)
    store.issue([("a", "p", "cat")])
    store.answer(1, 1, "yes", None)
    assert open_ids(store) == [] and refusal(store.answer, 1, 4, "no", None) == 410
    assert store.issue([("a", "p", "cat")]) == [("a", "p", "cat")]
    assert len(cs.read_votes(database.path, repeats="all")) == 1


@pytest.mark.parametrize("plan", [Plan(per_labeler=2), Plan(budget=3)])
def test_undoing_a_skip_stays_within_the_limits(database, plan):
    store = Store(database, plan)
    store.answer(1, 1, None, None)
    assert store.issue([("c", "p", "cat"), ("d", "p", "cat")]) == [("d", "p", "cat")]
    store.undo(1, 1)
    assert open_ids(store) == [1, 2] and refusal(store.answer, 1, 4, "yes", None) == 410


def test_a_skip_whose_money_went_to_another_cant_be_undone(database):
    store = Store(database, Plan(budget=3))
    store.answer(1, 2, "dog", None)
    store.answer(1, 1, None, None)
    store.issue([("c", "q", "cat")])
    assert refusal(store.undo, 1, 1) == 409 and store.queue(1) == ([], 1, 1)


def test_each_answer_keeps_its_price(store, database):
    store.answer(1, 1, "yes", None)
    dearer = Plan({"yes-no": 2.0}, prices={"p": 5})
    assert "prices have changed" in reconcile(database, JOB, dearer)[0]
    later = Store(database, dearer)
    later.issue([("c", "p", "cat")])
    later.answer(1, 4, "no", None)
    assert later.total("answered") == 1 + 10


def test_the_store_keeps_which_known_labels_are_an_audit(database):
    job = Job(ITEMS, JOB.classes, {"c": "dog", "d": "cat"}, {"c": [2.5, None]})
    reconcile(database, job, Plan())
    known = database.snapshot().known_labels.set_index("item")
    assert known["weight"].fillna(0).to_dict() == {"c": 2.5, "d": 0}
    assert reconcile(database, job._replace(audit={}), Plan()) == [
        "These items have left the audit: 'c'."
    ]
    assert list(database.snapshot().known_labels) == ["item", "label"]


def test_a_restart_applies_and_names_each_change(store, database):
    assert reconcile(database, JOB, Plan()) == []
    store.answer(1, 1, "yes", None)
    items = [Item("b", "Other text"), *ITEMS[2:], Item("e", "New")]
    assert reconcile(database, Job(items, ["dog", "cat"], {"c": "dog"}), Plan()) == [
        "Added 1 item: 'e'.",
        "Withdrew 1 item and kept any votes: 'a'.",
        "Replaced 1 item that had no answers: 'b'.",
        "Added 1 gold label: 'c'.",
        "Withdrew 1 gold label: 'd'.",
    ]
    assert open_ids(store) == open_ids(store, 2) == []
    assert refusal(store.answer, 1, 2, "dog", None) == 410  # They saw the old text.
    with pytest.warns(cs.CrowdstanWarning, match="left out 1 row"):
        votes = cs.read_votes(database.path, classes=["cat", "dog"])
    assert (len(votes), votes.gold.to_dict(), set(votes.items)) == (0, {"c": "dog"}, set("bcde"))
    assert votes_table(database.snapshot().table(VOTES), JOB.classes)["withdrawn"].tolist() == [
        "yes"
    ]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (JOB._replace(items=[ITEMS[0]._replace(text="Other")]), "'a' have answers .* has changed"),
        (
            JOB._replace(items=[ITEMS[0]._replace(digest="other")]),
            "'a' have answers .* has changed",
        ),
        (JOB._replace(items=[ITEMS[3], Item("x", "Another job")]), "answers about other items"),
        (JOB._replace(classes=["cat", "dog", "fox"]), "was begun with the classes"),
    ],
)
def test_a_restart_that_would_falsify_answers_is_refused_and_changes_nothing(
    store, database, job, message
):
    store.answer(1, 1, "yes", None)
    before = database.path.read_bytes()
    with pytest.raises(cs.InputError, match=message):
        reconcile(database, job, Plan())
    assert database.path.read_bytes() == before


def test_mistyped_classes_can_be_mended_until_there_is_an_answer(store, database):
    reconcile(database, JOB._replace(classes=["cat", "fox"]), Plan())
    assert Store(database, Plan()).classes == ["cat", "fox"] and open_ids(store, 2) == []


def test_a_link_belongs_to_one_labeler_and_can_be_replaced(database):
    people = People(database)
    labeler, new = people.invite(" p ")
    assert (
        people.with_token(labeler["token"])["id"] == 1 and len(labeler["token"]) >= 32 and not new
    )
    assert people.with_token(token := people.new_link("p"))["id"] == 1
    assert refusal(people.with_token, labeler["token"]) == 404
    assert refusal(people.invite, " ") == refusal(people.invite, "a\nb") == 422
    for name in ("team\u3000one", "team\u200ctwo"):
        assert people.invite(name)[0]["name"] == name
    people.pause("p", True)
    assert refusal(people.with_token, token) == 403
    assert people.owner != people.new_owner_link() == People(database).owner


def test_a_released_store_is_upgraded_with_its_votes_links_and_open_questions(tmp_path):
    path = Path(shutil.copy(RELEASED, tmp_path))
    before = cs.read_votes(path).to_frame()
    with closing(sqlite3.connect(path)) as old:
        tokens = dict(old.execute("select name, token from labelers"))
        (owner,) = old.execute("select value from settings where name = 'owner'").fetchone()
    job = Job([Item(f"item-{n}", f"Text {n}") for n in range(6)], ["cat", "dog"], {"item-0": "cat"})
    plan = Plan({"yes-no": 2.0, "full": 3.0})
    with closing(Database(path)) as database:
        assert reconcile(database, job, plan) == [
            "The store had no prices, so its 3 answers took today's."
        ]
        people, store = People(database), Store(database, plan)
        assert f'"{people.owner}"' == owner and people.with_token(tokens["q"])["name"] == "q"
        assert store.total("answered") == 7 and open_ids(store, 2) == [5]
        assert cs.read_votes(path).to_frame().equals(before) and len(before) == 3
        store.answer(2, 5, "no", None)
        assert len(cs.read_votes(shutil.copy(path, tmp_path / "copy"))) == 4


def test_a_released_store_is_read_in_a_read_only_folder(tmp_path, monkeypatch):
    path = Path(shutil.copy(RELEASED, tmp_path))
    tmp_path.chmod(0o500)
    if os.access(tmp_path, os.W_OK):  # The superuser writes anywhere.
        monkeypatch.setattr(os, "access", lambda *_: False)
    changed = tmp_path.stat().st_mtime_ns
    assert len(cs.read_votes(path)) == 3 and tmp_path.stat().st_mtime_ns == changed
    tmp_path.chmod(0o700)


def test_the_second_release_is_upgraded_with_even_a_doubled_vote(tmp_path):
    path = Path(shutil.copy(RELEASED.parents[1] / "store-2" / "votes.sqlite", tmp_path))
    before = cs.read_votes(path, repeats="all").to_frame()
    with closing(sqlite3.connect(path)) as old:
        tokens = dict(old.execute("select name, token from labelers"))
    with closing(Database(path)) as database:
        store = Store(database, Plan())
        assert People(database).with_token(tokens["q"])["name"] == "q" and open_ids(store, 2) == [4]
        assert cs.read_votes(path, repeats="all").to_frame().equals(before) and len(before) == 3
        assert store.issue([("item-1", "p", "cat")]) == [("item-1", "p", "cat")]


def test_undoing_in_two_tabs_cant_double_a_vote(store, database):
    store.expire(time.time() + 1)
    store.issue([("a", "p", "cat")])
    store.answer(1, 4, None, None)
    store.answer(1, 1, "yes", None)
    store.undo(1, 1)
    assert refusal(store.undo, 1, 4) == 409 and open_ids(store) == [1]
    with pytest.raises(sqlite3.IntegrityError):
        database.rows("update questions set state = 'answered' where id = 4")


def test_a_commit_syncs_the_folder_too(database):
    assert database.value("pragma synchronous") == 3


def test_another_programs_lock_is_named_and_the_answer_is_taken_later(store, database):
    with closing(sqlite3.connect(database.path)) as other:
        cursor = other.execute("select * from items")
        assert refusal(store.answer, 1, 1, "yes", None) == 503
        assert "Another program" in database.trouble and open_ids(store) == [1, 2]
        cursor.close()
    store.answer(1, 1, "yes", None)
    assert not database.trouble and open_ids(store) == [2]


def test_a_late_answer_is_kept_at_the_quota_too(database):
    store = Store(database, Plan(per_labeler=1))
    store.answer(1, 2, "dog", None)
    store.expire(time.time() + 1)
    store.answer(1, 1, "yes", None)
    assert store.queue(1).answered == 2


def test_a_skipped_item_doesnt_come_back(store):
    store.issue([("a", "p", "dog")])
    store.answer(1, 1, None, None)
    assert open_ids(store) == [2] and store.issue([("a", "p", None)]) == [("a", "p", None)]


def test_undo_leaves_a_withdrawn_item_withdrawn(store, database):
    store.answer(1, 1, "yes", None)
    reconcile(database, JOB._replace(items=ITEMS[1:]), Plan())
    assert store.queue(1).last is None and refusal(store.undo, 1, 1) == 409


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(cs.CrowdstanError, match=r"needs SQLite 3\.36"):
        Database(tmp_path / "votes.sqlite")


def test_the_question_that_is_being_read_stays_until_it_is_dealt_with(store):
    store.expire(time.time() + 1)
    store.issue([("c", "p", "cat"), ("a", "p", "cat")])
    assert [row["id"] for row in store.queue(1, reading=1).questions] == [1, 4]
    store.answer(1, 5, "yes", None)
    assert [row["id"] for row in store.queue(1, reading=1).questions] == [4]
    assert [row["id"] for row in store.queue(1, reading=3).questions] == [4]


def test_undo_says_that_an_item_was_withdrawn(store, database):
    store.answer(1, 1, "yes", None)
    reconcile(database, JOB._replace(items=ITEMS[1:]), Plan())
    with pytest.raises(Refused, match="has been withdrawn"):
        store.undo(1, 1)


def test_the_address_of_a_store_on_a_network_path():
    assert (
        address_of(PureWindowsPath(r"\\host\share\a b.sqlite"))
        == "file:////host/share/a%20b.sqlite"
    )
    assert address_of(PureWindowsPath(r"C:\jobs\#1")) == "file:///C:/jobs/%231"
