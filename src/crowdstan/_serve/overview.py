"""What the owner sees."""

import threading
import time
from typing import Any

from crowdstan._planning.planner import ledger_of, quietly_fitted
from crowdstan._serve.dispatcher import Dispatcher

_REST = 10  # Times as long as a fit took, before the next. Labelers come first.


class Overview:
    """Counts are always current. Figures that need a fit are refreshed in the background."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self._busy = threading.Lock()
        self._fitted: dict[str, Any] = {"votes": None, "quality": {}}
        self._due = 0.0

    def __call__(self) -> dict[str, Any]:
        plan = self.dispatcher.plan
        store = self.dispatcher.store
        labelers = store.labelers()
        kinds = store.table(
            "select labeler, question is null, count(*) from asked where state = 'answered' "
            "group by 1, 2"
        )
        answers = sum(row["answers"] for row in labelers)
        if (
            answers != self._fitted["votes"]
            and time.monotonic() > self._due
            and self._busy.acquire(False)
        ):
            threading.Thread(target=self._refit, daemon=True).start()
        fitted = dict(self._fitted)
        quality = fitted.pop("quality")
        return fitted | {
            "answers": answers,
            "spent": sum(
                n * plan.costs.get("full" if full else "yes-no", 1) * plan.prices.get(name, 1)
                for name, full, n in kinds.to_numpy()
            ),
            "budget": plan.budget,
            "labelers": [
                {name: row[name] for name in ("name", "token", "paused", "answers", "seconds")}
                | quality.get(row["name"], {})
                for row in labelers
            ],
        }

    def _refit(self) -> None:
        try:
            began = time.monotonic()
            planner = self.dispatcher.snapshot()
            count = len(ledger_of(planner)[1])
            found: dict[str, Any] = {"votes": count, "quality": {}}
            if count:
                status = planner.status()
                fit = quietly_fitted(planner)
                table = fit.labelers.query("votes > 0")[
                    ["accuracy", "accuracy_low", "accuracy_high", "flag"]
                ]
                found |= {
                    "stop": bool(status.stop),
                    "reason": status.reason,
                    "quality": table.to_dict("index"),
                }
                found |= {
                    "expected_errors": status.expected_errors,
                    "items": len(fit.labels),
                    "verdict": fit.verdict.headline,
                }
            self._fitted = found
            self._due = time.monotonic() + _REST * (time.monotonic() - began)
        finally:
            self._busy.release()
