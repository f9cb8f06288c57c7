"""The errors and warnings that users catch."""

import difflib
import inspect
import numbers
import string
import warnings
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple, Self

_PACKAGE = str(Path(__file__).parents[1])


class Option(NamedTuple):
    """An argument that a message refers to, perhaps with a value to try."""

    name: str
    value: object = ""

    def __str__(self) -> str:
        value = "" if self.value == "" else repr(self.value).replace("Ellipsis", "...")
        return f"{self.name}={value}"


class Message(str):
    """Text that keeps its options apart, so that the command line can spell them as flags."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def spelled(self, spell: Callable[[Option], str]) -> str:
        return "".join(
            spell(p) if isinstance(p, Option) else p.spelled(spell) if isinstance(p, Message) else p
            for p in self.parts
        )


def advice(template: str, **values: object) -> Message:
    """A sentence that names options in braces, some with a value to try."""
    parts: list[str | Option] = []
    for text, name, _, _ in string.Formatter().parse(template):
        parts += [text, Option(name, values.get(name, ""))] if name else [text]
    return Message(*parts)


class CrowdstanError(Exception):
    """Base class of crowdstan's errors."""

    def __init__(self, *parts: str | Option) -> None:
        super().__init__(Message(*parts))


class InputError(CrowdstanError, ValueError):
    """Data or an option that can't be used. The message names the cause and the fix."""


class ComparisonsError(InputError):
    """Pairwise votes, where classes were expected."""


class NotSent(Exception):
    """Raise it in a function of :meth:`Planner.run` whose remaining questions have cost nothing.

    That fits a rate limit or a refused connection. The answers that the function has yielded are
    kept. Its other questions are refunded, and asked again after a pause.
    """


class CrowdstanWarning(UserWarning):
    """Base class of crowdstan's warnings: rows left out, names merged, a long run ahead."""


class ConvergenceWarning(CrowdstanWarning):
    """A fit that shouldn't be trusted as it is. The message says what to try."""


class CheckWarning(CrowdstanWarning):
    """A fit that failed some of ``fit.checks``. The message says what each found."""


def warn(*parts: str | Option, category: type[Warning] = CrowdstanWarning) -> None:
    """Warn, pointing at the user's line rather than at ours."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level = level + 1
    warnings.warn(category(Message(*parts)), stacklevel=level)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote a few values for a message."""
    every = list(values)
    texts = map(str, every[:most])
    # Long names tend to differ at their ends.
    shown = ", ".join(
        repr(text if len(text) <= 60 else f"{text[:30]}…{text[-29:]}") for text in texts
    )
    return shown + (f" and {len(every) - most:,} more" if len(every) > most else "")


def counted(count: int, noun: str) -> str:
    """'1 vote' or '1,200 votes'."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if isinstance(value, str) and value in choices:
        return
    close = difflib.get_close_matches(str(value), list(choices), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError("Unknown ", name, f" {value!r}.{hint} Choose from {listing(choices, 20)}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_positive(name: str, value: object) -> None:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < float("inf"):
        raise InputError(f"{name} must be a positive number, not {value!r}.")


def check_share(name: str, value: object) -> None:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.9, not {value!r}.")


def check_type(value: object, expected: type, wording: str) -> None:
    if not isinstance(value, expected):
        raise InputError(f"This needs {wording}, not a {type(value).__name__}.")
