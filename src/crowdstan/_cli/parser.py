"""The commands and their flags."""

import argparse

from crowdstan._errors import Option
from crowdstan._version import __version__


def as_flag(option: Option) -> str:
    """How the command line says what Python says with this argument."""
    name, value = option
    if name == "overwrite":
        return "--force"
    flag = "--column" if name == "columns" else f"--{name.replace('_', '-')}"
    if isinstance(value, dict):
        return " ".join(f"{flag} {role}={_quoted(column)}" for role, column in value.items())
    words = map(_quoted, value) if isinstance(value, list) else [str(value)]
    return " ".join([flag, *words]).rstrip()


def _quoted(value: object) -> str:
    return "" if value is None else "..." if value is ... else repr(value)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crowdstan",
        description="Labels, labeler quality and next questions from crowd votes.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"crowdstan {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    demo = command("demo", "Fit a simulated sample that comes with the package.")
    _add_method(demo)
    _add_output(demo, "DIR", "also write the results here")

    fit = command("fit", "Write labels.csv, labelers.csv, fit.nc and report.html.")
    _add_input(fit)
    _add_method(fit)
    _add_truth(fit)
    fit.add_argument("--parquet", action="store_true", help="write the tables as Parquet")
    _add_output(fit, "DIR", "where to write (default: %(default)s)", "crowdstan-results")

    compare = command("compare", "Compare inference methods with NUTS.")
    _add_input(compare)
    compare.add_argument(
        "--methods", nargs="+", metavar="METHOD", help="or all; default: nuts advi cavi bbvi"
    )
    compare.add_argument("--runs", type=int, default=1, metavar="N", help="of each method")
    compare.add_argument("--cold-start", action="store_true", help="from Stan's own starts")
    _add_sampling(compare)
    _add_truth(compare)
    _add_output(compare, "DIR", "also write comparison.csv and comparison.png here")

    ask = command("next", "Write the next questions, as a CSV to fill in and read back.")
    _add_input(ask, votes="*")
    ask.add_argument("-n", "--n", type=int, default=40, help="how many (default: %(default)s)")
    ask.add_argument("--labeler", metavar="NAME", help="ask only this labeler")
    ask.add_argument("--labelers", nargs="+", metavar="NAME", help="labelers with no votes yet")
    ask.add_argument("--items", metavar="FILE", help="a table of items with no votes yet")
    ask.add_argument("--candidates", metavar="FILE", help="choose among these items or questions")
    ask.add_argument("--pending", nargs="+", default=[], metavar="FILE", help="questions still out")
    ask.add_argument("--max-per-labeler", type=int, metavar="N", help="in this batch")
    ask.add_argument("--yes-no-cost", type=float, metavar="X", help="ask yes/no questions, at X")
    ask.add_argument("--full-cost", type=float, metavar="X", help="ask full questions, at X")
    ask.add_argument("--budget", type=float, metavar="X", help="what is left to spend")
    ask.add_argument("--min-gain", type=float, metavar="X", help="least nats per unit of cost")
    ask.add_argument("--seed", type=int, default=0, help="settles ties")
    _add_output(ask, "FILE", "default: standard output")

    report = command("report", "Write the report of a saved fit.")
    report.add_argument("fit", metavar="FIT", help="a fit.nc, or the folder that holds it")
    _add_truth(report)
    _add_output(report, "FILE", "default: report.html beside the fit")

    setup = command("setup", "Install CmdStan if needed, and compile ahead of time.")
    setup.add_argument("programs", nargs="*", metavar="PROGRAM", help="default: all")
    return parser


def _add_input(parser: argparse.ArgumentParser, votes: str = "+") -> None:
    parser.add_argument("votes", nargs=votes, metavar="VOTES", help="tables or platform exports")
    parser.add_argument("--gold", metavar="FILE", help="known labels: item, label")
    models = ("crowd", "yes-no", "dawid-skene")
    parser.add_argument("--model", choices=models, default="crowd", help="default: %(default)s")
    crowd = parser.add_argument_group("the crowd model")
    crowd.add_argument("--no-pooling", action="store_true", help="judge each labeler alone")
    crowd.add_argument("--no-look-alikes", action="store_true", help="no item fools everybody")
    crowd.add_argument("--gold-by-class", action="store_true", help="gold was picked by class")
    crowd.add_argument("--no-robust", action="store_true", help="the plain posterior")
    reading = parser.add_argument_group("reading votes")
    reading.add_argument("--format", help="wide, or a platform (default: detected)")
    reading.add_argument(
        "--column", action="append", default=[], metavar="ROLE=NAME", help="such as item=photo"
    )
    reading.add_argument("--classes", nargs="+", metavar="CLASS", help="every class")
    reading.add_argument(
        "--repeats", default="auto", help="auto, unique, all, first, last or error"
    )
    reading.add_argument("--question", help="which one, of an export that holds several")


def _add_method(parser: argparse.ArgumentParser) -> None:
    methods = "auto (default), nuts, gibbs, cavi, advi, fullrank, pathfinder, laplace or bbvi"
    parser.add_argument("--method", default="auto", help=methods)
    _add_sampling(parser)


def _add_sampling(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("inference")
    group.add_argument("--seed", type=int, help="makes the result repeatable")
    group.add_argument("--chains", type=int, metavar="N", help="default: 4")
    group.add_argument("--warmup", type=int, metavar="N", help="default: 500")
    group.add_argument("--draws", type=int, metavar="N", help="per chain; default: 1000")
    group.add_argument("--iterations", type=int, metavar="N", help="the most, for an approximation")
    group.add_argument("--adapt-delta", type=float, metavar="X", help="NUTS; default: 0.8")
    group.add_argument("--max-treedepth", type=int, metavar="N", help="NUTS; default: 10")
    group.add_argument("--output-dir", metavar="DIR", help="keep Stan's files here")


def _add_truth(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--truth", metavar="FILE", help="labels to score against: item, label")


def _add_output(
    parser: argparse.ArgumentParser, kind: str, purpose: str, default: str | None = None
) -> None:
    parser.add_argument("--out", metavar=kind, default=default, help=purpose)
    parser.add_argument("--force", action="store_true", help="replace existing results")
