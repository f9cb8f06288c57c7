"""How the command line says what Python says with an argument, and the command to try next."""

import contextlib
import io
import shlex
from collections.abc import Mapping, Sequence

from crowdstan._apps.cli.parser import build_parser
from crowdstan._support.errors import Message, Option

_RENAMED = {"columns": "--column", "items": "--item-columns"}
_SWITCHES = {"overwrite": ["--force"], "header": ["--no-header"]}
_WITH_TAGS = ("inspect", "agreement")
BLANK = "..."  # For the user to replace.


def flag_words(option: Option, command: str) -> list[str]:
    name, value = option
    if name == "tags" and command not in _WITH_TAGS:
        return ["--model", "multi-label"]
    if name in _SWITCHES and value != "":
        return _SWITCHES[name]
    flag = _RENAMED.get(name, f"--{name.replace('_', '-')}")
    if name == "labelers" and command == "next" and value != "":  # There, --labelers is the roster.
        flag = "--labeler-columns"
    if not isinstance(value, Mapping):
        values = value if isinstance(value, list | tuple | range) else [value] * (value != "")
        return [flag] if value is True else [flag, *map(_word, values)]
    pairs = [
        f"{key}={_word(one)}"
        for key, own in value.items()
        for one in (own if name == "where" and isinstance(own, list) else [own])
    ]
    return (
        [flag, *pairs] if name == "winners" else [word for pair in pairs for word in (flag, pair)]
    )


def as_flag(option: Option, command: str = "") -> str:
    return shlex.join(flag_words(option, command))


def advised(message: Message) -> list[Option]:
    """The options of the first piece of advice that gives them values."""
    own = [part for part in message.parts if isinstance(part, Option) and part.value != ""]
    inner = (advised(part) for part in message.parts if isinstance(part, Message))
    return own or next(filter(None, inner), [])


def next_command(message: Message, arguments: Sequence[str]) -> list[str] | None:
    """The user's own, with the advice added. A later flag outranks an earlier one."""
    flags = [flag_words(option, arguments[0]) for option in advised(message)]
    if all(shlex.join(words) in shlex.join(arguments) for words in flags):
        return None
    command = list(arguments)
    if "--format" in command and any(words[0] == "--format" for words in flags):
        del command[(place := command.index("--format")) : place + 2]
    command += [word for words in flags for word in words]
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            build_parser().parse_args(command)
    except SystemExit:  # This command has no such flag.
        return None
    return command


def _word(value: object) -> str:
    if isinstance(value, list):
        return "+".join(map(str, value))
    return "" if value is None else BLANK if value is ... else str(value)
