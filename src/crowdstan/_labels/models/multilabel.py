"""Several tags to an item."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._labels.decisions.delivery import delivery
from crowdstan._labels.fitting import pipeline
from crowdstan._labels.fitting.posing import pose, pose_new
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.models.base import fit_task, spec_of
from crowdstan._labels.models.crowd import CrowdModel
from crowdstan._labels.models.fit import Fit
from crowdstan._labels.models.label_fit import LabelFit
from crowdstan._labels.tables.new_batch import check_batch
from crowdstan._reading.by_item import keyed_by_item
from crowdstan._reading.files.sources import open_table
from crowdstan._reading.gold import read_sheet
from crowdstan._reading.headers import ITEM, candidates
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.full import FULL, FULL_KIND
from crowdstan._reading.names import Coded, extend, locate
from crowdstan._reading.read import VotesLike, read_votes
from crowdstan._reading.side.tables import SideTables
from crowdstan._reading.votes import Votes
from crowdstan._storage.netcdf import Contents
from crowdstan._support.errors import InputError, counted, listing
from crowdstan._support.files import write_file
from crowdstan._support.record import result
from crowdstan._support.types import Array, Index, PathLike, Seed, Series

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
        audit: Any = None,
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
        audit : optional
            The same, for a random sample of the items. Only an audit makes a bound ``checked``.
            A table may have a column ``weight``, which makes it an audit as ``gold`` too.
        method, seed, **options
            As for :meth:`CrowdModel.fit`.
        """
        read = _tag_votes(votes)
        given = {"gold": gold, "audit": audit}
        known = {n: _read_tags(x, n, read.classes, read) for n, x in given.items() if x is not None}
        items = read.items
        for tags, _ in known.values():
            items = extend(items, tags.index)[0]
        pairs, by_tag = _as_cases(replace(read, items=items))
        sheets = {name: _sheet(*parts, items) for name, parts in known.items()}
        spec = spec_of(self._cases)
        task = pose(spec, pairs, sheets.get("gold"), (FULL_KIND,), by_tag, sheets.get("audit"))
        return MultiLabelFit(state_of(fit_task(task, method, seed, options)), items, read.classes)


