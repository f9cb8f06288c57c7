"""Start the server, and stop it cleanly."""

import contextlib
import ipaddress
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout

from crowdstan._errors import InputError, advice, warn
from crowdstan._serve.app import build_app
from crowdstan._serve.dispatcher import Dispatcher, Plan
from crowdstan._serve.items import Item
from crowdstan._serve.store import Refused, Store


def serve(
    path: Path,
    items: list[Item],
    classes: list[str],
    gold: Mapping[str, str],
    plan: Plan,
    *,
    instructions: str,
    images: Path | None,
    invite: Sequence[str],
    host: str,
    port: int,
    url: str | None,
) -> None:
    with contextlib.ExitStack() as stack:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = stack.enter_context(socket.create_server((host, port), family=family))
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Can't listen on {host}, port {port}: {error}. ", advice("Try another {port}.")
            ) from error
        # Connections inherit this. Without it, the second part of a reply waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            stack.enter_context(FileLock(f"{path}.lock", timeout=0))
        except Timeout:
            raise InputError(
                f"Another server is using {path}. ", advice("Stop it, or name another {store}.")
            ) from None
        except OSError as error:
            raise InputError(
                f"Can't write beside {path}: {error}. ", advice("Name another {store}.")
            ) from error
        store = stack.enter_context(contextlib.closing(Store(path, classes)))
        store.add_items(items, gold)
        try:
            invited = list(map(store.invite, invite))
        except Refused as error:
            raise InputError(str(error)) from error
        dispatcher = Dispatcher(store, plan)
        stack.callback(dispatcher.stop)

        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            warn(
                "Other machines can reach this server, and links travel in the clear. "
                "Put it behind HTTPS."
            )
        base = (url or f"http://{f'[{host}]' if ':' in host else host}:{port}").rstrip("/")
        app = build_app(dispatcher, instructions, images)
        for labeler in invited:
            print(f"For {labeler['name']}: {base}/l/{labeler['token']}")
        print(f"Answers are kept in {path}. Ctrl-C stops the server.")
        print(f"Your own page, which is secret: {base}/o/{store.owner}", flush=True)
        # An access log would hold everybody's links.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
