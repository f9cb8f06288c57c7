"""The command that passes or stops a release."""

import json
from argparse import Namespace

import numpy as np

from crowdstan._apps.cli.saved import saved_fit
from crowdstan._auditing.estimates.difference import Difference
from crowdstan._auditing.estimates.estimate import Estimate
from crowdstan._auditing.estimates.estimator import Confidence
from crowdstan._auditing.estimates.values import class_values
from crowdstan._labels.fitting.state import state_of
from crowdstan._support.errors import InputError, counted

_NOT_PASSED = 3
_FOR_PROGRAMS = ("value", "low", "high", "level", "sequential", "checked", "gold", "missing")


def run_gate(chosen: Namespace) -> int:
    state = state_of(saved_fit(chosen.fit))
    span = np.ptp(class_values(state.problem, chosen.of))
    if chosen.margin and not 0 < chosen.margin < span:
        raise InputError(
            f"--margin must be at least 0 and under {span:g}, which is the most that these scores "
            f"can differ, and not {chosen.margin:g}. Five points of a share are 0.05."
        )
    names = chosen.first, chosen.second
    confidence = Confidence(chosen.level, chosen.sequential)
    difference = Difference(state, chosen.by, names, chosen.of, chosen.missing, confidence)
    found = difference.exact() if chosen.exact else difference.estimate()
    passed, reason = _decision(found, chosen)
    if chosen.json:
        asked = {name: getattr(chosen, name) for name in ("first", "second", "margin")}
        figures = {name: found[name] for name in _FOR_PROGRAMS}
        print(json.dumps({"passed": passed, "reason": reason} | asked | figures))
    else:
        print(f"{names[0]} less {names[1]}: {found}")
        print(f"{'Passed' if passed else 'Not passed'}: {reason}")
    return 0 if passed else _NOT_PASSED


def _decision(found: Estimate, chosen: Namespace) -> tuple[bool, str]:
    worse = f"worse than {chosen.second} by more than {chosen.margin:g}"
    if found.missing and chosen.missing is None:
        items = counted(found.missing, "item")
        return False, f"there are no votes on {items}. Say what those count as with --missing."
    if not found.checked:
        return (
            False,
            "no audit checks the difference. If the one scorer is the truth, pass --exact.",
        )
    if found.low >= -chosen.margin:
        return True, f"{chosen.first} is shown not to be {worse}."
    if found.high < -chosen.margin:
        return False, f"{chosen.first} is shown to be {worse}."
    more = "More prompts" if chosen.exact else "A larger audit"
    again = "" if chosen.sequential else " To look again as it grows, pass --sequential every time."
    return False, f"{chosen.first} may be {worse}. {more} would settle it.{again}"
