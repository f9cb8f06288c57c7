"""Simulated labelers who answer over HTTP, on loopback: accuracy, waits, and a kill in mid-run."""

import contextlib
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
from common import quietly, show

import crowdstan as cs

CLASSES = ["ash", "elm", "fir", "oak"]


class Server:
    """``crowdstan serve`` in a process of its own."""

    def __init__(self, folder, *arguments, program=("-m", "crowdstan")):
        command = [sys.executable, *program, "serve", "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        self.links = {}
        self.said = ""
        for line in self.process.stdout:
            self.said += line
            if found := re.match(r"For (.*): (http.*)", line):
                self.links[found[1]] = found[2]
            if found := re.search(r"secret: (http.*)", line):
                self.owner = found[1]
                return
        raise RuntimeError("The server didn't start.")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()


def client():
    return httpx.Client(
        trust_env=False, timeout=60, verify=False
    )  # Plain HTTP has no use for certificates.


def write_task(folder, items, gold):
    """An item's text is its number, by which a simulated labeler knows its class."""
    truth = pd.Series(np.random.default_rng(0).choice(CLASSES, items), name="label").rename_axis(
        "item"
    )
    pd.DataFrame({"item": truth.index, "text": truth.index}).to_csv(
        folder / "items.csv", index=False
    )
    truth[:gold].to_csv(folder / "gold.csv")
    return truth, ["items.csv", "--gold", "gold.csv", "--classes", *CLASSES]


def work(link, truth, accuracy, rng, thinking=0.0):
    """Answer until done or cut off. Returns what was acknowledged, with the wait for the next."""
    acknowledged = []
    with client() as http, contextlib.suppress(httpx.TransportError):
        state = http.get(f"{link}/questions").json()
        while not state["done"]:
            if state["questions"]:
                time.sleep(thinking * rng.uniform(0.5, 1.5))
                question = state["questions"][0]
                yes = (truth[int(question["text"])] == question["asked"]) == (
                    rng.random() < accuracy
                )
                given, began = (
                    {"question": question["id"], "answer": "yes" if yes else "no"},
                    time.perf_counter(),
                )
                state = http.post(f"{link}/answer", json=given).raise_for_status().json()
                acknowledged.append(
                    {"item": question["text"], "question": question["asked"], "answer": yes}
                )
            if not state["questions"] and not state["done"]:
                state = http.get(f"{link}/questions").json()
            if acknowledged:
                acknowledged[-1]["wait"] = time.perf_counter() - began
    return acknowledged


def crowd_at_work(server, truth, seed=0, thinking=0.0):
    accuracies = np.linspace(0.75, 0.97, len(server.links))
    rngs = np.random.default_rng(seed).spawn(len(accuracies))
    with ThreadPoolExecutor(len(accuracies)) as pool:
        jobs = zip(server.links.items(), accuracies, rngs, strict=True)
        done = {
            name: pool.submit(work, link, truth, a, rng, thinking) for (name, link), a, rng in jobs
        }
    return pd.DataFrame(
        [row | {"labeler": name} for name, rows in done.items() for row in rows.result()]
    )


def accuracy_with(budget, *flags, seed=0, items=300):
    with tempfile.TemporaryDirectory() as name:
        truth, task = write_task(folder := Path(name), items, 20)
        with Server(
            folder, *task, *flags, "--budget", budget, "--seed", seed, "--invite", *"abcdefgh"
        ) as server:
            crowd_at_work(server, truth, seed)
        fit = quietly(cs.CrowdModel().fit, folder / "votes.sqlite", method="cavi")
        assert len(fit.votes) == budget
        return (fit.labels["label"].reindex(truth.index.astype(str)).to_numpy() == truth)[
            20:
        ].mean()


def load(seconds=40):
    with tempfile.TemporaryDirectory() as name:
        truth, task = write_task(folder := Path(name), 100_000, 200)
        with Server(folder, *task, "--invite", *range(50)) as server, ThreadPoolExecutor(1) as pool:
            running, end = (
                pool.submit(crowd_at_work, server, truth, thinking=1.0),
                time.monotonic() + seconds,
            )
            with client() as http:
                while time.monotonic() < end:  # The owner's page is open meanwhile.
                    http.get(f"{server.owner}/status")
                    time.sleep(2)
            server.process.kill()
        answers = running.result()
        with Server(folder, *task):
            kept = cs.read_votes(folder / "votes.sqlite", repeats="all").to_frame()
    keys = ["item", "labeler", "question", "answer"]
    waits = (1000 * answers["wait"].quantile([0.5, 0.95, 0.99])).rename("ms at {:.0%}".format)
    found = {
        "answers": len(answers),
        "missing": len(answers) - len(answers[keys].merge(kept[keys].drop_duplicates())),
    }
    return found | {"doubled": kept.duplicated(keys[:3]).sum(), **waits}


if __name__ == "__main__":
    show(
        "50 labelers, a second's thought each, 100,000 items; then kill -9",
        pd.DataFrame([load()]),
        1,
    )
    rows = {
        seed: {
            "planner, 1,200": accuracy_with(1200, seed=seed),
            "random, 2,400": accuracy_with(2400, "--random", seed=seed),
        }
        for seed in range(3)
    }
    show("Accuracy on 300 items by the number of questions, for three seeds", pd.DataFrame(rows))
