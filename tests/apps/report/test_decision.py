"""The report leads to one decision, and to lists that can be acted on."""

import base64
import html
import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crowdstan as cs
from crowdstan._apps.report.previews import Previews
from crowdstan._labels.decisions.delivery import delivery
from crowdstan._labels.fitting.state import state_of

TRUTH = pd.Series(np.arange(1500) % 2)


def fitted(accuracy, gold):
    rng = np.random.default_rng(0)
    shared = TRUTH ^ (rng.random(len(TRUTH)) < 0.05)
    votes = pd.DataFrame({f"w{n}": shared ^ (rng.random(len(TRUTH)) > accuracy) for n in range(5)})
    votes["guesser"] = rng.integers(2, size=len(TRUTH))
    known = TRUTH.sample(gold, random_state=1)
    read = cs.read_votes(votes.astype(int), format="wide")
    return cs.Planner(cs.CrowdModel(), read, audit=known, labelers=["absent"]).current


@pytest.fixture(scope="module")
def good():
    return fitted(0.93, 150)


def test_a_good_fit_is_accepted_at_the_highest_precision_that_gold_backs(good):
    plan = delivery(state_of(good))
    assert plan.confidence == 0.975 and plan.precision == 0.9
    assert plan.accepted == len(good.triage(0.9, 0.975).accepted) > 500
    assert plan.decision.startswith("Accept") and "at least 90%" in plan.decision
    assert delivery(state_of(good), 0.9).confidence == 0.9
    bars = [bar.get_height() for bar in cs.plots.acceptance(good, 0.975).axes[0].containers[0]]
    assert bars[3] == plan.accepted and bars[4] == 0


def test_without_gold_a_poor_fit_accepts_nothing_and_a_fair_one_asks_for_gold():
    poor = fitted(0.66, 0)
    assert len(poor.triage(0.7).accepted) > 0 == delivery(state_of(poor), 0.7).accepted
    assert delivery(state_of(poor)).decision.startswith("Collect more votes")
    assert "more votes" not in delivery(state_of(poor), more_votes=False).decision
    assert "200 more random items" in delivery(state_of(fitted(0.93, 0))).decision


def text_of(fit, path):
    fit.report(path / "report.html", overwrite=True)
    page = (path / "report.html").read_text()
    return re.sub("<[^>]*>", "", html.unescape(page)).partition("For the statistician")[0]


def test_less_gold_never_accepts_more(tmp_path):
    assert [delivery(state_of(fitted(0.97, gold))).accepted for gold in (0, 10)] == [0, 0]
    text = text_of(fitted(0.97, 0), tmp_path)
    assert "1,500 unchecked" in text and "to review" not in text and "recalibration" not in text


def test_accepting_some_labels_of_a_poor_fit_is_one_decision(tmp_path):
    rng = np.random.default_rng(0)
    noise = np.where(np.arange(len(TRUTH)) < 600, 0.01, 0.5)
    votes = pd.DataFrame({n: TRUTH ^ (rng.random(len(TRUTH)) < noise) for n in range(9)})
    votes = cs.read_votes(votes.astype(int), format="wide")
    fit = cs.CrowdModel().fit(votes, audit=TRUTH.sample(400, random_state=0), method="cavi")
    text = text_of(fit, tmp_path)
    assert fit.verdict.level == "poor" and "Accept " in text and "Don't rely" not in text


def test_a_few_good_labels_are_not_all_sent_to_review(tmp_path):
    votes = pd.DataFrame(dict.fromkeys("abc", TRUTH[:60]))
    fit = cs.CrowdModel().fit(cs.read_votes(votes, format="wide"), TRUTH[:8], method="cavi")
    assert delivery(state_of(fit)).decision.startswith("Expect about")
    fit = cs.CrowdModel().fit(
        cs.read_votes(votes, format="wide"), audit=TRUTH[60:70], method="cavi"
    )
    text = text_of(fit, tmp_path)
    assert "No item of the audit has a vote" in text and "There is no audit" not in text


