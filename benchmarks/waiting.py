"""How long a user waits for each feature, in a fresh process, beside the work that it needs.

The work is the time of the same Python code when it is run again in that process, by which time
every library is loaded. What a job takes beyond that is the price of starting. Stan's programs
and Numba's loops are compiled beforehand. Arguments choose sizes and jobs.
"""

import contextlib
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import show, timed
from serving import Server

import crowdstan as cs

ITEMS = {"small": 400, "large": 60_000}  # Five votes each. A sampler gets at most SAMPLED.
SAMPLED = 2000


class Job(NamedTuple):
    python: str
    command: str = ""


_FIT = "cs.CrowdModel().fit('votes.csv', audit='audit.csv', method='cavi')"
_SAVED = "cs.load('saved/fit.nc')"
_WRITTEN = "f.labels.to_csv('l.csv'); f.save('f.nc', overwrite=True); f.report('r.html', **force)"
JOBS = {
    "start": Job("pass", "--version"),
    "read": Job("cs.read_votes('votes.csv')", "inspect votes.csv"),
    "agreement": Job("cs.agreement('votes.csv')", "agreement votes.csv"),
    "majority": Job("cs.majority_vote('votes.csv')"),
    "verdict": Job(f"{_FIT}.verdict"),
    "fit": Job(f"f = {_FIT}; {_WRITTEN}", "fit votes.csv --audit audit.csv --method cavi --out o"),
    **{
        method: Job(
            f"f = cs.CrowdModel().fit('sampled.csv', method='{method}', seed=1); {_WRITTEN}",
            f"fit sampled.csv --method {method} --seed 1 --out o",
        )
        for method in ("gibbs", "nuts", "advi")
    },
    "compare": Job(
        "cs.compare_methods(cs.DawidSkeneModel(), 'sampled.csv', methods=['cavi'], seed=1)",
        "compare sampled.csv --model dawid-skene --methods cavi --seed 1",
    ),
    "ordered": Job("cs.CrowdModel(ordered=True).fit('votes.csv', method='cavi').labels"),
    "features": Job("cs.CrowdModel().fit('votes.csv', features='features.csv', method='cavi')"),
    "tags": Job("cs.MultiLabelModel().fit('tags.csv', method='cavi').labels"),
    "latent-class": Job("cs.LatentClassModel().fit('tests.csv', seed=1).labelers"),
    "bbmc": Job("cs.PreferenceModel().fit('tastes.csv', 'traits.csv', seed=1).shared_preferences"),
    "predict": Job(f"{_SAVED}.predict('votes.csv')"),
    "arviz": Job(f"{_SAVED}.to_arviz()"),
    "report": Job(f"{_SAVED}.report('r.html', **force)", "report saved"),
    "triage": Job(f"{_SAVED}.triage(0.9)", "triage saved --precision 0.9 --out lists"),
    "audit": Job(f"{_SAVED}.audit(100)", "audit saved -n 100 --out sheet.csv"),
    "prevalence": Job(f"{_SAVED}.prevalence()", "prevalence saved"),
    "leaderboard": Job(
        f"{_SAVED}.leaderboard('groups.csv', of=1)", "leaderboard saved --by groups.csv --of 1"
    ),
    "gate": Job(
        f"{_SAVED}.difference('groups.csv', 'new', 'old', of=1)",
        "gate saved --by groups.csv --first new --second old --of 1 --margin 0.5",
    ),
    "versus": Job(f"{_SAVED}.compare_labelers(0, 1)", "versus saved --first 0 --second 1"),
    "monitor": Job(f"{_SAVED}.monitor('W')", "monitor saved --period W"),
    "changes": Job(f"{_SAVED}.changes({_SAVED})", "changes saved saved"),
    "next": Job("cs.Planner(cs.CrowdModel(), 'open.csv').next(40)", "next open.csv -n 40"),
    "run": Job(
        "cs.Planner(cs.CrowdModel(), 'open.csv', budget=1000)"
        ".run({j: lambda asked: asked['item'].astype(int) % 3 for j in 'abcdefgh'})"
    ),
    "replay": Job("cs.replay(cs.CrowdModel(), 'open.csv', truth='truth.csv', budget=400)"),
    "costs": Job("cs.compare_costs('yes-no.csv', 'sampled.csv', truth='sampled-truth.csv')"),
    "estimate": Job(f"{_SAVED}.estimate(lambda t: t.weight @ (t.label == '1') / t.weight.sum())"),
    "serve": Job("", "serve items.csv --classes 0 1 2 --invite labeler-1"),
    "rank": Job(
        "cs.RankingModel().fit('pairs.csv', method='cavi').report('r.html', **force)",
        "rank pairs.csv --method cavi --out ranked",
    ),
}
_WITHOUT_FILES = ("--version", "inspect", "agreement", "versus", "gate")
_START = "import sys, time, crowdstan as cs; force = {'overwrite': True}"
_TWICE = f"""
{_START}
exec(sys.argv[1])
began = time.time()
exec(sys.argv[1])
print(began, time.time() - began)
"""


