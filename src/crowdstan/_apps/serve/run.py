"""Start the server, and stop it cleanly."""

import contextlib
import ipaddress
import socket
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from filelock import FileLock, Timeout

from crowdstan._apps.serve.app import build_app
from crowdstan._apps.serve.database import Database
from crowdstan._apps.serve.dispatcher import Dispatcher
from crowdstan._apps.serve.people import People, checked_name
from crowdstan._apps.serve.plan import Plan
from crowdstan._apps.serve.reconcile import Job, reconcile, with_kept_limits
from crowdstan._apps.serve.refused import Refused
from crowdstan._apps.serve.site import Site
from crowdstan._apps.serve.store import Store
from crowdstan._apps.serve.tasks import Task
from crowdstan._apps.serve.worker import Worker
from crowdstan._support.errors import InputError, advice, listing, warn


def serve(
    path: Path,
    task: Task,
    job: Job,
    plan: Plan,
    *,
    instructions: str,
    images: Path | None,
    invite: Sequence[str],
    host: str,
    port: int,
    url: str | None,
) -> None:
    try:
        names = list(map(checked_name, invite))
    except Refused as error:
        raise InputError(str(error)) from error
    if url and (urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).netloc):
        raise InputError(advice("{url} must be an address such as https://labels.example.org."))
    url = url and url.rstrip("/")
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listener(host, port))
        _lock(path, stack)
        database = stack.enter_context(contextlib.closing(Database(path)))
        changes = reconcile(database, job, plan)
        plan, notes = with_kept_limits(database, plan)
        for line in changes + notes:
            print(line)
        people = People(database)
        invited = [people.invite(name)[0] for name in names]
        if strangers := plan.prices.keys() - {row["name"] for row in people.everybody()}:
            warn(f"There is a price for {listing(strangers)}, but nobody so named is invited yet.")
        dispatcher = Dispatcher(Store(database, plan), task)
        stack.callback(dispatcher.stop)
        stack.callback((worker := Worker()).stop)
        app = build_app(Site(dispatcher, people, worker, instructions, images, url))

        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            warn(
                "Other machines can reach this server, and links travel in the clear. "
                "Put it behind HTTPS."
            )
        base = url or f"http://{f'[{host}]' if ':' in host else host}:{port}"
        for labeler in invited:
            print(f"For {labeler['name']}: {base}/l/{labeler['token']}")
        print(f"Answers are kept in {path}. Ctrl-C stops the server.")
        print(f"Your own page, which is secret: {base}/o/{people.owner}", flush=True)
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,  # It would hold everybody's links.
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Can't listen on {host}, port {port}: {error}. ", advice("Try another {port}.")
        ) from error
    # Connections inherit this. Without it, the second part of a reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _lock(path: Path, stack: contextlib.ExitStack) -> None:
    try:
        stack.enter_context(FileLock(f"{path.resolve()}.lock", timeout=0))
    except Timeout:
        raise InputError(
            f"Another server is using {path}. ", advice("Stop it, or name another {store}.")
        ) from None
    except OSError as error:
        raise InputError(
            f"Can't write beside {path}: {error}. ", advice("Name another {store}.")
        ) from error
