"""The commands and their flags."""

import argparse
from collections.abc import Callable
from functools import partial

from crowdstan._version import __version__

Command = Callable[[str, str], argparse.ArgumentParser]


_WHERE = "only these rows; repeat it for more values or columns"
_BY = "each item's group: item, group; or system, where the votes name it"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crowdstan",
        description="Labels, labeler quality and next questions from crowd votes.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"crowdstan {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(module: str, name: str, purpose: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        own.set_defaults(module=module)
        return own

    _add_demo(
        command("demo", "demo", "Fit the bundled votes by NUTS and ADVI, and deliver their labels.")
    )
    _add_fitting(partial(command, "fitting"))
    _add_deciding(partial(command, "deciding"))
    _add_ranking(command("ranking", "rank", "Rank systems from pairwise votes."))
    _add_serving(
        command("serving", "serve", "Collect votes on a web page that asks the best next question.")
    )
    return parser


def _add_demo(demo: argparse.ArgumentParser) -> None:
    _add_method(demo)
    _add_output(demo, "DIR", "also write the results here")


def _add_fitting(command: Command) -> None:
    fit = command("fit", "Write labels.csv, labelers.csv, fit.nc and report.html.")
    _add_input(fit, more_models=("multi-label",))
    _add_items(fit)
    _add_precision(fit)
    _add_method(fit)
    _add_truth(fit)
    fit.add_argument(
        "--clusters", metavar="FILE", help="each item's prompt or document: item, cluster"
    )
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
    _add_input(ask, votes="*", planning=True)
    ask.add_argument("-n", "--n", type=int, default=40, help="how many (default: %(default)s)")
    ask.add_argument("--labeler", metavar="NAME", help="ask only this labeler")
    ask.add_argument("--labelers", nargs="+", metavar="NAME", help="the roster: ask only these")
    ask.add_argument("--items", metavar="FILE", help="a table of items with no votes yet")
    ask.add_argument("--candidates", metavar="FILE", help="choose among these items or questions")
    ask.add_argument("--pending", nargs="+", default=[], metavar="FILE", help="questions still out")
    ask.add_argument("--max-per-labeler", type=int, metavar="N", help="in this batch")
    _add_costs(ask, "what is left to spend")
    ask.add_argument("--score-cost", type=float, metavar="X", help="ask for scores, at X")
    ask.add_argument("--min-gain", type=float, metavar="X", help="least nats per unit of cost")
    ask.add_argument("--seed", type=int, default=0, help="settles ties")
    _add_output(ask, "FILE", "default: standard output")

    setup = command("setup", "Install CmdStan if needed, and compile ahead of time.")
    setup.add_argument("programs", nargs="*", metavar="PROGRAM", help="default: all")


def _add_deciding(command: Command) -> None:
    inspect = command("inspect", "Show what each column holds, and how the votes are read.")
    inspect.set_defaults(module="inspecting")
    _add_reading(inspect)

    agreement = command("agreement", "Krippendorff's alpha, overall and by class.")
    _add_reading(agreement)
    agreement.add_argument("--ordered", action="store_true", help="the ordinal alpha")
    _add_output(agreement, "FILE", "also write the agreement of each pair of labelers here")

    for own in (inspect, agreement):
        own.add_argument("--tags", action="store_true", help="an item can have several tags")

    def on_fit(name: str, purpose: str) -> argparse.ArgumentParser:
        own = command(name, purpose)
        own.add_argument("fit", metavar="FIT", help="a fit.nc, or the folder that holds it")
        return own

    report = on_fit("report", "Write the report of a saved fit.")
    _add_truth(report)
    _add_items(report)
    _add_output(report, "FILE", "default: report.html beside the fit")

    triage = on_fit("triage", "Split the labels into those to accept and those to review.")
    triage.add_argument("--confidence", type=float, default=0.9, help="default: %(default)s")
    triage.add_argument("--per-class", action="store_true", help="hold the precision in each class")
    _add_output(triage, "DIR", "write accepted.csv and review.csv here")

    audit = on_fit("audit", "Write a random sample of the items, as a CSV to fill in.")
    audit.add_argument("-n", "--n", type=int, default=200, help="how many (default: %(default)s)")
    audit.add_argument("--seed", type=int, help="makes the choice repeatable")
    audit.add_argument("--by", metavar="FILE", help="equally many from each group: item, group")
    audit.add_argument("--whole-clusters", action="store_true", help="about that many, by cluster")

    prevalence = on_fit("prevalence", "Write each class's share, with an interval.")
    prevalence.add_argument("--by", metavar="FILE", help=_BY)

    leaderboard = on_fit("leaderboard", "Rank groups of items by their mean rating or pass rate.")
    leaderboard.add_argument("--by", required=True, metavar="FILE", help=_BY)
    leaderboard.add_argument("--of", metavar="CLASS", help="the class whose share counts")

    gate = on_fit("gate", "Exit with 0 only where the first group is shown to be no worse.")
    gate.set_defaults(module="gate")
    gate.add_argument("--by", required=True, metavar="FILE", help=_BY)
    gate.add_argument("--first", required=True, metavar="GROUP", help="such as the new version")
    gate.add_argument("--second", required=True, metavar="GROUP", help="such as the released one")
    gate.add_argument("--of", metavar="CLASS", help="the class of which more is better")
    gate.add_argument("--margin", type=float, default=0.0, help="by which the first may fall short")
    gate.add_argument("--missing", metavar="CLASS", help="what an item without votes counts as")
    gate.add_argument("--exact", action="store_true", help="the one scorer is the truth")
    gate.add_argument("--json", action="store_true", help="print the result for a program")

    versus = on_fit("versus", "The chance that one labeler or group is as accurate as another.")
    for side in ("--first", "--second"):
        versus.add_argument(side, nargs="+", required=True, metavar="NAME", help="labelers")
    versus.add_argument(
        "--margin", type=float, default=0.0, help="by which the first may fall short"
    )

    monitor = on_fit("monitor", "Write each labeler's accuracy by period, and mark changes.")
    monitor.add_argument("--period", default="W", help="D, W, M or Q (default: W)")

    changes = on_fit("changes", "Write the labels that differ from an earlier fit's.")
    changes.add_argument("earlier", metavar="EARLIER", help="the earlier fit")

    _add_precision(report)
    triage.add_argument(
        "--precision", type=float, default=0.95, help="to accept at (default: 0.95)"
    )
    for own in (agreement, prevalence, leaderboard, gate):
        own.add_argument("--level", type=float, default=0.9, help="of the intervals (default: 0.9)")
    for own in (prevalence, gate):
        own.add_argument("--sequential", action="store_true", help="holds however often you look")
    for own in (audit, prevalence, leaderboard, monitor, changes):
        _add_output(own, "FILE", "default: standard output")


def _add_ranking(rank: argparse.ArgumentParser) -> None:
    flag = rank.add_argument
    flag("votes", nargs="+", metavar="VOTES", help="tables of labeler, left, right, winner")
    flag("--gold", action="append", default=[], metavar="FILE", help="people's votes")
    flag("--format", help="matrix, for a square table of wins (default: detected)")
    flag("--column", action="append", default=[], metavar="ROLE=NAME", help="such as left=baseline")
    flag("--where", action="append", default=[], metavar="COLUMN=VALUE", help=_WHERE)
    flag("--labeler-per-file", action="store_true", help="or per sheet, or zip member")
    flag("--question", help="which Pairwise control, of an export that holds several")
    flag("--missing", nargs="+", metavar="VALUE", help="winners that mean no vote")
    flag("--winners", nargs="+", metavar="VALUE=SIDE", help="such as 1=left 2=right; or names")
    flag("--records", metavar="PATH", help="the list of votes within JSON")
    flag("--sheet", metavar="NAME", help="of a workbook")
    flag("--encoding", help="such as cp1251")
    flag("--controls", nargs="+", metavar="COLUMN", help="the left's value less the right's")
    flag("--groups", metavar="FILE", help="each item's category: item, group; or a column's name")
    flag("--scale", choices=("log-odds", "elo"), default="log-odds", help="default: %(default)s")
    flag("--method", default="auto", help="auto (default), cavi, nuts, advi or another of Stan's")
    _add_sampling(rank)
    rank.set_defaults(seed=0)  # So that one file has one answer.
    _add_output(rank, "DIR", "where to write (default: %(default)s)", "crowdstan-ranking")


def _add_serving(serve: argparse.ArgumentParser) -> None:
    flag = serve.add_argument
    flag(
        "items", nargs="?", metavar="ITEMS", help="a table of items or of comparisons; or a folder"
    )
    flag("--demo", action="store_true", help="a small task that needs no input")
    flag("--classes", nargs="+", metavar="CLASS", help="every class")
    _add_known_labels(serve)
    flag("--images", metavar="DIR", help="the folder that holds the table's images")
    flag("--instructions", metavar="TEXT", help="shown to every labeler")
    flag("--invite", nargs="+", metavar="NAME", help="print a link for each of these labelers")
    flag("--store", metavar="FILE", help="where answers are kept (default: votes.sqlite)")
    flag("--random", action="store_true", help="ask at random, and not by the planner")
    _add_costs(serve, "the most to spend, over the store's whole life")
    flag("--per-labeler", type=int, metavar="N", help="the most answers from one person")
    flag(
        "--expiry", type=float, default=600, metavar="SECONDS", help="of a question (default: 600)"
    )
    flag("--seed", type=int, default=0, help="settles ties")
    flag("--host", default="127.0.0.1", help="default: %(default)s, which is this machine alone")
    flag("--port", type=int, default=8000, help="default: %(default)s; 0 takes any free one")
    flag("--url", help="the public address to print in links, behind a proxy")


def _add_costs(parser: argparse.ArgumentParser, budget: str) -> None:
    parser.add_argument("--yes-no-cost", type=float, metavar="X", help="ask yes/no questions, at X")
    parser.add_argument("--full-cost", type=float, metavar="X", help="ask full questions, at X")
    parser.add_argument("--budget", type=float, metavar="X", help=budget)
    purpose = "labelers' prices, which multiply the costs (default: 1)"
    parser.add_argument("--prices", nargs="+", default=[], metavar="NAME=X", help=purpose)


def _add_precision(parser: argparse.ArgumentParser) -> None:
    purpose = "to accept at (default: 0.95, or the most that the audit can back)"
    parser.add_argument("--precision", type=float, help=purpose)


def _add_items(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--items", metavar="FILE", help="items' text or images, for the report")


def _add_known_labels(parser: argparse.ArgumentParser) -> None:
    for name, purpose in (
        ("--gold", "known labels, chosen in any way: item, label; repeat it for several files"),
        ("--audit", "the same, for a random sample of the items; only this checks a result"),
    ):
        parser.add_argument(name, action="append", default=[], metavar="FILE", help=purpose)


def _add_input(
    parser: argparse.ArgumentParser,
    votes: str = "+",
    more_models: tuple[str, ...] = (),
    *,
    planning: bool = False,
) -> None:
    _add_known_labels(parser)
    models = ("crowd", "yes-no", "dawid-skene", *["latent-class"] * (not planning), *more_models)
    parser.add_argument("--model", choices=models, default="crowd", help="default: %(default)s")
    crowd = parser.add_argument_group("the crowd model")
    crowd.add_argument("--no-pooling", action="store_true", help="judge each labeler alone")
    crowd.add_argument("--no-look-alikes", action="store_true", help="no item fools everybody")
    crowd.add_argument("--gold-by-class", action="store_true", help="gold is random within classes")
    crowd.add_argument("--no-robust", action="store_true", help="the plain posterior")
    crowd.add_argument("--ordered", action="store_true", help="the classes are ratings")
    crowd.add_argument("--features", metavar="FILE", help="item, then a column per feature")
    crowd.add_argument("--classifier", metavar="FILE", help="item, then a probability per class")
    if not planning:
        latent = parser.add_argument_group("the latent class model")
        latent.add_argument("--accuracy", metavar="FORMULA", help="such as 'expert + log(seconds)'")
        latent.add_argument("--prevalence", metavar="FORMULA", help="such as site")
        latent.add_argument("--no-difficulty", action="store_true", help="items are equally hard")
    parser.add_argument("--groups", metavar="FILE", help="each item's population: item, group")
    _add_reading(parser, votes, planning=planning)


def _add_reading(
    parser: argparse.ArgumentParser, votes: str = "+", *, planning: bool = False
) -> None:
    parser.add_argument("votes", nargs=votes, metavar="VOTES", help="tables or platform exports")
    reading = parser.add_argument_group("reading votes")
    reading.add_argument("--format", help="wide, by-labeler or a platform (default: detected)")
    reading.add_argument(
        "--column", action="append", default=[], metavar="ROLE=NAME", help="such as item=photo"
    )
    reading.add_argument(
        "--where", action="append", default=[], metavar="COLUMN=VALUE", help=_WHERE
    )
    reading.add_argument("--classes", nargs="+", metavar="CLASS", help="every class")
    reading.add_argument(
        "--repeats", default="auto", help="auto, unique, all, first, last or error"
    )
    reading.add_argument("--question", help="which one, of an export that holds several")
    reading.add_argument(
        "--labeler-per-file", action="store_true", help="or per sheet, or zip member"
    )
    # When planning, --labelers is the roster.
    flags = ["--labelers"] * (not planning) + ["--labeler-columns"]
    reading.add_argument(
        *flags, dest="labeler_columns", nargs="+", metavar="NAME", help="of a wide table"
    )
    reading.add_argument("--item-columns", nargs="+", metavar="NAME", help="of a table by labeler")
    reading.add_argument("--no-header", action="store_true", help="columns are numbered from 0")
    reading.add_argument("--records", metavar="PATH", help="the list of votes within JSON")
    reading.add_argument("--sheet", metavar="NAME", help="of a workbook")
    reading.add_argument("--encoding", help="such as cp1251")
    reading.add_argument("--missing", nargs="+", metavar="VALUE", help="values that mean no vote")
    reading.add_argument(
        "--scale", nargs=2, type=float, metavar=("LOW", "HIGH"), help="the votes are scores on this"
    )


def _add_method(parser: argparse.ArgumentParser) -> None:
    methods = "auto (default), nuts, gibbs, cavi, advi, fullrank, pathfinder, laplace or bbvi"
    parser.add_argument("--method", default="auto", help=methods)
    _add_sampling(parser)


def _add_sampling(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("inference")
    group.add_argument("--seed", type=int, help="makes the result repeatable")
    group.add_argument("--chains", type=int, metavar="N", help="default: 4")
    group.add_argument("--warmup", type=int, metavar="N", help="default: 500, or 200 for Gibbs")
    group.add_argument(
        "--draws",
        type=int,
        metavar="N",
        help="per chain; default: 1000, and chains run on if need be",
    )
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