def write_inputs(n):
    rng = np.random.default_rng(n)
    crowd = cs.simulate.crowd(n, max(n // 200, 12), 3, seed=n)
    votes, few = crowd.votes, min(n, SAMPLED)
    days = pd.to_timedelta(rng.integers(0, 28, len(votes)), "D")
    votes.assign(time=pd.Timestamp("2026-03-02") + days).to_csv("votes.csv", index=False)
    votes.to_csv("open.csv", index=False)
    crowd.truth.sample(100, random_state=n).rename("label").rename_axis("item").to_csv("audit.csv")
    crowd.truth.rename("label").rename_axis("item").to_csv("truth.csv")
    pilot = cs.simulate.crowd(few, 12, 3, kind="both", seed=n)
    pilot.truth.rename("label").rename_axis("item").to_csv("sampled-truth.csv")
    is_full = pilot.votes["label"].notna()
    for name, rows in {"sampled.csv": is_full, "yes-no.csv": ~is_full}.items():
        pilot.votes[rows].dropna(axis=1).convert_dtypes().to_csv(name, index=False)
    cs.simulate.crowd(few, 5, 2, seed=n).votes.to_csv("tests.csv", index=False)
    tags = [votes.assign(tag=f"t{k}", answer=votes["label"] == k) for k in range(3)]
    pd.concat(tags).drop(columns="label").to_csv("tags.csv", index=False)
    by_item = pd.DataFrame(index=crowd.truth.index.rename("item"))
    by_item.assign(size=crowd.truth + rng.normal(size=n)).to_csv("features.csv")
    by_item.assign(text="An item").to_csv("items.csv")
    by_item.assign(group=rng.choice(["old", "new"], n)).to_csv("groups.csv")
    study = cs.simulate.preferences(few, 8, features=2, share_labelled=0.4, seed=n)
    study.votes.to_csv("tastes.csv", index=False)
    study.features.rename_axis("item").to_csv("traits.csv")
    left = rng.integers(0, 20, 5 * n)
    right = (left + rng.integers(1, 20, 5 * n)) % 20
    winner = np.where(rng.logistic(size=5 * n) < (left - right) / 10, "left", "right")
    pairs = {"labeler": rng.integers(0, 5, 5 * n), "left": left, "right": right, "winner": winner}
    pd.DataFrame(pairs).to_csv("pairs.csv", index=False)
    by_command("fit votes.csv --audit audit.csv --method cavi --out saved")


def launch(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments[-1]} failed:\n{done.stderr}")
    return done.stdout


def by_command(command):
    words = shlex.split(command)
    if words[0] == "serve":  # It never ends, so the wait is for its links.
        server, seconds = timed(lambda: Server(".", *words[1:]))
        with server:
            return seconds
    words += [] if words[0] in _WITHOUT_FILES else ["--force"]
    return timed(lambda: launch("-m", "crowdstan", *words))[1]


def measure(job):
    command = by_command(job.command) if job.command else np.nan
    if not job.python:
        return {"command": command}
    began = time.time()
    ended, work = map(float, launch("-c", _TWICE, job.python).split()[-2:])
    return {"work": work, "Python": ended - began, "command": command}


def main(chosen):
    launch("-m", "crowdstan", "setup")
    jobs = {name: job for name, job in JOBS.items() if name in chosen} or JOBS
    for size in [size for size in ITEMS if size in chosen] or ITEMS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_inputs(ITEMS[size])
            if size == "small":  # Numba compiles on first use, which no later run waits for.
                for job in jobs.values():
                    launch("-c", f"{_START}; {job.python}")
            table = pd.DataFrame({name: measure(job) for name, job in jobs.items()}).T
        table["gap"] = table[["Python", "command"]].max(axis=1) - table["work"]
        show(f"Seconds on the {size} input", table.sort_values("gap", ascending=False), 2)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    main(sys.argv[1:])