def test_a_filter_says_what_the_page_leaves_out(good, browser, tmp_path):
    good.report(tmp_path / "report.html")
    (page := browser.new_page()).goto((tmp_path / "report.html").as_uri())
    page.get_by_label("Filter the labels").fill("no such item")
    assert "Only 1000 of the 1500 rows are on this page, and labels.csv" in page.inner_text("body")


@pytest.mark.parametrize(("wins", "words"), [(0.56, "and surely beats"), (0.502, "doesn't surely")])
def test_a_rankings_report_says_whether_the_first_surely_beats_the_second(wins, words, tmp_path):
    table = pd.DataFrame({"left": ["x", "y"] * 2000, "right": ["y", "x"] * 2000})
    table["winner"] = np.where(np.arange(4000) < 4000 * wins, "x", "y")
    assert words in text_of(cs.RankingModel().fit(table, method="cavi", seed=1), tmp_path)


def test_the_lists_can_be_acted_on(good, browser, tmp_path):
    good.report(tmp_path / "report.html", precision=0.94)
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    with page.expect_download() as download:
        page.get_by_text("Download the labels").click()
    labels = pd.read_csv(download.value.path(), index_col="item")
    assert set(labels.index[labels["review"]]) == set(good.triage(0.94).review.index)
    assert page.locator("#labels td:nth-child(2)").first.inner_text() == "unchecked"

    assert "Flagged: guesser (uninformative)" in page.inner_text("body")
    names = page.locator("#labelers td:first-child").all_inner_texts()
    assert names[0] == "guesser" and "absent" not in names
    flag = page.locator("#labelers td:nth-child(2)").first.bounding_box()
    assert flag["x"] + flag["width"] < 390
    page.get_by_label("Filter the labelers").fill("1")
    assert page.locator("#labelers tbody tr:visible td:first-child").all_inner_texts() == ["w1"]


def test_previews_show_pictures_as_a_browser_does(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (200, 100)).save(tmp_path / "turned.jpg", exif=turned)
    Image.fromarray(np.full((50, 50), 2**14, dtype=np.uint16)).save(tmp_path / "deep.png")
    table = pd.DataFrame({"item": [0, 1], "image": ["turned.jpg", "deep.png"]})
    shown = Previews(table, cs.read_votes(table.assign(labeler="p", label="a")), tmp_path).of(
        table.index
    )
    upright, grey = (Image.open(io.BytesIO(base64.b64decode(p.image.split(",")[1]))) for p in shown)
    assert upright.size == (100, 200) and abs(grey.convert("L").getpixel((9, 9)) - 64) < 3


@pytest.mark.parametrize("audited", [0, 150])
def test_items_without_a_vote_are_counted_apart_and_never_accepted(tmp_path, audited):
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(2, size=700))
    said = np.where(
        rng.random((400, 5)) < 0.9, truth[:400].to_numpy()[:, None], rng.integers(2, size=(400, 5))
    )
    votes = cs.read_votes(pd.DataFrame(said), labelers=range(5))
    audit = truth[:audited] if audited else None
    fit = cs.Planner(cs.CrowdModel(), votes, audit=audit, items=truth.index).current
    plan = delivery(state_of(fit))
    assert plan.decision.startswith(
        "There is no vote yet on 300 items, which would take about 1,500"
    )
    assert (
        plan.review[400:].all()
        and plan.verdict.expected_errors < 30
        and "doubtful" not in plan.decision
    )
    fit.report(tmp_path / "report.html")
    assert "<b>300</b> without a vote" in (tmp_path / "report.html").read_text()


def test_one_answer_on_many_items_leaves_many_wrong():
    votes = pd.DataFrame({"item": [0], "labeler": "p", "label": "a"})
    planner = cs.Planner(cs.CrowdModel(), votes, items=range(72), classes=list("abcd"))
    assert planner.current.verdict.error_low > 0.25
