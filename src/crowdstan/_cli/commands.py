"""What each command does."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from crowdstan._core.stan_data import Program, composed_program, shipped, whole_program
from crowdstan._engines.cmdstan.build import executable
from crowdstan._engines.cmdstan.toolchain import find_toolchain
from crowdstan._errors import InputError, Option, check_choice, counted
from crowdstan._files import (
    check_targets,
    csv_text,
    csv_writer,
    parquet_writer,
    write_file,
    write_files,
)
from crowdstan._load import load
from crowdstan._locations import announce, as_path, asset_dir
from crowdstan._machine import in_threads
from crowdstan._models.base import FAMILIES, LabelModel, fit_task, read_task, spec_of
from crowdstan._models.compare import compare_methods
from crowdstan._models.crowd import CrowdModel
from crowdstan._models.fit import Fit
from crowdstan._planning.planner import Planner
from crowdstan._planning.questions import read_questions
from crowdstan._results.base import file_writer
from crowdstan._results.evaluation import check_truth
from crowdstan._votes.merge import merge_all
from crowdstan._votes.read import read_batch, read_votes
from crowdstan._votes.votes import Votes

_RESULTS = ("labels.csv", "labelers.csv", "fit.nc", "report.html")


def run_demo(chosen: Namespace) -> None:
    sample = asset_dir("data")
    print("Fitting simulated yes/no votes about animals.", flush=True)
    chosen.gold, chosen.truth = sample / "gold.csv", sample / "truth.csv"
    chosen.seed = 1 if chosen.seed is None else chosen.seed
    fit = _fit_and_write(CrowdModel(), read_votes(sample / "votes.csv"), chosen)
    print(f"\nThe least certain labels:\n{fit.labels.nsmallest(5, 'confidence').round(2)}")
    print(f"\nThe labelers:\n{fit.labelers.round(2).to_string()}")


def run_fit(chosen: Namespace) -> None:
    _fit_and_write(_model(chosen), _votes(chosen), chosen)


def run_compare(chosen: Namespace) -> None:
    paths = _targets(chosen, ("comparison.csv", "comparison.png"))
    methods = chosen.methods and [name for names in chosen.methods for name in names.split(",")]
    table = compare_methods(
        _model(chosen),
        _votes(chosen),
        chosen.gold,
        truth=chosen.truth,
        methods=methods,
        repeats=chosen.runs,
        cold_start=chosen.cold_start,
        **_options(chosen),
    )
    print(table.round(3).to_string(na_rep="-"))
    if paths:
        from crowdstan import plots

        figure = plots.methods(table)
        writers = (csv_writer(table.reset_index()), lambda p: figure.savefig(p, format="png"))
        write_files(dict(zip(paths, writers, strict=True)), overwrite=chosen.force)


def run_next(chosen: Namespace) -> None:
    check_targets([chosen.out] if chosen.out else [], overwrite=chosen.force)
    costs = {"yes-no": chosen.yes_no_cost, "full": chosen.full_cost}
    planner = Planner(
        _model(chosen),
        _votes(chosen) if chosen.votes else None,
        chosen.gold,
        items=chosen.items and read_questions(chosen.items).item.names,
        labelers=[*(chosen.labelers or []), *([chosen.labeler] if chosen.labeler else [])],
        classes=chosen.classes,
        costs={kind: cost for kind, cost in costs.items() if cost is not None} or None,
        budget=chosen.budget,
        min_gain=chosen.min_gain,
        seed=chosen.seed,
    )
    for path in chosen.pending:
        planner.add(pending=path)
    status = planner.status()
    questions = planner.next(
        chosen.n,
        labeler=chosen.labeler,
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


def run_report(chosen: Namespace) -> None:
    given = as_path(chosen.fit)
    path = given / "fit.nc" if given.is_dir() else given
    fit, target = load(path), chosen.out or path.with_name("report.html")
    if not isinstance(fit, Fit):
        raise InputError(
            f"{path} holds a {type(fit).__name__}. A report needs a label model's fit."
        )
    fit.report(target, truth=chosen.truth, overwrite=chosen.force)
    print(f"Wrote {target}")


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
    """CrowdModel's, with and without gold, and the whole ones. Others compile on first use."""
    items = map(shipped, ("parts/look_alikes", "parts/prevalence"))
    crowd = [composed_program("crowd", file, shipped("parts/pooled")) for file in items]
    return crowd + [whole_program(path.stem) for path in sorted(asset_dir("stan").glob("*.stan"))]


