"""What a labeler meets, in a real browser."""

import contextlib
import io
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import time

import pandas as pd
import pytest
from helpers import eventually
from PIL import Image
from playwright.sync_api import expect
from serving import Server, client

LONG = "\n".join(["English first.", "שלום עולם.", *["A further line."] * 150])
CLASSES = [f"A long description of class {letter}" for letter in "ABCDEFGHIJKLMN"]
SIZES = {"tall": (600, 6000), "wide": (6000, 300), "tiny": (28, 28)}


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    pd.DataFrame({"item": range(40), "text": LONG}).to_csv(folder / "items.csv", index=False)
    task = ["items.csv", "--classes", *range(10), "--full-cost", 1, "--instructions", "Read it."]
    with Server(folder, *task, "--expiry", 2, "--invite", *"abcdefghijklmno") as server:
        yield server


def opened(browser, link, width=1280, **options):
    page = browser.new_page(viewport={"width": width, "height": 700}, **options)
    # Chromium is slow to start intercepting, so a page's first route could miss a request.
    page.route("**/never", lambda route: route.abort())
    page.goto(link)
    expect(page.locator("#answers button").first).to_be_enabled()
    return page


def labels_by(server, name):
    with client() as http:
        votes = pd.read_csv(io.StringIO(http.get(f"{server.owner}/votes.csv").text))
    return votes.query(f"labeler == '{name}'")["label"].tolist()


def test_a_digit_key_stores_that_digit_and_a_slow_readers_answer_is_kept(digits, browser):
    page = opened(browser, digits.links["a"])
    page.wait_for_timeout(3500)  # The question has expired.
    page.keyboard.press("7")
    expect(page.locator("#progress")).to_have_text("1 answered")
    assert labels_by(digits, "a") == [7]


def test_a_double_click_is_one_vote(digits, browser):
    page = opened(browser, digits.links["b"])
    page.clock.install()
    page.clock.pause_at(time.time() + 100)
    page.get_by_role("button", name="3").dblclick(delay=60)
    expect(page.locator("#progress")).to_have_text("1 answered")
    page.clock.run_for(700)
    box = page.get_by_role("button", name="4").bounding_box()
    for _ in range(2):  # Two taps, which the browser doesn't count as a double click.
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        expect(page.locator("#progress")).to_have_text("2 answered")
        page.clock.run_for(150)
    assert page.evaluate("pending.length") == 0
    assert labels_by(digits, "b") == [3, 4]


def test_space_scrolls_the_text_after_a_click_on_skip(digits, browser):
    page, posts = opened(browser, digits.links["c"]), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.get_by_role("button", name="Skip").click()
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    page.keyboard.press("Space")
    page.wait_for_function("() => document.getElementById('item').scrollTop > 100")
    assert len(posts) == 1


def test_each_paragraph_has_its_direction_and_closed_instructions_stay_closed(digits, browser):
    page = opened(browser, digits.links["d"])
    directions = "all => all.slice(0, 2).map(p => getComputedStyle(p).direction)"
    assert page.locator("#text p").evaluate_all(directions) == ["ltr", "rtl"]
    page.get_by_text("Instructions").click()
    page.wait_for_function("() => localStorage.closed?.length > 2")
    page.goto(digits.links["d"] + "/")
    expect(page.locator("#answers button").first).to_be_visible()
    expect(page.get_by_text("Read it.")).to_be_hidden()


def test_a_hung_server_is_noticed_and_the_answer_arrives(digits, browser):
    page = opened(browser, digits.links["e"])
    digits.process.send_signal(signal.SIGSTOP)
    try:
        page.keyboard.press("5")
        expect(page.get_by_text("Waiting for the server")).to_be_in_viewport()
    finally:
        digits.process.send_signal(signal.SIGCONT)
    expect(page.locator("#progress")).to_have_text("1 answered")
    assert labels_by(digits, "e") == [5]


def test_a_paused_page_goes_on_by_itself(digits, browser):
    page = opened(browser, digits.links["f"])
    with client() as http:
        http.post(f"{digits.owner}/pause", json={"name": "f", "paused": True})
        page.keyboard.press("2")
        expect(page.locator("#notice")).to_contain_text("paused")
        http.post(f"{digits.owner}/pause", json={"name": "f", "paused": False})
    expect(page.locator("#progress")).to_have_text("1 answered")


def test_work_that_others_left_comes_back_by_itself(tmp_path, browser):
    with Server(tmp_path, "--demo", "--budget", 2, "--expiry", 3, "--invite", "p", "q") as server:
        with client() as http:
            eventually(
                lambda: len(http.get(f"{server.links['p']}/questions").json()["questions"]) == 2
            )
        (page := browser.new_page()).goto(server.links["q"])
        expect(page.get_by_role("heading")).to_contain_text("If more work comes")
        expect(page.get_by_role("button", name="Yes")).to_be_enabled()


