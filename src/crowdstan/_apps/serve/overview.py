"""What the owner sees."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from crowdstan._apps.serve.advice import advise, describe_known
from crowdstan._apps.serve.refused import Refused
from crowdstan._apps.serve.results import Estimates
from crowdstan._apps.serve.site import Site

T = TypeVar("T")
_REST = 3  # Times as long as a fit took, before the next,
_LONGEST_REST = 60  # but no more seconds than this, which is also the rest after a failure.
_SHOWN = ("name", "token", "paused", "answers", "skips", "seconds")
_WITHDRAWN = """
select count(*) from questions
where state = 'answered' and item in (select id from items where withdrawn)
"""
_ANY_ANSWER = "select 1 from asked where state = 'answered' and not withdrawn limit 1"


class Overview:
    """Counts are always current. Figures that need a fit are refreshed in the background."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._busy = threading.Lock()
        self._version: tuple[int, ...] = ()
        self._estimates = Estimates({"votes": None}, {}, None)
        self._failure = ""
        self._due = 0.0
        self._known = describe_known(site.people.database.snapshot().known_labels)

    def __call__(self) -> dict[str, Any]:
        dispatcher = self.site.dispatcher
        labelers = self.site.people.everybody()
        version = dispatcher.changes, len(labelers), *(row["paused"] for row in labelers)
        if version != self._version and time.monotonic() > self._due and self._busy.acquire(False):
            threading.Thread(target=self._refit, args=[version], daemon=True).start()
        figures, quality, outlook = self._estimates
        if outlook and self._version:  # Those invited since the fit have everything to add.
            newcomers = {row["name"] for row in labelers[self._version[1] :]}
            outlook = outlook._replace(useful=outlook.useful | newcomers)
        advice = advise(dispatcher.plan, labelers, dispatcher.store.total("open"), outlook)
        trouble = self._failure
        if dispatcher.failure:
            trouble = f"No questions can be chosen, because of {dispatcher.failure}."
        trouble = self.site.people.database.trouble or trouble
        withdrawn = self.site.people.database.value(_WITHDRAWN)
        return figures | {
            "answers": sum(row["answers"] for row in labelers) - withdrawn,
            "withdrawn": withdrawn,
            "spent": sum(row["spent"] for row in labelers),
            "budget": dispatcher.plan.budget,
            "stop": advice.stop,
            "reason": advice.text,
            "failure": trouble and f"{trouble} All answers are safe. The server's log has more.",
            "known": self._known,
            "url": self.site.url,
            "labelers": [
                {name: row[name] for name in _SHOWN} | quality.get(row["name"], {})
                for row in labelers
            ],
        }

    def computed(self, result: Callable[..., T], *more: Any) -> T:
        """One of the task's results, for all answers so far."""
        database = self.site.people.database
        if not database.value(_ANY_ANSWER):
            raise Refused(409, "There are no answers yet, so there are no results.")
        return self.site.worker.run(result, database.snapshot(), self.site.dispatcher.plan, *more)

    def _refit(self, version: tuple[int, ...]) -> None:
        began = time.monotonic()
        rest: float = _LONGEST_REST
        try:
            try:
                self._estimates = self.computed(self.site.dispatcher.task.estimates)
            except Refused:
                self._estimates = Estimates({"votes": 0}, {}, None)
            self._version = version
            self._failure = ""
            rest = min(rest, _REST * (time.monotonic() - began))
        except Exception as error:
            logging.getLogger("crowdstan").exception("The estimates couldn't be refreshed.")
            self._failure = f"The estimates are out of date, because of {error!r:.200}."
        finally:
            self._due = time.monotonic() + rest
            self._busy.release()
