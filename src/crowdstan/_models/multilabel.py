"""Several tags to an item."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crowdstan._base_fit import contents_of
from crowdstan._decisions.verdict import Verdict
from crowdstan._engines.label_task import LabelTask
from crowdstan._errors import InputError, counted, listing
from crowdstan._files import write_file
from crowdstan._fit import Fit
from crowdstan._fitting.posing import pose
from crowdstan._inference.diagnostics import Diagnostics
from crowdstan._kinds.codes import Codes
from crowdstan._kinds.full import FULL, FULL_KIND
from crowdstan._models.base import fit_task, spec_of
from crowdstan._models.crowd import CrowdModel
from crowdstan._side.tables import SideTables
from crowdstan._storage.netcdf import Contents, write_netcdf
from crowdstan._types import Array, Index, PathLike, Seed, Series
from crowdstan._votes.headers import ITEM, candidates
from crowdstan._votes.names import Coded, extend, locate
from crowdstan._votes.read import VotesLike, read_votes
from crowdstan._votes.sources import open_table
from crowdstan._votes.votes import Votes

if TYPE_CHECKING:
    import xarray as xr

KIND = "tags fit"


class MultiLabelModel:
    """Several tags per item, with a prevalence per tag and each labeler's skill shared across tags.

    Each pair of an item and a tag is a yes/no case for :class:`CrowdModel`, in that tag's group.
    The arguments are that model's ``pooling`` and ``robust``.
    """

    def __init__(self, *, pooling: bool = True, robust: bool = True) -> None:
        self._cases = CrowdModel(pooling=pooling, robust=robust)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: for each item and tag,\n{self._cases!r}"

    def fit(
        self,
        votes: VotesLike,
        gold: Any = None,
        *,
        method: str = "auto",
        seed: Seed = None,
        **options: Any,
    ) -> "MultiLabelFit":
        """Infer each item's tags.

        Parameters
        ----------
        votes : DataFrame, path or Votes
            Rows of ``item, labeler, tag, answer``; or ``item, labeler`` with a list of tags, in
            which case an unticked box is a "no"; or an export with several choices. For more
            options, pass the result of ``read_votes(..., tags=True)``.
        gold : optional
            A mapping or Series from item to its tags, or a table like the votes without labelers.
        method, seed, **options
            As for :meth:`CrowdModel.fit`.
        """
        read = read_votes(votes, tags=True)
        item, labeler, tag, answer = read.codes
        if not len(read) or (tag == FULL).any():
            raise InputError(
                "MultiLabelModel needs a yes/no answer per tag. Use read_votes(..., tags=True)."
            )
        known = None if gold is None else _read_tags(gold, "gold", read.classes)
        items = extend(read.items, read.items[:0] if known is None else known.index)[0]
        size = len(read.classes)
        cases = pd.Index(np.arange(len(items) * size))
        codes = Codes(item * np.int32(size) + tag, labeler, np.full_like(tag, FULL), answer)
        pairs = Votes(cases, read.labelers, pd.Index([False, True]), codes, dropped=read.dropped)
        by_tag = SideTables(groups=(Coded(np.arange(len(cases)) % size, read.classes), cases))
        gold_cases = None if known is None else _cases(known, items)
        task: LabelTask = pose(spec_of(self._cases), pairs, gold_cases, (FULL_KIND,), by_tag)
        return MultiLabelFit(fit_task(task, method, seed, options), items, read.classes)


class MultiLabelFit:
    """Each item's tags. :meth:`MultiLabelModel.fit` makes it.

    ``cases`` is the :class:`Fit` behind it, in which case ``i * len(tags) + t`` is tag t of item i.
    """

    def __init__(self, cases: Fit, items: Index, tags: Index) -> None:
        self.cases = cases
        self._items = items.rename("item")
        self._tags = tags.rename("tag")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Items by tags: the chance that each tag applies."""
        chances = self.cases.probabilities[True].to_numpy().reshape(len(self._items), -1)
        return pd.DataFrame(chances, self._items, self._tags)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Per item: its list of ``tags``, and the ``confidence`` of the least certain decision."""
        chances = self.probabilities.to_numpy()
        tags = [self._tags[row].tolist() for row in chances > 0.5]
        return pd.DataFrame(
            {"tags": tags, "confidence": np.maximum(chances, 1 - chances).min(axis=1)}, self._items
        )

    @cached_property
    def labelers(self) -> pd.DataFrame:
        """As :attr:`Fit.labelers`, over all tags, with ``sensitivity`` and ``specificity``."""
        ticking = self.cases.labelers_by_class.xs(True, level="class")
        return self.cases.labelers.drop(columns="weakest_class").join(
            ticking[["sensitivity", "specificity"]]
        )

    @property
    def posterior(self) -> "xr.Dataset":
        """``group_pi`` holds each tag's prevalence."""
        return self.cases.posterior

    @property
    def checks(self) -> pd.DataFrame:
        """As :attr:`Fit.checks`."""
        return self.cases.checks

    @property
    def verdict(self) -> Verdict:
        """As :attr:`Fit.verdict`, where a label is the decision about one tag of one item."""
        return self.cases.verdict

    @property
    def diagnostics(self) -> Diagnostics:
        """Whether the inference converged."""
        return self.cases.diagnostics

    @property
    def method(self) -> str:
        """The inference method that made this fit."""
        return self.cases.method

    def to_arviz(self, **options: Any) -> Any:
        """As :meth:`Fit.to_arviz`."""
        return self.cases.to_arviz(**options)

    def evaluate(self, truth: Any) -> pd.DataFrame:
        """``precision``, ``recall`` and ``f1`` per tag, and over "all tags", which is micro F1."""
        known = _cases(_read_tags(truth, "truth", self._tags), self._items)
        known = known[~self.cases.labels["is_gold"].to_numpy()[known.index]]
        if not len(known):
            raise InputError("The truth names none of the fit's items, gold ones aside.")
        cases = known.index.to_numpy()
        true = known.to_numpy(bool)
        found = self.probabilities.to_numpy().ravel()[cases] > 0.5
        size = len(self._tags)

        def per_tag(marked: Array) -> Array:
            return np.append(np.bincount(cases % size, marked, size), marked.sum())

        hits, said, real = map(per_tag, (found & true, found, true))
        ratios = hits / said.clip(1), hits / real.clip(1), 2 * hits / (said + real).clip(1)
        index = pd.Index([*self._tags, "all tags"], name="tag")
        return pd.DataFrame(dict(zip(("precision", "recall", "f1"), ratios, strict=True)), index)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one netCDF file, which :func:`load` opens."""
        write_file(
            path, lambda draft: write_netcdf(draft, tags_contents(self)), overwrite=overwrite
        )

    def __repr__(self) -> str:
        first, _, _, *rest = repr(self.cases).splitlines()
        tags = f"{counted(len(self._tags), 'tag')}: {listing(self._tags)}"
        sizes = f"{counted(len(self._items), 'item')} with {tags}"
        return "\n".join([first.replace("CrowdModel", "MultiLabelModel"), sizes, *rest])


def tags_contents(fit: MultiLabelFit) -> Contents:
    contents = replace(contents_of(fit.cases), kind=KIND)
    contents.names |= {"tagged_items": fit.probabilities.index, "tags": fit.probabilities.columns}
    return contents


def _read_tags(source: Any, what: str, tags: Index) -> pd.DataFrame:
    """Items by tags, with NaN where it isn't known."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["item", "tags"])
    table = open_table(source, what)
    frame = (
        table.frame
        if candidates(table.headers, ITEM)
        else table.frame.rename_axis("item").reset_index()
    )
    if len(frame.columns) > 2 and set(frame.columns) - {"item"} == set(tags):  # A column per tag.
        frame = frame.melt("item", var_name="tag", value_name="answer")
    read = read_votes(frame.assign(labeler=what), classes=tags, tags=True)
    known = np.full((len(read.items), len(tags)), np.nan)
    known[read.codes.item, read.codes.question] = read.codes.answer
    return pd.DataFrame(known, read.items, tags)


def _cases(known: pd.DataFrame, items: Index) -> Series:
    rows = locate(items, known.index)
    size = known.shape[1]
    cases = pd.Series(
        known.to_numpy()[rows >= 0].ravel(),
        (rows[rows >= 0, None] * size + np.arange(size)).ravel(),
    )
    return cases.dropna().astype(bool)
