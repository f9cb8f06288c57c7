"""The result of fitting a label model, whatever the method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crowdstan._checks.check import Check, failures, notes
from crowdstan._checks.dependence import Dependence
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._errors import InputError, check_type, counted, listing
from crowdstan._kinds.codes import Codes
from crowdstan._kinds.registry import kinds_in
from crowdstan._results import stored, workflow
from crowdstan._results.base import BaseFit
from crowdstan._results.checks import checks_table, run_checks, warn_of_failures
from crowdstan._results.evaluation import Evaluation, evaluate
from crowdstan._results.gold_sample import GoldSample, gold_sample
from crowdstan._results.label_draws import sample_labels
from crowdstan._results.labelers import by_class_table, labelers_table
from crowdstan._results.netcdf import Contents
from crowdstan._results.posterior import DrawsPosterior, MeanFieldPosterior, Posterior
from crowdstan._results.remedies_table import remedies_summary, remedies_table
from crowdstan._results.state import FitState
from crowdstan._results.tables import labels_table
from crowdstan._results.verdict import Verdict, reach_verdict
from crowdstan._side.tables import SideTables
from crowdstan._truth.remedies import Remedies
from crowdstan._truth.stage import TruthStage
from crowdstan._types import Seed
from crowdstan._votes.gold import GoldLike
from crowdstan._votes.item_tables import GroupsLike
from crowdstan._votes.names import as_index, extend, locate
from crowdstan._votes.read import VotesLike, read_like
from crowdstan._votes.votes import Votes, with_classes

if TYPE_CHECKING:
    import xarray as xr

_MOST_SAVED_VALUES = 500_000  # Of draws that the saved factors can make again.
_NOTABLE_SHARE = 0.05  # A rarer mix-up isn't worth a line of the summary.


@dataclass(eq=False, repr=False)
class LabelResult(BaseFit):
    """A :class:`Fit` but for its decisions and its report."""

    _state: FitState
    _dependence: Dependence | None = None  # Where the crowd stage has looked for it already.

    def __post_init__(self) -> None:
        self._run = self._state.run

    @property
    def votes(self) -> Votes:
        """The votes that were fitted."""
        return self._state.problem.votes

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Per item: ``label``, ``confidence``, ``votes`` and ``is_gold``.

        An ordered model adds ``score``, with a 90% interval from ``score_low`` to ``score_high``.
        """
        problem = self._state.problem
        return labels_table(self.votes, self._state.probabilities, problem.gold, problem.scale)

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Per item, the probability of each class."""
        items, classes = self.votes.items.rename("item"), self.votes.classes
        return pd.DataFrame(self._state.probabilities, items, classes, copy=True)

    @cached_property
    def labelers(self) -> pd.DataFrame:
        """Per labeler: ``votes``, ``accuracy`` with its 90% interval, ``weakest_class``, ``flag``.

        Accuracy is the chance of a right answer about a random item and, for a yes/no
        question, a random class. ``apparent_accuracy`` judges by the class that the crowd sees
        in each item, and ``gold_accuracy`` is the plain score on the ``gold_votes``.
        The flag is ``"uninformative"``, ``"contrary"`` or empty.
        """
        return labelers_table(self._state)

    @cached_property
    def labelers_by_class(self) -> pd.DataFrame:
        """Per labeler and class: ``sensitivity`` and ``specificity``, with 90% intervals."""
        return by_class_table(self._state)

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Per check of the model against the votes: its ``value``, ``passed`` and ``advice``."""
        return checks_table(self._checks)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether to trust the labels, going by convergence, the checks and the range of errors."""
        return verdict_of(self)

    @cached_property
    def remedies(self) -> pd.DataFrame:
        """What a robust fit changed about the votes: a row per ``labeler`` and ``remedy``.

        The remedy is ``"repeats"``, ``"copies"`` or ``"one_sided"``, with a ``description``.
        ``weight`` is how much one of that labeler's votes counts, on average.
        """
        return remedies_table(self._state)

    @cached_property
    def look_alikes(self) -> pd.DataFrame | None:
        """The share of each true class (rows) that passes for each class; None if not learned."""
        joint, classes = self._state.posterior.joint(), self.votes.classes
        if not (joint - np.diag(joint.diagonal())).any():
            return None
        shares = joint / joint.sum(axis=1, keepdims=True)
        return pd.DataFrame(shares, classes.rename("true_class"), classes.rename("apparent_class"))

    def predict(
        self,
        votes: VotesLike | None = None,
        *,
        features: Any = None,
        classifier: Any = None,
        groups: GroupsLike | None = None,
    ) -> pd.DataFrame:
        """Labels for other items, with no refit. Unseen labelers get the prior.

        New items need whichever of ``features``, ``classifier`` and ``groups`` the fit had. With
        either of the first two, they need no votes.
        """
        given, fitted = SideTables.read(features, classifier, groups), self._state.problem
        if votes is None and not (given and len(given.with_items(fitted.votes.items[:0]))):
            raise InputError("There is nothing to predict from. Give votes, features or both.")
        none = Votes(*(as_index([]),) * 3, Codes.empty())
        new = with_classes(
            none if votes is None else read_like(votes, self.votes.classes), self.votes.classes
        )
        if votes is not None and not len(new):
            raise InputError("There are no votes to predict from: no row has an answer.")
        # A one-sided labeler who is silent throughout still says something.
        rules = self.votes.labelers[(self._state.remedies.one_sided >= 0) & (votes is not None)]
        items = given.with_items(new.items) if given else new.items
        new = replace(new, items=items, labelers=extend(new.labelers, rules)[0])
        side = self._state.encoder.for_new_items(given, items, fitted.votes, fitted.side)
        kinds = kinds_in(new.codes, self._state.spec.kinds) or fitted.kinds
        problem = Problem(new, np.full(len(items), -1), kinds, side, fitted.scale)
        if strange := [kind.wording for kind in problem.kinds if kind not in self._state.newcomer]:
            raise InputError(f"{self._run.model} can't read {strange[0]} votes. Use CrowdModel.")
        probabilities = self._state.predict(problem, locate(self.votes.labelers, new.labelers))
        return labels_table(new, probabilities, problem.gold, problem.scale)

    def sample_labels(self, n: int, seed: Seed = None) -> pd.DataFrame:
        """``n`` draws of every item's label, as items by draws.

        Each column is one plausible labelling: its items share one draw of the labelers'
        accuracies and the prevalence. Run an analysis on each column to carry the labels'
        uncertainty into it. Any covariate of that analysis must be a feature of this fit.
        """
        return sample_labels(self._state, n, seed)

    def evaluate(self, truth: GoldLike) -> Evaluation:
        """Score the labels against the truth, on the items that weren't given as gold."""
        return evaluate(self._state.problem, self._state.probabilities, truth)

    @cached_property
    def _checks(self) -> list[Check]:
        """They are never saved, so that an older file gets every check too."""
        return run_checks(self._state, self._dependence)

    @cached_property
    def _sample(self) -> GoldSample:
        return gold_sample(self._state)

    def _description(self) -> list[str]:
        gold = len(self._state.problem.gold_items)
        lines = [*repr(self.votes).splitlines()[:2]]
        summary = counted(gold, "gold item")
        if unknown := len(self.votes.items) - gold:
            wrong = self._state.expected_errors
            summary += f"; of the other {unknown:,} labels, expect about {wrong:,.0f} wrong"
        lines.append(summary)
        lines += [
            f"{share:.0%} of {true!r} items pass for {apparent!r}"
            for true, apparent, share in main_look_alikes(self)
        ]
        if len(flagged := self.labelers.index[self.labelers["flag"] != ""]):
            lines.append(f"Uninformative or contrary labelers: {listing(flagged)}")
        lines += remedies_summary(self._state, self.remedies)
        lines.append(f"Verdict: {self.verdict}")
        lines += [f"Failed check: {check.advice}" for check in failures(self._checks)]
        return lines + [f"Note: {note}" for note in notes(self._checks)]

    def _preview(self) -> pd.DataFrame:
        return self.labels

    def _posterior_dataset(self) -> "xr.Dataset":
        return workflow.labelled(self._state, self._state.posterior.draws)

    def _n_observations(self) -> int:
        return int((self._state.problem.gold < 0).sum())

    def _log_likelihood(self) -> "xr.Dataset":
        return workflow.log_likelihood(self._state)

    def _add_replicates(self, groups: dict[str, "xr.Dataset"]) -> None:
        workflow.add_replicates(self._state, groups)

    def _further_groups(self, prior: bool | None, classes: bool | None) -> dict[str, "xr.Dataset"]:
        return workflow.prior_groups(self._state, prior) | workflow.class_draws(
            self._state, classes
        )

    def _contents(self) -> Contents:
        contents, posterior = (
            Contents("fit", {"family": self._state.spec.family}),
            self._state.posterior,
        )
        if isinstance(posterior, MeanFieldPosterior):
            stored.put_factors(contents, posterior.factors)
            contents.metadata |= {"at_mean": posterior.at_mean, "draws": posterior.n_draws}
            draws = posterior.draw(posterior.affordable_draws(_MOST_SAVED_VALUES))
        else:
            draws = {  # Stan's own files hold no more digits than this does.
                name: x.astype(np.float32) if x.size > 10 * _MOST_SAVED_VALUES else x
                for name, x in posterior.draws.items()
            }
        contents.datasets["posterior"] = workflow.labelled(self._state, draws)
        stored.put_run(contents, self._run)
        stored.put_problem(contents, self._state.problem)
        stored.put_encoder(contents, self._state.encoder)
        contents.arrays["probabilities"] = self._state.probabilities
        contents.arrays |= self._state.truth.saved() if self._state.truth else {}
        contents.arrays |= {
            f"{k.variable}_newcomer": cells for k, cells in self._state.newcomer.items()
        }
        return contents


