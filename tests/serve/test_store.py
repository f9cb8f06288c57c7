"""The store, without a server."""

import time

import pytest

import crowdstan as cs
from crowdstan._serve.items import Item
from crowdstan._serve.store import Refused, Store

ITEMS = [Item("a", "First text", ""), Item("b", "Second text", "")]


@pytest.fixture
def store(tmp_path):
    opened = Store(tmp_path / "votes.sqlite", ["cat", "dog"])
    opened.add_items(ITEMS, {})
    opened.invite("p")
    opened.invite("q")
    opened.issue([("a", "p", "cat"), ("b", "p", None), ("a", "q", "dog")])
    yield opened
    opened.close()


def refusal(call, *arguments):
    with pytest.raises(Refused) as caught:
        call(*arguments)
    return caught.value.status


def test_only_its_owner_can_read_it(store):
    assert {path.stat().st_mode & 0o777 for path in store.path.parent.iterdir()} == {0o600}


def test_an_item_may_change_until_it_has_an_answer(store):
    store.answer(1, 1, "yes", 1.0)
    store.add_items([ITEMS[0], Item("b", "Other text", "")], {})
    with pytest.raises(cs.InputError, match=r"'a' have answers .* changed since"):
        store.add_items([Item("a", "Other text", "")], {})
    assert store.table("select text from items")["text"].tolist() == ["First text", "Other text"]


def test_it_opens_again_with_its_owner_and_only_its_classes(store):
    again = Store(store.path, ["dog", "cat"])
    assert (again.owner, again.classes) == (store.owner, ["cat", "dog"])
    again.close()
    for classes in (["cat"], ["cat", "dog", "fox"], ["cat", "fox"]):
        with pytest.raises(cs.InputError, match="was begun with the classes"):
            Store(store.path, classes)


def test_an_answer_must_fit_its_question_and_is_given_once(store):
    assert refusal(store.answer, 2, 1, "yes", None) == 404
    assert refusal(store.answer, 1, 1, "cat", None) == 422
    assert refusal(store.answer, 1, 2, "yes", None) == 422
    assert store.answer(1, 2, "dog", 2.5)["seconds"] == 2.5
    assert store.answer(1, 2, "dog", 9.0) is None
    assert refusal(store.answer, 1, 2, "cat", None) == 409
    assert store.answer(1, 1, None, None)["state"] == "skipped"
    assert refusal(store.answer, 1, 1, "yes", None) == 409
    assert store.queue(1) == ([], 1, 1)


def test_only_the_last_answer_is_undone(store):
    store.answer(1, 1, "yes", None)
    store.answer(1, 2, "dog", None)
    assert refusal(store.undo, 1, 1) == refusal(store.undo, 1, 3) == 409
    assert store.undo(1, 2)["state"] == "open"
    assert store.undo(1, 2) is None
    (when,) = cs.read_votes(store.path).to_frame()["time"]
    assert when.timestamp() == pytest.approx(time.time(), abs=60)


def test_old_questions_and_those_of_paused_labelers_expire(store):
    assert store.expire(time.time() - 60) == []
    store.pause("q", True)
    assert [row["labeler"] for row in store.expire(time.time() - 60)] == ["q"]
    assert [row["id"] for row in store.expire(time.time() + 1)] == [1, 2]
    assert refusal(store.pause, "nobody", True) == 404
    assert refusal(store.answer, 1, 1, "yes", None) == 410


def test_a_link_belongs_to_one_labeler(store):
    token = store.invite(" p ")["token"]
    assert store.labeler(token)["id"] == 1 and len(token) >= 32
    assert refusal(store.labeler, token + "x") == 404
    assert refusal(store.invite, " ") == refusal(store.invite, "a\nb") == 422
    store.pause("p", True)
    assert refusal(store.labeler, token) == 403
