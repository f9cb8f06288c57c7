"""What the routes work with."""

from pathlib import Path
from typing import NamedTuple

from crowdstan._apps.serve.dispatcher import Dispatcher
from crowdstan._apps.serve.people import People
from crowdstan._apps.serve.worker import Worker


class Site(NamedTuple):
    dispatcher: Dispatcher
    people: People
    worker: Worker
    instructions: str
    images: Path | None
    url: str | None  # The public address, without a closing slash.
