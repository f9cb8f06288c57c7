"""What each command does."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from crowdstan._active.planner import Planner
from crowdstan._active.questions import read_questions
from crowdstan._api.compare import compare_methods
from crowdstan._api.label_models import MODELS, CrowdModel, LabelModel
from crowdstan._engines.build import executable, program_names
from crowdstan._engines.toolchain import find_toolchain
from crowdstan._errors import InputError, check_choice, counted
from crowdstan._files import check_targets, csv_text, csv_writer, write_file, write_files
from crowdstan._load import load
from crowdstan._locations import announce, as_path, asset_dir
from crowdstan._machine import in_threads
from crowdstan._results.evaluation import check_truth
from crowdstan._results.fit import Fit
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
    for name in chosen.programs:
        check_choice("program", name, program_names())
    toolchain = find_toolchain()
    print(f"CmdStan {'.'.join(map(str, toolchain.version))} in {toolchain.cmdstan}", flush=True)
    first, *others = chosen.programs or program_names()
    if toolchain.prefix is None:  # Its first build may also build CmdStan's own parts.
        executable(first)
    for path in in_threads(executable, [first, *others], most=3):  # Each takes about 2 GB.
        print(f"{path.stem} is ready")


def _fit_and_write(model: LabelModel, votes: Votes, chosen: Namespace) -> Fit:
    paths, options = _targets(chosen, _RESULTS), _options(chosen)
    settings = model._options(chosen.method, options.pop("seed", None), options)
    problem = model._problem(votes, chosen.gold)
    truth = check_truth(problem, chosen.truth)
    fit = model._fit(problem, chosen.method, settings)
    print(fit)
    if truth is not None:
        print(f"Against the truth, {repr(fit.evaluate(truth)).splitlines()[0]}")
    if paths:
        probabilities = fit.probabilities.rename(columns="p({})".format)
        writers = (
            csv_writer(pd.concat([fit.labels, probabilities], axis=1).reset_index()),
            csv_writer(fit.labelers.reset_index()),
            fit._file_writer(),
            fit._report_writer(truth),
        )
        write_files(dict(zip(paths, writers, strict=True)), overwrite=chosen.force)
        print(f"Wrote {', '.join(_RESULTS)} to {chosen.out}")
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
        )
    if chosen.no_pooling or chosen.no_look_alikes or chosen.gold_by_class:
        raise InputError("--no-pooling, --no-look-alikes and --gold-by-class need --model crowd.")
    return MODELS[chosen.model]()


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
    names = ("seed", "chains", "warmup", "draws", "iterations", "adapt_delta")
    return {name: value for name in names if (value := getattr(chosen, name)) is not None}


def _form(questions: pd.DataFrame) -> pd.DataFrame:
    """The questions, with an empty column for each kind's replies."""
    full = questions["question"].isna()
    form = questions.round({"gain": 4})
    if len(form) and full.all():
        return form.drop(columns="question").assign(label="")
    return form.assign(answer="", **({"label": ""} if full.any() else {}))