@dataclass(eq=False, repr=False)
class MultiLabelFit(LabelFit):
    """Each item's tags. :meth:`MultiLabelModel.fit` makes it.

    The checks, the verdict and the report take the decision about one tag of one item for a label.
    ``posterior["group_pi"]`` holds each tag's prevalence.
    """

    _items: Index
    _tags: Index

    @property
    def cases(self) -> Fit:
        """The :class:`Fit` behind it, in which case ``i * len(tags) + t`` is tag t of item i."""
        return Fit(self._state)

    @result
    def votes(self) -> Votes:
        """The votes that were fitted, as a yes or no for each tag."""
        cases = self._state.problem.votes
        item, tag = np.divmod(cases.codes.item, len(self._tags))
        codes = cases.codes._replace(item=item, question=tag)
        return replace(cases, items=self._items, classes=self._tags, codes=codes)

    @property
    def probabilities(self) -> pd.DataFrame:
        """Items by tags: the chance that each tag applies."""
        return self._table(self._state.probabilities, self._items)

    @property
    def labels(self) -> pd.DataFrame:
        """Per item: its list of ``tags``, and the ``confidence`` of the least certain decision."""
        return _labels(self.probabilities)

    @result
    def labelers(self) -> pd.DataFrame:
        """As :attr:`Fit.labelers`, over all tags, with ``sensitivity`` and ``specificity``."""
        ticking = self.cases.labelers_by_class.xs(True, level="class")
        return self.cases.labelers.drop(columns="weakest_class").join(
            ticking[["sensitivity", "specificity"]]
        )

    def predict(self, votes: VotesLike) -> pd.DataFrame:
        """Tags for other items, as in :attr:`labels`, with no refit."""
        return _labels(self.predict_proba(votes))

    def predict_proba(self, votes: VotesLike) -> pd.DataFrame:
        """Per new item, the chance that each tag applies."""
        read = _tag_votes(votes, self._tags)
        problem = pose_new(self._state, *_as_cases(read))
        probabilities = pipeline.predict(self._state, problem)
        check_batch(self._state, problem)
        return self._table(probabilities, read.items)

    def evaluate(self, truth: Any) -> pd.DataFrame:
        """``precision``, ``recall`` and ``f1`` per tag, and over "all tags", which is micro F1."""
        known = _cases(_read_tags(truth, "truth", self._tags)[0], self._items)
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

    def report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one self-contained HTML page, with a row for each tag of each item."""
        from crowdstan._apps.report.page import report_writer  # It imports Matplotlib.

        problem = self._state.problem
        names = pd.Index([f"{item}: {tag}" for item in self._items for tag in self._tags])
        named = replace(problem, votes=replace(problem.votes, items=names))
        state = replace(self._state, problem=named)
        plan = delivery(state)
        write_file(path, report_writer(state, None, None, plan), overwrite=overwrite)

    def _table(self, of_cases: Array, items: Index) -> pd.DataFrame:
        chances = of_cases[:, 1].reshape(len(items), -1)
        return pd.DataFrame(chances, items.rename("item"), self._tags.rename("tag"), copy=True)

    def _summary(self) -> list[str]:
        named = "MultiLabelModel by"
        return [line.replace("CrowdModel by", named) for line in super()._summary()]

    def _description(self) -> list[str]:
        _, _, *rest = super()._description()
        tags = f"{counted(len(self._tags), 'tag')}: {listing(self._tags)}"
        return [f"{counted(len(self._items), 'item')} with {tags}", *rest]

    def _preview(self) -> pd.DataFrame:
        return self.labels

    def _contents(self) -> Contents:
        contents = replace(super()._contents(), kind=KIND)
        contents.names |= {"tagged_items": self._items, "tags": self._tags}
        return contents


def _labels(probabilities: pd.DataFrame) -> pd.DataFrame:
    chances = probabilities.to_numpy()
    tags = [probabilities.columns[row].tolist() for row in chances > 0.5]
    confidence = np.maximum(chances, 1 - chances).min(axis=1)
    return pd.DataFrame({"tags": tags, "confidence": confidence}, probabilities.index)


def _tag_votes(votes: VotesLike, tags: Index | None = None) -> Votes:
    read = read_votes(votes, classes=tags, tags=True)
    if not len(read) or (read.codes.question == FULL).any():
        raise InputError(
            "MultiLabelModel needs a yes/no answer per tag. Use read_votes(..., tags=True)."
        )
    return read


def _as_cases(read: Votes) -> tuple[Votes, SideTables]:
    """A case for each tag of each item, in that tag's group."""
    item, labeler, tag, answer = read.codes
    size = len(read.classes)
    cases = pd.Index(np.arange(len(read.items) * size))
    codes = Codes(item * np.int32(size) + tag, labeler, np.full_like(tag, FULL), answer)
    votes = Votes(cases, read.labelers, pd.Index([False, True]), codes, dropped=read.dropped)
    return votes, SideTables(groups=(Coded(np.arange(len(cases)) % size, read.classes), cases))


def _read_tags(
    source: Any, what: str, tags: Index, votes: Votes | None = None
) -> tuple[pd.DataFrame, Array]:
    """Items by tags, with NaN where it isn't known; and each item's weight, or NaN."""
    table = open_table(keyed_by_item(source, what, "tags", votes), what)
    frame = (
        table.frame
        if candidates(table.headers, ITEM)
        else table.frame.rename_axis("item").reset_index()
    )
    weights = None
    if "weight" in frame and "weight" not in tags:
        rows = frame[[candidates(frame.columns, ITEM)[0], "weight"]].drop_duplicates()
        weights = read_sheet(rows.assign(label="known"), what, ())["weight"]
        frame = frame.drop(columns="weight")
    if len(frame.columns) > 2 and set(frame.columns) - {"item"} == set(tags):  # A column per tag.
        frame = frame.melt("item", var_name="tag", value_name="answer")
    read = read_votes(frame.assign(labeler=what), classes=tags, tags=True)
    known = np.full((len(read.items), len(tags)), np.nan)
    known[read.codes.item, read.codes.question] = read.codes.answer
    by_tag = pd.DataFrame(known, read.items, tags)
    if weights is None:
        return by_tag, np.full(len(known), np.nan)
    return by_tag, weights.to_numpy()[locate(weights.index, read.items)]


def _sheet(known: pd.DataFrame, weights: Array, items: Index) -> pd.DataFrame:
    """An item's tags are drawn together."""
    labels = _cases(known, items)
    item = labels.index.to_numpy() // known.shape[1]
    weight = weights[locate(known.index, items[item])]
    return pd.DataFrame({"item": labels.index, "label": labels, "weight": weight, "cluster": item})


def _cases(known: pd.DataFrame, items: Index) -> Series:
    rows = locate(items, known.index)
    size = known.shape[1]
    cases = pd.Series(
        known.to_numpy()[rows >= 0].ravel(),
        (rows[rows >= 0, None] * size + np.arange(size)).ravel(),
    )
    return cases.dropna().astype(bool)