def restore_state(contents: Contents, spec: LabelSpec) -> FitState:
    run, problem = stored.get_run(contents), stored.get_problem(contents, spec)
    spec = spec.for_problem(problem)
    draws, saved, arrays = contents.variables("posterior"), contents.metadata, contents.arrays
    draws = {name: values.astype(float, copy=False) for name, values in draws.items()}
    truth = TruthStage.restore(problem, arrays) if spec.robust else None
    remedied = (truth.remedies if truth else Remedies.none(problem)).apply(problem)
    posterior: Posterior = DrawsPosterior(spec, draws)
    if "at_mean" in saved:
        factors = spec.restore(remedied.fitted, arrays)
        posterior = MeanFieldPosterior(factors, saved["at_mean"], run.seed, saved["draws"])
        if draws["pi"].shape[1] == saved["draws"]:
            posterior = replace(posterior, saved_draws=draws)
    newcomer = {k: arrays[name] for k in spec.kinds if (name := f"{k.variable}_newcomer") in arrays}
    return FitState(
        run,
        spec,
        problem,
        remedied,
        posterior,
        arrays["probabilities"],
        newcomer,
        truth,
        stored.get_encoder(contents),
    )


def checks_of(fit: LabelResult) -> list[Check]:
    return fit._checks


def verdict_of(fit: LabelResult, measured: float = 0.0) -> Verdict:
    """``measured`` is the share of wrong labels against a truth, where there is one."""
    return reach_verdict(fit._state, fit._checks, fit._sample, measured)


def warn_about(fit: LabelResult) -> None:
    state_of(fit).run.warn_if_unconverged()
    warn_of_failures(checks_of(fit))


def check_label_fit(fit: object) -> None:
    check_type(fit, LabelResult, "the fit of CrowdModel, YesNoModel or DawidSkeneModel")


def state_of(fit: LabelResult) -> FitState:
    check_label_fit(fit)
    return fit._state


def main_look_alikes(fit: LabelResult) -> list[tuple[str, str, float]]:
    """The commonest mix-ups, among those at least twice what the prior alone expects."""
    if fit.look_alikes is None:
        return []
    classes = list(map(str, fit.votes.classes))
    shares = fit.look_alikes.to_numpy() * (1 - np.eye(len(classes)))
    pairs = np.argwhere(shares > max(_NOTABLE_SHARE, 0.2 / len(classes)))
    found = [(classes[k], classes[y], float(shares[k, y])) for k, y in pairs]
    return sorted(found, key=lambda row: -row[2])[:3]
