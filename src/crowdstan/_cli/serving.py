"""The command that collects votes."""

import contextlib
import importlib.util
import tempfile
from argparse import Namespace
from pathlib import Path

import pandas as pd

from crowdstan._cli.inputs import gold_from, prices_from
from crowdstan._errors import CrowdstanError, InputError, listing, warn
from crowdstan._locations import as_path
from crowdstan._serve import demo
from crowdstan._serve.items import Item, read_items
from crowdstan._serve.plan import Plan
from crowdstan._serve.reconcile import Job
from crowdstan._votes.gold import read_gold
from crowdstan._votes.names import locate
from crowdstan._votes.read import class_list


def run_serve(chosen: Namespace) -> None:
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn"))):
        raise CrowdstanError('This needs FastAPI and uvicorn: pip install "crowdstan[serve]".')
    from crowdstan._serve.run import serve

    if chosen.demo == bool(chosen.items) or chosen.demo == bool(chosen.classes):
        raise InputError("Give a table or a folder of ITEMS with --classes, or else --demo alone.")
    plan = _plan(chosen)
    images = chosen.images and as_path(chosen.images)
    with contextlib.ExitStack() as stack:
        if chosen.demo:
            items = demo.ITEMS
            classes = demo.CLASSES
            gold = demo.GOLD
            default = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crowdstan-")))
        else:
            source = as_path(chosen.items)
            default = Path()
            images = source if source.is_dir() else images
            items = read_items(source, images)
            classes = class_list(chosen.classes).tolist()
            gold = _gold(chosen, items, classes)
        if len(classes) < 2:
            raise InputError("--classes needs at least two classes.")
        serve(
            as_path(chosen.store or default / "votes.sqlite"),
            Job(items, classes, gold),
            plan,
            instructions=chosen.instructions or demo.INSTRUCTIONS * chosen.demo,
            images=images,
            invite=chosen.invite or ["guest"] * chosen.demo,
            host=chosen.host,
            port=chosen.port,
            url=chosen.url,
        )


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


def _gold(chosen: Namespace, items: list[Item], classes: list[str]) -> dict[str, str]:
    if (files := gold_from(chosen)) is None:
        return {}
    gold = read_gold(files, classes=classes)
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
    return {names[row]: classes[label] for row, label in zip(rows, labels, strict=True) if row >= 0}
