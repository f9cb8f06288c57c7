"""The command line. Only a command that runs imports the rest of the package."""

import gc
import importlib
import io
import os
import shlex
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from functools import partial

from crowdstan._apps.cli.flags import BLANK, as_flag, next_command
from crowdstan._apps.cli.parser import build_parser
from crowdstan._support.errors import ComparisonsError, CrowdstanError, InputError, Message


def program() -> None:
    """As a process of its own. The libraries make many objects, and little garbage."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0, 2 for a user's mistake, 1 for another failure, 130 for Ctrl-C.

    A gate that isn't passed gives 3.
    """
    arguments = sys.argv[1:] if arguments is None else arguments
    chosen = build_parser().parse_args(arguments)
    say = partial(_say, chosen.command)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Names may hold letters that the locale lacks.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    # A scheduler's kill then ends the chains too, as Ctrl-C does.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 0
    try:
        commands = importlib.import_module(f"crowdstan._apps.cli.{chosen.module}")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say("warning", message)
            status = getattr(commands, f"run_{chosen.command}")(chosen)
        sys.stdout.flush()
    except CrowdstanError as error:
        say("error", error)
        if command := isinstance(error, InputError) and _to_try(error, arguments, chosen):
            own = ", with a name in place of the dots" * any(
                word.endswith(BLANK) for word in command
            )
            print(f"Try next{own}:\n  {shlex.join(['crowdstan', *command])}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        say("stopped", "interrupted")
        return 130
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = status or int(chosen.command == "gate")
    finally:
        signal.signal(signal.SIGTERM, usual)
    return status or 0


def _to_try(error: InputError, arguments: Sequence[str], chosen: Namespace) -> list[str] | None:
    votes = getattr(chosen, "votes", [])
    if isinstance(error, ComparisonsError):
        return ["rank", *votes]
    return next_command(error.args[0], arguments) or getattr(chosen, "to_inspect", None)


def _say(command: str, level: str, message: object) -> None:
    text = message.args[0] if isinstance(message, Exception) and message.args else message
    spelled = (
        text.spelled(partial(as_flag, command=command)) if isinstance(text, Message) else message
    )
    print(f"crowdstan: {level}: {spelled}", file=sys.stderr)
