import io
import itertools
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from helpers import full_votes, short_chains
from PIL import Image

import crowdstan as cs

NAMES = ["<script>window.hit=1</script>", "$x$", "=1+1", r"$\bad{$", "漢字 & co"]


@pytest.fixture(scope="module")
def awkward():
    rows = [(f"{item}{n}", who, item) for item in NAMES for n in range(3) for who in NAMES]
    gold = {f"{name}0": name for name in NAMES}
    truth = {item: label for item, _, label in rows}
    return cs.CrowdModel().fit(full_votes(rows), gold, method="cavi"), truth


def opened(browser, path):
    page, requests = browser.new_page(viewport={"width": 400, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    return page


def test_the_report_in_a_browser_shows_names_as_text(awkward, browser, tmp_path):
    fit, truth = awkward
    fit.report(tmp_path / "report.html", truth=truth)
    page = opened(browser, tmp_path / "report.html")
    assert page.evaluate("[window.hit, document.scripts.length]") == [None, 1]
    assert set(page.locator("#labelers td:first-child").all_inner_texts()) == set(NAMES)
    assert set(page.locator("#labels td:nth-child(3)").all_inner_texts()) == set(NAMES)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert fit.verdict.headline.endswith(page.locator("#verdict .lead").inner_text())
    assert page.locator("h2").all_inner_texts()[1:5] == [
        "Shares and agreement",
        "The least confident labels",
        "Labels",
        "Labelers",
    ]


@short_chains
@pytest.mark.parametrize(
    ("iterations", "verdict"), [(1, "did not converge"), (1000, "expect about")]
)
def test_the_verdict_says_what_is_wrong(mixed, browser, tmp_path, iterations, verdict):
    fit = cs.CrowdModel().fit(mixed.votes, method="cavi", iterations=iterations)
    fit.report(tmp_path / "report.html")
    page = opened(browser, tmp_path / "report.html")
    assert verdict in page.locator("#verdict .lead").inner_text()
    assert "0\nto accept" in page.locator("#counts").inner_text()
    first = page.locator("#review td").first.inner_text()
    assert first == str(fit.labels["confidence"].idxmin())


def test_the_report_shows_items_and_its_tables_sort_and_filter(mixed_fit, browser, tmp_path):
    fit = mixed_fit("cavi")
    Image.new("RGB", (900, 600), "teal").save(tmp_path / "one.png")
    shown = pd.DataFrame({"text": NAMES[0], "image": "one.png"}, fit.labels.index.rename("id"))
    shown.to_csv(tmp_path / "items.csv")
    fit.report(tmp_path / "report.html", items=tmp_path / "items.csv", precision=0.9)
    page = opened(browser, tmp_path / "report.html")
    assert f"{len(fit.triage(0.9).review)}\n" in page.locator("#counts").inner_text()
    assert page.locator("#review .preview").first.inner_text() == NAMES[0]
    assert page.locator("#review img").first.evaluate("image => image.naturalWidth") == 240
    page.locator("#labelers").get_by_role("button", name="Accuracy").click()
    ranked = fit.labelers["accuracy"].sort_values().index.astype(str).tolist()
    assert page.locator("#labelers td:first-child").all_inner_texts() == ranked
    page.get_by_label("Filter the labels").fill("gold")
    assert page.locator("#labels tbody tr:visible").count() == 45
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_the_notebook_form_escapes_names(awkward):
    html = awkward[0]._repr_html_()
    assert "<script>" not in html and "&lt;script&gt;" in html


def plots_of(fit, truth):
    return [
        cs.plots.labeler(fit, fit.labelers.index[0]),
        cs.plots.labelers(fit),
        cs.plots.prevalence(fit),
        cs.plots.uncertain_items(fit),
        cs.plots.look_alikes(fit),
        cs.plots.rhat(fit),
        cs.plots.calibration(fit, truth),
    ]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_plots_never_read_names_as_maths(awkward):
    curve = pd.DataFrame(
        {"strategy": NAMES[3], "questions": [1], "cost_per_item": 1, "accuracy": 1}
    )
    for figure in [*plots_of(*awkward), cs.plots.accuracy_by_cost(curve)]:
        figure.savefig(image := io.BytesIO(), format="png")  # Bad maths would raise here.
        assert image.getvalue().startswith(b"\x89PNG")
    assert r"\$x\$" in [
        t.get_text() for t in cs.plots.labelers(awkward[0]).axes[0].get_yticklabels()
    ]


def test_no_labels_overlap_with_500_labelers_and_30_classes():
    crowd = cs.simulate.crowd(1500, 500, 30, gold=150, seed=1)
    fit = cs.CrowdModel(pooling=False).fit(crowd.votes, crowd.gold, method="cavi")
    for figure in plots_of(fit, crowd.truth):
        figure.draw_without_rendering()
        assert max(figure.get_size_inches()) < 16
        for axis in (figure.axes[0].xaxis, figure.axes[0].yaxis):
            boxes = [label.get_window_extent() for label in axis.get_ticklabels()]
            assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))


def test_plots_draw_the_fits_numbers(mixed_fit, opinions_fit):
    fit = mixed_fit("nuts")
    drawn = cs.plots.labeler(fit, 2).axes[0].images[0].get_array()
    expected = fit.posterior["theta"].sel(labeler=2).mean(["chain", "draw"]).to_numpy()
    assert drawn.data == pytest.approx(expected)
    points = sorted(x for line in cs.plots.labelers(fit).axes[0].lines for x in line.get_xdata())
    assert points == sorted(fit.labelers["accuracy"])
    bars = cs.plots.rhat(fit).axes[0].containers[0]
    assert sum(bar.get_height() for bar in bars) == len(fit.diagnostics.rhat)
    shared = cs.plots.shared_preferences(opinions_fit).axes[0].images[0].get_array()
    assert shared.sum() == pytest.approx(opinions_fit.shared_preferences.to_numpy().sum())


@pytest.mark.parametrize("name", cs.plots.__all__)
def test_a_plot_of_the_wrong_thing_says_what_it_needs(name, awkward, opinions_fit):
    wrong = {"rhat": awkward[0].labels, "shared_preferences": awkward[0]}.get(name, opinions_fit)
    second = [0] if name in ("labeler", "calibration") else []
    with pytest.raises(cs.InputError, match=r"needs the|takes the"):
        getattr(cs.plots, name)(wrong, *second)


def test_reports_written_in_threads_leave_matplotlibs_settings_alone(mixed_fit, tmp_path):
    fit, before = mixed_fit("cavi"), dict(mpl.rcParams)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fit.report, [tmp_path / f"{n}.html" for n in range(3)]))
    assert dict(mpl.rcParams) == before


def test_the_chart_of_a_large_crowd_has_its_worst_labelers():
    fit = cs.CrowdModel().fit(cs.simulate.crowd(4000, 1500, 2, seed=0).votes, method="cavi")
    (axes,) = cs.plots.labelers(fit).axes
    drawn = np.concatenate([line.get_xdata() for line in axes.lines])
    assert (
        set(fit.labelers["accuracy"].nsmallest(10)) <= set(drawn)
        and "the worst" in axes.get_title()
    )