def _fit_and_write(model: LabelModel, votes: Votes, chosen: Namespace) -> Fit:
    parquet = getattr(chosen, "parquet", False)
    names = tuple(name.replace(".csv", ".parquet") if parquet else name for name in _RESULTS)
    table_writer = parquet_writer if parquet else csv_writer
    paths, options = _targets(chosen, names), _options(chosen)
    task = read_task(spec_of(model), votes, chosen.gold)
    truth = check_truth(task.problem, chosen.truth)
    fit = fit_task(task, chosen.method, options.pop("seed", None), options)
    print(fit)
    if truth is not None:
        print(f"Against the truth, {repr(fit.evaluate(truth)).splitlines()[0]}")
    if paths:
        from crowdstan._report.page import report_writer  # It imports Matplotlib.

        probabilities = fit.probabilities.rename(columns="p({})".format)
        writers = (
            table_writer(pd.concat([fit.labels, probabilities], axis=1).reset_index()),
            table_writer(fit.labelers.reset_index()),
            file_writer(fit),
            report_writer(fit, truth),
        )
        write_files(dict(zip(paths, writers, strict=True)), overwrite=chosen.force)
        print(f"Wrote {', '.join(names)} to {chosen.out}")
    return fit


def _targets(chosen: Namespace, names: tuple[str, ...]) -> list[Path]:
    paths = [as_path(chosen.out) / name for name in names] if chosen.out else []
    check_targets(paths, overwrite=chosen.force)
    return paths


def _model(chosen: Namespace) -> LabelModel:
    if chosen.model == "crowd":
        return CrowdModel(
            pooling=not chosen.no_pooling,
            look_alikes=not chosen.no_look_alikes,
            gold_by_class=chosen.gold_by_class,
            robust=not chosen.no_robust,
        )
    for name in ("no_pooling", "no_look_alikes", "gold_by_class", "no_robust"):
        if getattr(chosen, name):
            raise InputError(Option(name), " needs --model crowd.")
    return FAMILIES[chosen.model]()


def _votes(chosen: Namespace) -> Votes:
    columns: dict[str, str | None] = {}
    for pair in chosen.column:
        role, equals, header = pair.partition("=")
        if not equals:
            raise InputError(f"--column takes ROLE=NAME, such as item=photo, not {pair!r}.")
        columns[role] = header or None
    how = {name: getattr(chosen, name) for name in ("format", "classes", "repeats", "question")}
    # Among several files, one whose questions have no answers yet is no mistake.
    read = read_votes if len(chosen.votes) == 1 and chosen.command != "next" else read_batch
    return merge_all([read(path, columns=columns, **how) for path in chosen.votes], chosen.repeats)


def _options(chosen: Namespace) -> dict[str, Any]:
    names: tuple[str, ...] = ("seed", "chains", "warmup", "draws", "iterations", "adapt_delta")
    names += ("max_treedepth", "output_dir")
    return {name: value for name in names if (value := getattr(chosen, name)) is not None}


def _form(questions: pd.DataFrame) -> pd.DataFrame:
    """The questions, with an empty column for each kind's replies."""
    full = questions["question"].isna()
    form = questions.round({"gain": 4})
    if len(form) and full.all():
        return form.drop(columns="question").assign(label="")
    return form.assign(answer="", **({"label": ""} if full.any() else {}))