def test_awkward_pictures_are_in_view_beside_many_long_classes(tmp_path, browser):
    (tmp_path / "images").mkdir()
    for name, size in SIZES.items():
        Image.new("RGB", size, "teal").save(tmp_path / "images" / f"{name}.png")
    task = ["images", "--classes", *CLASSES, "--full-cost", 1, "--invite", 390, 1280]
    with Server(tmp_path, *task) as server:
        for width, link in server.links.items():
            page = opened(browser, link, int(width))
            for answered in range(len(SIZES)):
                expect(page.locator("#progress")).to_have_text(f"{answered} answered")
                last = page.locator("#answers button").last
                expect(last).to_be_enabled()
                expect(page.locator("#image")).to_be_in_viewport(ratio=0.99)
                expect(page.locator("#answers button").first).to_be_in_viewport()
                page.keyboard.press("z")
                box = page.locator("#image").bounding_box()
                assert min(box["width"], box["height"]) > 150
                assert page.evaluate("document.documentElement.scrollWidth") <= int(width)
                last.click()


def test_a_doubled_key_is_one_vote_or_one_undo(digits, browser):
    page = opened(browser, digits.links["g"])
    # The second press comes once the next question is up, and within the same gesture.
    page.clock.install()
    page.clock.pause_at(time.time() + 100)
    for key, count in (("1", 1), ("2", 2), ("u", 1)):
        page.keyboard.press(key)
        expect(page.locator("#progress")).to_have_text(f"{count} answered")
        page.clock.run_for(90)
        page.keyboard.press(key)
        page.clock.run_for(500)
        assert page.evaluate("pending.length") == 0
    assert labels_by(digits, "g") == [1]


def test_an_undo_behind_a_slow_answer_is_carried_out(digits, browser):
    page, held = opened(browser, digits.links["h"]), []
    page.route("**/answer", lambda route: held.append(route))
    with page.expect_request("**/answer"):
        page.keyboard.press("4")
    page.keyboard.press("u")
    with page.expect_response("**/undo"):
        held[0].continue_()
    assert labels_by(digits, "h") == []


def test_an_answer_during_an_outage_outlives_a_reload(digits, browser):
    page = opened(browser, digits.links["i"])
    page.route("**/answer", lambda route: route.abort())
    page.keyboard.press("6")
    expect(page.locator("#notice")).to_contain_text("can't be reached")
    page.goto("about:blank")
    page.unroute("**/answer")
    page.goto(digits.links["i"])
    expect(page.locator("#progress")).to_have_text("1 answered")
    assert labels_by(digits, "i") == [6]


def test_a_second_tab_is_told_and_refreshes(digits, browser):
    first, second = (opened(browser, digits.links["j"]) for _ in range(2))
    stale = second.evaluate("shown.id")
    first.evaluate(f"enqueue('answer', {{question: {stale}, answer: '1'}})")
    expect(first.locator("#progress")).to_have_text("1 answered")
    second.keyboard.press("2")
    expect(second.locator("#notice")).to_contain_text("another tab")
    expect(second.locator("#answers button").first).to_be_enabled()
    second.keyboard.press("3")
    expect(second.locator("#progress")).to_have_text("2 answered")
    first.evaluate("dispatchEvent(new Event('focus'))")
    expect(first.locator("#progress")).to_have_text("2 answered")


def test_other_scripts_a_cut_picture_and_a_restart(tmp_path, browser):
    Image.new("RGB", (40, 30)).save(tmp_path / "one.png")
    table = pd.DataFrame({"item": range(9), "text": "GPT كتب هذا النص", "image": "one.png"})
    table.to_csv(tmp_path / "items.csv", index=False)
    task = ["items.csv", "--images", ".", "--classes", "a", "b", "--port", free_port()]
    with Server(tmp_path, *task, "--invite", "p", "--instructions", "Old") as server:
        (page := browser.new_page()).route("**/image/*", lambda route: route.abort())
        page.goto(server.links["p"])
        expect(page.locator("#notice")).to_contain_text("can't be shown yet")
        page.unroute("**/image/*")
        expect(page.get_by_role("button", name="Yes")).to_be_enabled()
        expect(page.locator("#text p")).to_have_css("direction", "rtl")
    with Server(tmp_path, *task, "--instructions", "New"):
        page.evaluate("dispatchEvent(new KeyboardEvent('keydown', {key: 'н', code: 'KeyY'}))")
        expect(page.locator("#progress")).to_have_text("1 answered")
        expect(page.locator("#instructions .text")).to_have_text("New")


def test_a_long_list_starts_at_its_top_and_says_that_there_is_more(tmp_path, browser):
    pd.DataFrame({"item": range(9), "text": "Text"}).to_csv(tmp_path / "items.csv", index=False)
    classes = [f"{name}, which runs on for quite some time" for name in CLASSES]
    with Server(
        tmp_path, "items.csv", "--classes", *classes, "--full-cost", 1, "--invite", "p"
    ) as server:
        page = opened(browser, server.links["p"], 390)
        page.locator("#answers button").last.click()
        expect(page.locator("#progress")).to_have_text("1 answered")
        expect(page.locator("#answers button").first).to_be_in_viewport()
        expect(page.get_by_text("More classes below")).to_be_visible()
        page.set_viewport_size({"width": 640, "height": 330})  # A laptop at twice the size.
        expect(page.get_by_role("button", name="Undo")).to_be_in_viewport(ratio=1)


NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{
    listen 127.0.0.1:{outer} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /jobs/one/ {{ proxy_pass http://127.0.0.1:{inner}{strip}; }}
  }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_behind_a_real_proxy_with_https_and_a_prefix(tmp_path, browser):
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if nginx is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No nginx on PATH")
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    )
    subprocess.run(["openssl", *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    inner, outer = free_port(), free_port()
    url = f"https://127.0.0.1:{outer}/jobs/one"
    with Server(tmp_path, "--demo", "--port", inner, "--url", url + "/") as server:
        for answered, strip in enumerate(["/", ""], 1):  # The proxy drops the prefix, or keeps it.
            (tmp_path / "nginx.conf").write_text(
                NGINX.format(outer=outer, inner=inner, strip=strip)
            )
            proxy = subprocess.Popen([nginx, "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"])
            try:
                assert eventually(lambda: listening(outer))
                page = opened(browser, server.links["guest"] + "/", ignore_https_errors=True)
                page.keyboard.press("y")
                expect(page.locator("#progress")).to_have_text(f"{answered} of 20")
                page.goto(server.owner)
                expect(page.locator("#answers-given")).to_have_text(str(answered))
            finally:
                proxy.terminate()
                proxy.wait()
        page.goto(server.owner.replace(url, f"http://127.0.0.1:{inner}"))
        expect(page.locator(".link")).to_have_value(server.links["guest"])


def test_answers_from_two_tabs_in_an_outage_are_both_sent(digits, browser):
    context = browser.new_context()
    tabs = [context.new_page() for _ in range(2)]
    for tab in tabs:
        tab.route("**/answer", lambda route: route.abort())
        tab.goto(digits.links["k"])
        expect(tab.locator("#answers button").first).to_be_enabled()
    with client() as http:
        listed = eventually(
            lambda: (
                (own := http.get(f"{digits.links['k']}/questions").json()["questions"])[1:] and own
            )
        )
    for tab, question, answer in zip(tabs, listed, "38", strict=False):
        tab.evaluate(f"enqueue('answer', {{question: {question['id']}, answer: '{answer}'}})")
        expect(tab.locator("#notice")).to_contain_text("is kept here")
    for tab in tabs:
        tab.close()
    (page := context.new_page()).goto(digits.links["k"])
    expect(page.locator("#progress")).to_have_text("2 answered")
    assert sorted(labels_by(digits, "k")) == [3, 8]


@pytest.mark.parametrize(("name", "status"), [("l", 429), ("m", 404)])
def test_an_answer_that_a_proxy_turns_away_is_sent_again(digits, browser, name, status):
    page = opened(browser, digits.links[name])
    page.route(
        "**/answer", lambda route: route.fulfill(status=status, json={"detail": "No"}), times=2
    )
    page.keyboard.press("9")
    expect(page.locator("#progress")).to_have_text("1 answered")
    assert labels_by(digits, name) == [9]


def test_an_outage_with_nothing_pending_claims_no_kept_answer(digits, browser):
    page = opened(browser, digits.links["n"])
    page.route("**/questions*", lambda route: route.abort())
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#notice")).to_have_text(
        "The server can't be reached. This page will go on when it is back."
    )


def test_steady_clicks_all_count_and_a_hasty_one_is_explained(digits, browser):
    page = opened(browser, digits.links["o"])
    page.clock.install()
    page.clock.pause_at(time.time() + 100)
    box = page.get_by_role("button", name="4").bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)
    for count in range(1, 5):  # The system numbers them as the clicks of one gesture.
        page.clock.run_for(500)
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("#progress")).to_have_text(f"{count} answered")
    expect(page.locator("#hint")).to_be_empty()
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    expect(page.locator("#hint")).to_contain_text("Not counted")
    assert labels_by(digits, "o") == [4] * 4


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("שלום, see Microsoft Office and Google Workspace", "rtl"),
        ("@somebody_with_a_long_name https://example.org/a/long/address انظر هنا", "rtl"),
        ("The word שלום means peace", "ltr"),
    ],
)
def test_links_and_names_do_not_turn_a_sentence_round(digits, browser, text, direction):
    assert (
        opened(browser, digits.links["d"]).evaluate("text => directed('p', text).dir", text)
        == direction
    )


def test_a_locked_store_is_waited_for_by_readers_too(tmp_path):
    with Server(tmp_path, "--demo", "--store", "votes.sqlite") as server, client() as http:
        with contextlib.closing(sqlite3.connect(tmp_path / "votes.sqlite", timeout=60)) as other:
            other.execute("begin exclusive")
            page = http.get(server.links["guest"], headers={"Accept": "text/html"})
            assert page.status_code == http.get(f"{server.owner}/votes.csv").status_code == 503
            assert "Another program" in page.text and "refresh" in page.text
        assert http.get(server.links["guest"]).status_code == 200
