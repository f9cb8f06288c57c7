"""Small made-up exports, each with its platform's traps."""

import json

import pandas as pd
import pytest
from helpers import rows_of

import crowdstan as cs

pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "export").write_text(text)
        return cs.read_votes(tmp_path / "export", **options)

    return read_text


def choice(*labels, name="animal"):
    return {"from_name": name, "type": "choices", "value": {"choices": list(labels)}}


def test_label_studio(read):
    tasks = [
        {
            "id": 1,
            "data": {"image": "one.png"},
            "annotations": [
                {
                    "completed_by": 5,
                    "result": [choice("cat"), {"type": "textarea", "from_name": "n"}],
                },
                {"completed_by": {"id": 6}, "result": [choice("dog")]},
                {"completed_by": 7, "was_cancelled": True, "result": [choice("dog")]},
                {"completed_by": 8, "result": []},
                {"completed_by": 9, "ground_truth": True, "result": [choice("cat")]},
            ],
            "predictions": [{"result": [choice("fox")]}],
            "drafts": [{"result": [choice("fox")]}],
        },
        {
            "id": 2,
            "data": {"image": "two.png"},
            "completions": [
                {"completed_by": 5, "result": [choice("dog")]},
                {"completed_by": 6, "skipped": True},
            ],
        },
    ]
    votes = read(json.dumps(tasks))
    assert rows_of(votes) == [(1, 5, "cat"), (1, 6, "dog"), (2, 5, "dog")]
    assert votes.dropped == {"cancelled": 2, "no choice": 1}
    assert cs.CrowdModel().fit(votes, method="cavi").labels["is_gold"].to_dict() == {
        1: True,
        2: False,
    }
    assert list(read(json.dumps(tasks), columns={"item": "image"}).items) == ["one.png", "two.png"]


def test_label_studio_with_several_questions_or_choices(read):
    result = [choice("cat"), choice("big", "old", name="traits")]
    text = json.dumps([{"id": 1, "annotations": [{"completed_by": 1, "result": result}]}])
    with pytest.raises(cs.InputError, match=r"'animal', 'traits'.*question="):
        read(text)
    assert rows_of(read(text, question="animal")) == [(1, 1, "cat")]
    with pytest.raises(cs.InputError, match="holds a list"):
        read(text, question="traits")
    with pytest.raises(cs.InputError, match="shape of a label-studio export"):
        read('[{"id": 1, "annotations": [3]}]', format="label-studio")


def test_prodigy(read):
    def lines(*tasks):
        return "\n".join(
            json.dumps({"_input_hash": -5, "_task_hash": n} | t) for n, t in enumerate(tasks)
        )

    binary = lines(
        {"label": "cat", "answer": "accept", "_annotator_id": "p", "_session_id": "s"},
        {"label": "dog", "answer": "reject", "_session_id": "s"},
        {"label": "dog", "answer": "ignore", "_annotator_id": "p"},
        {"label": "dog", "answer": "accept", "_annotator_id": None},
    )
    assert rows_of(read(binary)) == [
        (-5, "p", "cat", True),
        (-5, "s", "dog", False),
        (-5, "anonymous", "dog", True),
    ]
    choices = lines(
        {"accept": ["cat"], "answer": "accept", "_annotator_id": "p"},
        {"accept": ["dog"], "answer": "reject", "_annotator_id": "q"},
        {"accept": [], "answer": "accept", "_annotator_id": "r"},
    )
    assert rows_of(votes := read(choices)) == [(-5, "p", "cat")]
    assert sum(votes.dropped.values()) == 2


def test_mturk(read):
    text = (
        '"HITId","WorkerId","AssignmentStatus","Input.url","Answer.kind.label","Answer.note","Approve","Reject"\n'
        '"H1","W1","Approved","u1","cat",""\n"H1","W2","Rejected","u1","dog",""\n'
        '"H2","W2","Submitted","u2","dog","hard"\n'
    )
    with pytest.raises(cs.InputError, match=r"'kind\.label', 'note'"):
        read(text)
    votes = read(text, question="kind.label")
    assert rows_of(votes) == [("H1", "W1", "cat"), ("H2", "W2", "dog")]
    assert votes.dropped == {"rejected": 1}
    by_input = read(text, question="Answer.kind.label", columns={"item": "Input.url"})
    assert list(by_input.items) == ["u1", "u2"]


@pytest.mark.parametrize("task_id", [False, True])
def test_toloka(read, task_id):
    table = pd.DataFrame(
        {
            "INPUT:text": ["a, b", "c", "c"],
            "INPUT:lang": "en",
            "OUTPUT:kind": ["cat", "dog", "cat"],
            "GOLDEN:kind": ["cat", None, None],
            "ASSIGNMENT:assignment_id": ["page 1", "page 1", "page 2"],
            "ASSIGNMENT:worker_id": ["p", "p", "q"],
            "ASSIGNMENT:status": ["APPROVED", "APPROVED", "REJECTED"],
        }
        | ({"ASSIGNMENT:task_id": ["t1", "t2", "t2"]} if task_id else {})
    )
    first, second = ("t1", "t2") if task_id else ("a, b | en", "c | en")
    for votes in (read(table.to_csv(sep="\t", index=False)), cs.read_votes(table)):
        assert rows_of(votes) == [(first, "p", "cat"), (second, "p", "dog")]
        assert votes.gold.to_dict() == {first: "cat"}


def test_zooniverse(read):
    rows = [
        ("not-logged-in-1", "", "1.10", "", 11, "spiral"),
        ("not-logged-in-1", "", "1.10", "", 11, "spiral"),
        ("user-2", 2, "1.1", "", 11, ["smooth"]),
        ("user-2", 2, "1.1", "", 12, None),
        ("user-3", 3, "1.1", "true", 11, "spiral"),
    ]
    names = [
        "user_name",
        "user_id",
        "workflow_version",
        "gold_standard",
        "subject_ids",
        "annotations",
    ]
    table = pd.DataFrame(rows, columns=names).assign(workflow_id=9)
    table["annotations"] = [
        json.dumps([{"task": "T0", "value": value}, {"task": "T1", "value": "no"}])
        for value in table["annotations"]
    ]
    with pytest.raises(cs.InputError, match="'9: T0', '9: T1'"):
        read(table.to_csv(index=False))
    with pytest.warns(cs.CrowdstanWarning, match=r"versions '1\.1', '1\.10'"):
        votes = read(table.to_csv(index=False), question="T0")
    assert rows_of(votes) == [("11", "not-logged-in-1", "spiral"), ("11", "user-2", "smooth")]
    assert votes.gold.to_dict() == {"11": "spiral"}
