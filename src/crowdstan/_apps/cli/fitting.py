"""The commands that fit a model."""

import contextlib
import importlib
import sys
from argparse import Namespace
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from crowdstan._apps.cli.inputs import (
    audit_from,
    gold_from,
    options_from,
    prices_from,
    targets,
    votes_from,
)
from crowdstan._apps.cli.saved import saved_fit
from crowdstan._inference.base_fit import file_writer
from crowdstan._inference.engines.cmdstan.build import executable
from crowdstan._inference.engines.cmdstan.toolchain import find_toolchain
from crowdstan._inference.stan_data import Program, composed_program, shipped, whole_program
from crowdstan._labels.decisions.delivery import delivery, labels_file
from crowdstan._labels.fitting.posing import read_task
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.models.base import FAMILIES, LabelModel, fit_task, spec_of
from crowdstan._labels.models.compare import compare_methods
from crowdstan._labels.models.crowd import CrowdModel
from crowdstan._labels.models.fit import Fit
from crowdstan._labels.models.latent_class import LatentClassModel
from crowdstan._labels.models.multilabel import MultiLabelModel
from crowdstan._labels.tables.evaluation import check_truth
from crowdstan._planning.planner import Planner
from crowdstan._planning.questions import read_questions, reply_columns
from crowdstan._reading.files.large import release_memory
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.side.tables import SideTables
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, Option, check_choice, check_share, counted
from crowdstan._support.files import (
    check_targets,
    csv_text,
    csv_writer,
    parquet_writer,
    write_file,
    write_files,
)
from crowdstan._support.locations import announce, asset_dir
from crowdstan._support.machine import in_threads, while_waiting

_RESULTS = ("labels.csv", "labelers.csv", "fit.nc", "report.html")
_FLAGS_OF_MODELS = {
    "crowd": ("no_pooling", "no_look_alikes", "gold_by_class", "no_robust", "ordered"),
    "latent-class": ("accuracy", "prevalence", "no_difficulty"),
}
_QUICK_TO_LOAD = 50_000_000  # Bytes.


def run_fit(chosen: Namespace) -> None:
    votes = votes_from(chosen)
    release_memory()
    if chosen.model == "multi-label":
        _fit_tags(votes, chosen)
    else:
        fit_and_write(_model(chosen), votes, gold_from(chosen), audit_from(chosen), chosen)


def run_compare(chosen: Namespace) -> None:
    paths = targets(chosen, ("comparison.csv", "comparison.png"))
    methods = chosen.methods and [name for names in chosen.methods for name in names.split(",")]
    table = compare_methods(
        _model(chosen),
        votes_from(chosen),
        gold_from(chosen),
        audit=audit_from(chosen),
        truth=chosen.truth,
        methods=methods,
        repeats=chosen.runs,
        cold_start=chosen.cold_start,
        **options_from(chosen),
        **_side(chosen),
    )
    print(table.round(3).to_string(na_rep="-"))
    if paths:
        from crowdstan import plots

        figure = plots.methods(table)
        writers = (csv_writer(table.reset_index()), lambda p: figure.savefig(p, format="png"))
        write_files(dict(zip(paths, writers, strict=True)), overwrite=chosen.force)


def run_next(chosen: Namespace) -> None:
    check_targets([chosen.out] if chosen.out else [], overwrite=chosen.force)
    costs = {"yes-no": chosen.yes_no_cost, "full": chosen.full_cost, "score": chosen.score_cost}
    roster = [chosen.labeler] if chosen.labeler else chosen.labelers
    planner = Planner(
        _model(chosen),
        votes_from(chosen) if chosen.votes else None,
        gold_from(chosen),
        audit=audit_from(chosen),
        items=chosen.items and read_questions(chosen.items).item.names,
        labelers=roster,
        classes=chosen.classes,
        costs={kind: cost for kind, cost in costs.items() if cost is not None} or None,
        budget=chosen.budget,
        prices=prices_from(chosen),
        min_gain=chosen.min_gain,
        seed=chosen.seed,
        **_side(chosen),
    )
    for path in chosen.pending:
        planner.add(pending=path)
    status = planner.status(roster)
    questions = planner.next(
        chosen.n,
        labelers=roster,
        candidates=chosen.candidates,
        max_per_labeler=chosen.max_per_labeler,
    )
    form = _form(questions)
    if chosen.out:
        write_file(chosen.out, csv_writer(form), overwrite=chosen.force)
    else:
        sys.stdout.write(csv_text(form))
    advice = "Consider stopping. " * status.stop
    announce(f"{counted(len(form), 'question')} to ask. {advice}{status.reason}")


def run_setup(chosen: Namespace) -> None:
    programs = _programs()
    names = sorted({program.name for program in programs})
    for name in chosen.programs:
        check_choice("program", name, names)
    toolchain = find_toolchain()
    print(f"CmdStan {'.'.join(map(str, toolchain.version))} in {toolchain.cmdstan}", flush=True)
    first, *others = (program for program in programs if program.name in (chosen.programs or names))
    if toolchain.prefix is None:  # Its first build may also build CmdStan's own parts.
        executable(first)
    built = in_threads(executable, [first, *others], most=3)  # Each takes about 2 GB.
    for name in dict.fromkeys(path.stem for path in built):
        print(f"{name} is ready")


