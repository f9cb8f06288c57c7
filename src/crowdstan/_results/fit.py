"""The result of fitting a label model, whatever the method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crowdstan._errors import InputError, check_type, counted, listing
from crowdstan._files import write_file
from crowdstan._models.belief import Draws
from crowdstan._models.kinds import Kind
from crowdstan._models.problem import Problem, kinds_in
from crowdstan._results import stored
from crowdstan._results.arviz_data import draws_dataset
from crowdstan._results.base import BaseFit, Run
from crowdstan._results.evaluation import Evaluation, evaluate
from crowdstan._results.netcdf import Contents
from crowdstan._results.posterior import DIMS, Factored, Posterior, Sampled, item_draws
from crowdstan._results.replicates import replicate_answers, votes_dataset
from crowdstan._results.tables import labelers_table, labels_table
from crowdstan._types import Array, Index, PathLike
from crowdstan._votes.gold import GoldLike
from crowdstan._votes.names import locate
from crowdstan._votes.read import VotesLike, read_votes
from crowdstan._votes.votes import Votes, with_classes

if TYPE_CHECKING:
    import xarray as xr

_MOST_SAVED_VALUES = 10_000_000  # Of draws that the saved factors can make again.


@dataclass(eq=False, repr=False)
class Fit(BaseFit):
    """Labels, labeler quality and the posterior behind them. ``model.fit`` makes it."""

    _run: Run
    _problem: Problem
    _posterior: Posterior
    _probabilities: Array
    _newcomer: dict[Kind, Array]

    @property
    def votes(self) -> Votes:
        """The votes that were fitted."""
        return self._problem.votes

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Per item: ``label``, ``confidence``, ``votes`` and ``is_gold``."""
        return labels_table(self.votes, self._probabilities, self._problem.gold)

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Per item, the probability of each class."""
        items, classes = self.votes.items.rename("item"), self.votes.classes
        return pd.DataFrame(self._probabilities, items, classes, copy=True)

    @cached_property
    def labelers(self) -> pd.DataFrame:
        """Per labeler: ``votes``, ``accuracy`` with its 90% interval, ``weakest_class``, ``flag``.

        Accuracy is the chance of a right answer about a random item and, for a yes/no
        question, a random class. Look-alikes, which fool everybody, count against nobody.
        The flag is ``"uninformative"``, ``"contrary"`` or empty.
        """
        return labelers_table(self._problem, self._posterior)

    @cached_property
    def look_alikes(self) -> pd.DataFrame | None:
        """The share of each true class (rows) that passes for each class; None if not learned."""
        joint, classes = self._posterior.joint(), self.votes.classes
        if not (joint - np.diag(joint.diagonal())).any():
            return None
        shares = joint / joint.sum(axis=1, keepdims=True)
        return pd.DataFrame(shares, classes.rename("true_class"), classes.rename("apparent_class"))

    def predict(self, votes: VotesLike) -> pd.DataFrame:
        """Labels for other items, with no refit. Unseen labelers get the prior."""
        new = with_classes(read_votes(votes), self.votes.classes)
        problem = Problem(new, np.full(len(new.items), -1), kinds_in(new))
        if strange := [kind.wording for kind in problem.kinds if kind not in self._newcomer]:
            raise InputError(f"{self._run.model} can't read {strange[0]} votes. Use CrowdModel.")
        labelers = locate(self.votes.labelers, new.labelers)
        probabilities = self._posterior.classify(problem, labelers, self._newcomer)
        return labels_table(new, probabilities, problem.gold)

    def evaluate(self, truth: GoldLike) -> Evaluation:
        """Score the labels against the truth, on the items that weren't given as gold."""
        return evaluate(self._problem, self._probabilities, truth)

    def report(
        self, path: PathLike, *, truth: GoldLike | None = None, overwrite: bool = False
    ) -> None:
        """Write one self-contained HTML page. With ``truth``, it also scores the fit."""
        write_file(path, self._report_writer(truth), overwrite=overwrite)

    def _report_writer(self, truth: GoldLike | None) -> Callable[[Path], object]:
        from crowdstan._results.report import report_html  # It imports Matplotlib.

        return lambda path: path.write_text(report_html(self, truth), encoding="utf-8")

    def _description(self) -> list[str]:
        unknown = self.labels[~self.labels["is_gold"]]
        lines = [*repr(self.votes).splitlines()[:2]]
        summary = counted(len(self.labels) - len(unknown), "gold item")
        if len(unknown):
            wrong = (1 - unknown["confidence"]).sum()
            summary += f"; of the other {len(unknown):,} labels, expect about {wrong:,.0f} wrong"
        lines.append(summary)
        lines += [
            f"{share:.0%} of {true!r} items pass for {apparent!r}"
            for true, apparent, share in self._main_look_alikes()
        ]
        if len(flagged := self.labelers.index[self.labelers["flag"] != ""]):
            lines.append(f"Uninformative or contrary labelers: {listing(flagged)}")
        return lines

    def _main_look_alikes(self) -> list[tuple[str, str, float]]:
        """The commonest mix-ups, among those at least twice what the prior alone expects."""
        if self.look_alikes is None:
            return []
        classes = list(map(str, self.votes.classes))
        shares = self.look_alikes.to_numpy() * (1 - np.eye(len(classes)))
        pairs = np.argwhere(shares > max(0.05, 0.2 / len(classes)))
        found = [(classes[k], classes[y], float(shares[k, y])) for k, y in pairs]
        return sorted(found, key=lambda row: -row[2])[:3]

    def _preview(self) -> pd.DataFrame:
        return self.labels

    def _dataset(self, draws: Draws) -> "xr.Dataset":
        return draws_dataset(draws, DIMS, coordinates(self._problem))

    def _posterior_dataset(self) -> "xr.Dataset":
        return self._dataset(self._posterior.draws)

    def _n_observations(self) -> int:
        return int((self._problem.gold < 0).sum())

    def _log_likelihood(self) -> "xr.Dataset":
        """Of each item's votes together, since its unknown class ties them."""
        draws, items = self._posterior.draws, np.flatnonzero(self._problem.gold < 0)
        if not len(items):
            raise InputError("Every item is gold, so there is no pointwise log-likelihood.")
        values = np.concatenate([b.log_likelihood for b in item_draws(draws, self._problem, items)])
        by_draw = {"votes": values.T.reshape(*draws["pi"].shape[:2], -1)}
        return draws_dataset(by_draw, {"votes": ["item"]}, {"item": self.votes.items[items]})

    def _replicates(self) -> tuple["xr.Dataset", "xr.Dataset"]:
        rng = np.random.default_rng(self.seed)
        return votes_dataset(
            self.votes, replicate_answers(self._posterior.draws, self._problem, rng)
        )

    def _contents(self) -> Contents:
        contents, posterior = Contents("fit"), self._posterior
        if isinstance(posterior, Factored):
            stored.put_belief(contents, posterior.belief)
            contents.metadata |= {"at_mean": posterior.at_mean, "draws": posterior.n_draws}
            draws = posterior.draw(posterior.affordable_draws(_MOST_SAVED_VALUES))
        else:
            draws = posterior.draws
        contents.datasets["posterior"] = self._dataset(draws)
        stored.put_run(contents, self._run)
        stored.put_problem(contents, self._problem)
        contents.arrays["probabilities"] = self._probabilities
        contents.arrays |= {f"{k.value}_newcomer": cells for k, cells in self._newcomer.items()}
        return contents

    @classmethod
    def _from_contents(cls, contents: Contents) -> "Fit":
        run, problem = stored.get_run(contents), stored.get_problem(contents)
        draws, saved, arrays = contents.variables("posterior"), contents.metadata, contents.arrays
        posterior: Posterior = Sampled(draws)
        if "at_mean" in saved:
            belief = stored.get_belief(contents, problem)
            posterior = Factored(belief, saved["at_mean"], run.seed, saved["draws"])
            if draws["pi"].shape[1] == saved["draws"]:
                posterior = replace(posterior, saved_draws=draws)
        newcomer = {k: arrays[n] for k in Kind if (n := f"{k.value}_newcomer") in arrays}
        return cls(run, problem, posterior, arrays["probabilities"], newcomer)


def check_label_fit(fit: object) -> None:
    check_type(fit, Fit, "the fit of CrowdModel, YesNoModel or DawidSkeneModel")


def coordinates(problem: Problem) -> dict[str, Index]:
    class_dims = ("true_class", "apparent_class", "asked_class", "voted_class")
    return dict.fromkeys(class_dims, problem.votes.classes) | {
        "labeler": problem.votes.labelers,
        "vote_kind": pd.Index([kind.key for kind in problem.kinds]),
    }
