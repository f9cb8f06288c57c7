"""The command that collects votes."""

import contextlib
import importlib.util
import tempfile
from argparse import Namespace
from pathlib import Path

import pandas as pd

from crowdstan._apps.cli.inputs import audit_from, gold_from, prices_from
from crowdstan._apps.serve import demo
from crowdstan._apps.serve.comparisons import read_comparisons
from crowdstan._apps.serve.items import Item, read_items
from crowdstan._apps.serve.plan import Plan
from crowdstan._apps.serve.reconcile import AuditDesign, Job
from crowdstan._reading.gold import read_known
from crowdstan._reading.names import locate
from crowdstan._reading.pairs.pairs import OUTCOMES
from crowdstan._reading.reading import class_list
from crowdstan._support.errors import CrowdstanError, InputError, listing, warn
from crowdstan._support.locations import as_path


def run_serve(chosen: Namespace) -> None:
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn"))):
        raise CrowdstanError('This needs FastAPI and uvicorn: pip install "crowdstan[serve]".')
    from crowdstan._apps.serve.run import serve
    from crowdstan._apps.serve.tasks import COMPARING, LABELING

    if chosen.demo == bool(chosen.items) or (chosen.demo and chosen.classes):
        raise InputError(
            "Give a table or a folder of ITEMS with --classes, a table of comparisons, or else "
            "--demo alone."
        )
    plan = _plan(chosen)
    images = chosen.images and as_path(chosen.images)
    with contextlib.ExitStack() as stack:
        task = LABELING
        default = Path()
        if chosen.demo:
            job = Job(demo.ITEMS, demo.CLASSES, demo.GOLD)
            default = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crowdstan-")))
        elif (source := as_path(chosen.items)).is_dir() or chosen.classes:
            images = source if source.is_dir() else images
            job = _labeling(chosen, read_items(source, images))
        else:
            task = COMPARING
            job = Job(read_comparisons(source, images), list(OUTCOMES), {})
            if chosen.gold or chosen.audit or chosen.yes_no_cost is not None:
                raise InputError("Comparisons take no --gold, --audit or --yes-no-cost.")
        serve(
            as_path(chosen.store or default / "votes.sqlite"),
            task,
            job,
            plan,
            instructions=chosen.instructions or demo.INSTRUCTIONS * chosen.demo,
            images=images,
            invite=chosen.invite or ["guest"] * chosen.demo,
            host=chosen.host,
            port=chosen.port,
            url=chosen.url,
        )


def _labeling(chosen: Namespace, items: list[Item]) -> Job:
    classes = class_list(chosen.classes or []).tolist()
    if len(classes) < 2:
        raise InputError("--classes needs at least two classes.")
    return Job(items, classes, *_known(chosen, items, classes))


def _plan(chosen: Namespace) -> Plan:
    costs = {"yes-no": chosen.yes_no_cost, "full": chosen.full_cost}
    return Plan(
        {kind: cost for kind, cost in costs.items() if cost is not None} or {"yes-no": 1.0},
        chosen.random,
        chosen.budget,
        20 if chosen.demo and chosen.per_labeler is None else chosen.per_labeler,
        chosen.expiry,
        chosen.seed,
        prices_from(chosen),
    )


def _known(
    chosen: Namespace, items: list[Item], classes: list[str]
) -> tuple[dict[str, str], AuditDesign]:
    table = read_known(gold_from(chosen), audit_from(chosen), classes)
    if table is None:
        return {}, {}
    gold = table["label"]
    names = pd.Index([item.name for item in items])
    rows = locate(names, gold.index)
    labels = locate(pd.Index(classes), pd.Index(gold), classes=True)
    if (rows < 0).any():
        finding = (
            f"The gold names {listing(gold.index[rows < 0], 3)}, which aren't among the items."
        )
        if (rows < 0).all():
            raise InputError(finding)
        warn(finding, " That gold is left out.")  # Its items may have been withdrawn.
    if (labels < 0).any():
        raise InputError(
            f"The gold names {listing(gold[labels < 0].unique())}, but the classes are "
            f"{listing(classes)}."
        )
    table = table.assign(label=pd.Index(classes)[labels])[rows >= 0].set_axis(
        names[rows[rows >= 0]]
    )
    audited = table.query("weight > 0").astype(object)
    audited = audited.where(audited.notna(), None)
    design = {name: [row["weight"], row["cluster"]] for name, row in audited.iterrows()}
    return table["label"].to_dict(), design
