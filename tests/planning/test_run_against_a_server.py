"""A script with a shared async client, whose server counts what it has been paid for."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import crowdstan as cs

BUDGET = 150
SCRIPT = f"""
import sys, httpx, crowdstan as cs
client = httpx.AsyncClient(base_url=sys.argv[1], trust_env=False, timeout=None)

async def judge(asked):
    for item, name in zip(asked["item"], asked["labeler"]):
        answer = (await client.get(f"/{{name}}/{{item}}")).json()
        yield answer
        with open("acknowledged", "a") as log:
            print(name, item, answer, file=log)

how = dict(items=range(100), classes=["fail", "pass"], costs={{"full": 1}}, budget={BUDGET})
cs.Planner(cs.CrowdModel(), **how).run(dict(a=judge, b=judge), "run.nc", batch=20, timeout=4)
"""


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_timeouts_junk_skips_and_a_kill_neither_overspend_nor_lose_an_answer(tmp_path):
    served = []
    running = []
    over = threading.Event()

    class Judge(QuietHandler):
        def do_GET(self):
            _, name, item = self.path.split("/")
            served.append((name, int(item)))
            if len(served) == 45:
                os.kill(running[0].pid, signal.SIGKILL)
            if len(served) in (45, 70):
                over.wait()
                return
            answer = {0: "junk", 1: "skip"}.get(int(item) % 12, ["fail", "pass"][int(item) % 2])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with serving(Judge) as address:
        command = [sys.executable, "-c", SCRIPT, address]
        for _ in range(2):
            running.append(
                subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
            )
            said = running[-1].communicate()[1]
        over.set()

    assert [script.returncode for script in running] == [-signal.SIGKILL, 0] and "Going on" in said
    planner = cs.load(tmp_path / "run.nc")
    assert 100 < len(served) <= planner.status().spent <= BUDGET
    lines = [line.split() for line in (tmp_path / "acknowledged").read_text().splitlines()]
    kept = Counter((int(item), name, answer) for name, item, answer in lines if answer != "junk")
    votes = set(planner.current.votes.to_frame().itertuples(index=False, name=None))
    assert max(kept.values()) == 1 and {row for row in kept if row[2] != "skip"} <= votes


NOTEBOOK = f"""
import asyncio, sys, httpx, crowdstan as cs
client = httpx.AsyncClient(base_url=sys.argv[1], trust_env=False, timeout=None)
calls = []

async def judge(asked):
    for item, name in zip(asked["item"], asked["labeler"]):
        reply = await client.get(f"/{{name}}/{{item}}")
        if reply.status_code == 429:
            raise cs.NotSent
        yield reply.json()
    calls.append(1)
    if len(calls) == 3:
        sys.exit(1)

async def cells():
    await asyncio.gather(client.get("/trial/0"), client.get("/trial/1"))
    how = dict(items=range(100), classes=["fail", "ignore"], costs={{"full": 1}}, budget={BUDGET})
    for _ in range(2):
        try:
            cs.Planner(cs.CrowdModel(), **how).run(dict(a=judge, b=judge), "run.nc", batch=20)
        except SystemExit:
            print("exited")
    await client.get("/trial/2")

asyncio.run(cells())
"""


def test_a_used_client_rate_limits_and_an_exit_leave_the_bill_equal_to_the_spending(tmp_path):
    requests = itertools.count(1)
    billed = []
    ports = set()

    class Judge(QuietHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            _, name, item = self.path.split("/")
            ports.add(self.client_address[1])
            limited = name != "trial" and next(requests) % 23 in (0, 1)
            answer = ["fail", "ignore"][int(item) % 2]
            if not limited and name != "trial":
                billed.append((int(item), name, answer))
            self.send_response(429 if limited else 200)
            self.send_header("Content-Length", str(len(answer) + 2))
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with serving(Judge) as address:
        command = [sys.executable, "-c", NOTEBOOK, address]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, "exited\n"), done.stderr
    planner = cs.load(tmp_path / "run.nc")
    votes = planner.current.votes.to_frame().itertuples(index=False, name=None)
    assert sorted(votes) == sorted(billed) and planner.status().spent == len(billed) == BUDGET
    assert len(ports) < len(billed) / 2
