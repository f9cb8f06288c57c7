"""The commands that start from a saved fit, or that only look at votes."""

import sys
from argparse import Namespace

import pandas as pd

from crowdstan._apps.cli.inputs import targets, votes_from
from crowdstan._apps.cli.saved import fit_path, saved_fit
from crowdstan._auditing.agreement import agreement
from crowdstan._labels.models.fit import Fit
from crowdstan._ranking.model import RankingFit
from crowdstan._support.errors import InputError, counted, listing
from crowdstan._support.files import csv_text, csv_writer, write_file, write_files
from crowdstan._support.locations import announce


def run_agreement(chosen: Namespace) -> None:
    found = agreement(votes_from(chosen), ordered=chosen.ordered, level=chosen.level)
    print(found)
    if chosen.out:
        _write(found.pairs, chosen)


def run_report(chosen: Namespace) -> None:
    target = chosen.out or fit_path(chosen.fit).with_name("report.html")
    fit = saved_fit(chosen.fit, (Fit, RankingFit))
    options = {"truth": chosen.truth, "items": chosen.items, "precision": chosen.precision}
    if isinstance(fit, RankingFit) and (chosen.truth or chosen.items):
        raise InputError("--truth and --items are for the report of a label model's fit.")
    fit.report(target, overwrite=chosen.force, **(options if isinstance(fit, Fit) else {}))
    print(f"Wrote {target}")


def run_triage(chosen: Namespace) -> None:
    paths = targets(chosen, ("accepted.csv", "review.csv"))
    fit = saved_fit(chosen.fit)
    found = fit.triage(chosen.precision, chosen.confidence, per_class=chosen.per_class)
    print(found)
    if paths:
        writers = (csv_writer(table.reset_index()) for table in (found.accepted, found.review))
        write_files(dict(zip(paths, writers, strict=True)), overwrite=chosen.force)
        print(f"Wrote accepted.csv and review.csv to {chosen.out}")


def run_audit(chosen: Namespace) -> None:
    fit = saved_fit(chosen.fit)
    table = fit.audit(chosen.n, chosen.seed, by=chosen.by, whole_clusters=chosen.whole_clusters)
    _write(table, chosen)
    announce(f"Fill in the labels of {counted(len(table), 'item')}, and fit again with --audit.")


def run_prevalence(chosen: Namespace) -> None:
    fit = saved_fit(chosen.fit)
    _write(fit.prevalence(chosen.by, chosen.level, sequential=chosen.sequential).round(4), chosen)


def run_leaderboard(chosen: Namespace) -> None:
    table = saved_fit(chosen.fit).leaderboard(chosen.by, chosen.of, chosen.level)
    _write(table.round(4), chosen)


def run_versus(chosen: Namespace) -> None:
    print(saved_fit(chosen.fit).compare_labelers(chosen.first, chosen.second, margin=chosen.margin))


def run_monitor(chosen: Namespace) -> None:
    table = saved_fit(chosen.fit).monitor(chosen.period)
    _write(table.round(4), chosen)
    changed = table[table["changed"]].index.unique("labeler")
    announce(f"These labelers changed: {listing(changed)}." if len(changed) else "Nobody changed.")


def run_changes(chosen: Namespace) -> None:
    _write(table := saved_fit(chosen.fit).changes(saved_fit(chosen.earlier)), chosen)
    announce(f"{counted(len(table), 'label')} changed.")


def _write(table: pd.DataFrame, chosen: Namespace) -> None:
    if chosen.out:
        write_file(chosen.out, csv_writer(table.reset_index()), overwrite=chosen.force)
    else:
        sys.stdout.write(csv_text(table.reset_index()))