def _programs() -> list[Program]:
    """The default CrowdModel's, and the whole ones. Others compile on first use."""
    crowd = composed_program("crowd", shipped("parts/prevalence"), shipped("parts/pooled"))
    whole = (whole_program(path.stem) for path in sorted(asset_dir("stan").glob("*.stan")))
    return [crowd, *(program.without_log_joint() for program in whole)]


def fit_and_write(
    model: LabelModel,
    votes: Votes,
    gold: GoldLike | None,
    audit: GoldLike | None,
    chosen: Namespace,
) -> Fit:
    parquet = getattr(chosen, "parquet", False)
    names = tuple(name.replace(".csv", ".parquet") if parquet else name for name in _RESULTS)
    table_writer = parquet_writer if parquet else csv_writer
    paths = targets(chosen, names)
    if (precision := getattr(chosen, "precision", None)) is not None:
        check_share("precision", precision)
    options = options_from(chosen)
    tables = SideTables.read(**_side(chosen))
    task = read_task(spec_of(model), votes, gold, tables, getattr(chosen, "clusters", None), audit)
    truth = check_truth(task.problem, chosen.truth)
    if paths:
        while_waiting.append(partial(importlib.import_module, "crowdstan._apps.report.page"))
    fit = fit_task(task, chosen.method, options.pop("seed", None), options)
    print(*votes.read_as, fit, sep="\n")
    if truth is not None:
        print(f"Against the truth, {repr(fit.evaluate(truth)).splitlines()[0]}")
    if paths:
        _say_what_changed(fit, paths[2])
        from crowdstan._apps.report.page import report_writer  # It imports Matplotlib.

        state = state_of(fit)
        plan = delivery(state, precision, truth)
        print(f"Next: {plan.decision}")
        writers = (
            lambda path: table_writer(labels_file(state, plan))(path),  # Large, so not kept.
            table_writer(fit.labelers.reset_index()),
            file_writer(fit),
            report_writer(state, truth, getattr(chosen, "items", None), plan),
        )
        write_files(dict(zip(paths, writers, strict=True)), overwrite=chosen.force)
        print(f"Wrote {', '.join(names)} to {chosen.out}")
    return fit


def _say_what_changed(fit: Fit, earlier: Path) -> None:
    if earlier.is_file() and earlier.stat().st_size < _QUICK_TO_LOAD:
        with contextlib.suppress(InputError):  # It may be of other items, or no fit at all.
            changed = len(fit.changes(saved_fit(str(earlier))))
            print(f"Against the fit that this replaces, {counted(changed, 'label')} changed.")


def _fit_tags(votes: Votes, chosen: Namespace) -> None:
    unused = (*_side(chosen), "no_look_alikes", "gold_by_class", "ordered", "items", "clusters")
    if given := [name for name in unused if getattr(chosen, name)]:
        raise InputError(Option(given[0]), " doesn't apply to --model multi-label.")
    _check_flags(chosen, ["latent-class"])
    if len(chosen.gold) > 1 or len(chosen.audit) > 1:
        raise InputError("--model multi-label takes one file of --gold or of --audit. Join them.")
    suffix, writer = (".parquet", parquet_writer) if chosen.parquet else (".csv", csv_writer)
    paths = targets(chosen, (f"labels{suffix}", f"labelers{suffix}", "fit.nc"))
    model = MultiLabelModel(pooling=not chosen.no_pooling, robust=not chosen.no_robust)
    audit = next(iter(chosen.audit), None)
    fit = model.fit(votes, *chosen.gold, audit=audit, method=chosen.method, **options_from(chosen))
    print(*votes.read_as, fit, sep="\n")
    if chosen.truth:
        print(fit.evaluate(chosen.truth).round(3))
    labels = fit.labels.assign(tags=["|".join(map(str, tags)) for tags in fit.labels["tags"]])
    labels = labels.join(fit.probabilities.rename(columns="p({})".format))
    tables = (writer(table.reset_index()) for table in (labels, fit.labelers))
    writers = (*tables, file_writer(fit))
    write_files(dict(zip(paths, writers, strict=True)), overwrite=chosen.force)
    print(f"Wrote {', '.join(path.name for path in paths)} to {chosen.out}")


def _side(chosen: Namespace) -> dict[str, Any]:
    return {name: getattr(chosen, name, None) for name in ("features", "classifier", "groups")}


def _model(chosen: Namespace) -> LabelModel:
    _check_flags(chosen, _FLAGS_OF_MODELS)
    if chosen.model == "crowd":
        return CrowdModel(
            pooling=not chosen.no_pooling,
            look_alikes=not chosen.no_look_alikes,
            gold_by_class=chosen.gold_by_class,
            robust=not chosen.no_robust,
            ordered=chosen.ordered,
        )
    if chosen.model == "latent-class":
        difficulty = not chosen.no_difficulty
        return LatentClassModel(chosen.accuracy, chosen.prevalence, difficulty=difficulty)
    return FAMILIES[chosen.model]()


def _check_flags(chosen: Namespace, models: Iterable[str]) -> None:
    for model in sorted(set(models) - {chosen.model}):
        if given := [name for name in _FLAGS_OF_MODELS[model] if getattr(chosen, name, None)]:
            raise InputError(Option(given[0]), f" needs --model {model}.")


def _form(questions: pd.DataFrame) -> pd.DataFrame:
    """The questions, with an empty column for each kind's replies."""
    form = questions.round({"gain": 4})
    replies = list(reply_columns(questions)) or ["answer"]
    return form.drop(columns=["question"] * (replies == ["label"])).assign(
        **dict.fromkeys(replies, "")
    )
