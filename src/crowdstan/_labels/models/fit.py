"""The result of fitting a label model, whatever the method."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from crowdstan._auditing import sheet
from crowdstan._auditing.estimates import leaderboard
from crowdstan._auditing.estimates.difference import Difference
from crowdstan._auditing.estimates.estimate import Estimate
from crowdstan._auditing.estimates.estimator import Confidence
from crowdstan._auditing.estimates.statistic import estimate
from crowdstan._auditing.label_table import labels_of, labels_table
from crowdstan._auditing.triage import Triage
from crowdstan._labels.decisions import comparisons, monitor
from crowdstan._labels.decisions.delivery import delivery, triage
from crowdstan._labels.decisions.suspect_gold import suspects
from crowdstan._labels.fitting import pipeline
from crowdstan._labels.fitting.posing import pose_new
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.models.label_fit import LabelFit
from crowdstan._labels.tables import prevalence
from crowdstan._labels.tables.adjustments import adjustments_table
from crowdstan._labels.tables.effects import effects_table
from crowdstan._labels.tables.evaluation import Evaluation, evaluate
from crowdstan._labels.tables.expected_votes import expected_votes
from crowdstan._labels.tables.explanation import explanation
from crowdstan._labels.tables.label_draws import sample_labels
from crowdstan._labels.tables.labelers import by_class_table, labelers_table
from crowdstan._labels.tables.look_alikes import look_alikes_table
from crowdstan._labels.tables.new_batch import check_batch
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.item_tables import GroupsLike
from crowdstan._reading.problem import Problem
from crowdstan._reading.read import VotesLike
from crowdstan._reading.side.tables import SideTables
from crowdstan._reading.votes import Votes
from crowdstan._support.files import write_file
from crowdstan._support.record import result
from crowdstan._support.types import Array, Name, PathLike, Seed, Series


class Fit(LabelFit):
    """Labels, labeler quality and the posterior behind them. ``model.fit`` makes it."""

    @result
    def votes(self) -> Votes:
        """The votes that were fitted."""
        return self._state.problem.votes

    @result
    def labels(self) -> pd.DataFrame:
        """Per item: ``label``, ``confidence``, ``votes`` and ``is_gold``.

        An ordered model adds ``score``, with a 90% interval from ``score_low`` to ``score_high``.
        :class:`LatentClassModel` adds the posterior mean of ``difficulty``, in sds of the items.
        """
        return labels_of(self._state).assign(**self._state.item_columns(self._state.problem))

    @result
    def effects(self) -> pd.DataFrame:
        """Per term of :class:`LatentClassModel`'s formulas: ``effect``, from ``low`` to ``high``.

        An effect is in log-odds for each unit of its term, with a 90% interval. ``of`` names the
        formula. One on the prevalence is for a class against the first. Other models have no rows.
        """
        return effects_table(self._state)

    @result
    def probabilities(self) -> pd.DataFrame:
        """Per item, the probability of each class."""
        items = self._state.problem.votes.items.rename("item")
        classes = self._state.problem.votes.classes
        return pd.DataFrame(self._state.probabilities, items, classes)

    @result
    def expected_votes(self) -> pd.DataFrame:
        """Per item, the share of each class among the votes of a fresh crowd like this one.

        Use it where disagreement is the signal. More votes take :attr:`probabilities` toward 0
        and 1, and this toward the crowd's real split. For yes/no votes, it shares out the yeses.
        """
        items = self._state.problem.votes.items.rename("item")
        return pd.DataFrame(expected_votes(self._state), items, self._state.problem.votes.classes)

    @result
    def labelers(self) -> pd.DataFrame:
        """Per labeler: ``votes``, ``accuracy`` with its 90% interval, ``weakest_class``, ``flag``.

        Accuracy is the chance of a right answer about a random item and, for a yes/no
        question, a random class. ``apparent_accuracy`` judges by the class that the crowd sees
        in each item, and ``gold_accuracy`` is the plain score on the ``gold_votes``.
        ``checked`` says whether an audit has corrected it, which takes 20 audited items.
        The flag is ``"uninformative"``, ``"contrary"`` or empty.
        """
        return labelers_table(self._state)

    @result
    def labelers_by_class(self) -> pd.DataFrame:
        """Per labeler and class: ``sensitivity`` and ``specificity``, with 90% intervals.

        ``taken_for`` is the other class that the labeler most often names for items of this one.
        """
        return by_class_table(self._state)

    @result
    def remedies(self) -> pd.DataFrame:
        """A robust fit's adjustments for dependence: a row per ``labeler`` and ``remedy``.

        The remedy is ``"repeats"`` for correlated repeats, ``"copies"`` for near-duplicate
        labelers, or ``"one_sided"`` for a rule that names one class or abstains.
        ``weight`` is how much one of that labeler's votes counts, on average.
        """
        return adjustments_table(self._state)

    @result
    def suspect_gold(self) -> pd.DataFrame:
        """The gold items with votes, likeliest mistake first.

        ``label`` is the gold, ``suggested`` the other class that the votes favour most, and
        ``chance_wrong`` the chance that the gold is wrong. A mistake that all labelers share looks
        the same, so have a person decide. The fit itself takes all gold to be right.
        """
        return suspects(self._state).table

    @result
    def look_alikes(self) -> pd.DataFrame | None:
        """The share of each true class (rows) that passes for each class; None if not learned."""
        return look_alikes_table(self._state)

    def explain(self, item: Name) -> pd.DataFrame:
        """Why this item has its label: a row for each vote, and for each other ``evidence``.

        ``log_odds`` is what the row adds to the log-odds of the label, which is in ``for``, over
        the runner-up, which is in ``against``. The rows sum to those log-odds.
        """
        return explanation(self._state, item)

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

        Warns
        -----
        CheckWarning
            Where these votes agree far less than the fitted ones, or name other classes.
        """
        problem, probabilities = self._predicted(votes, features, classifier, groups)
        table = labels_table(problem.votes, probabilities, problem.gold, problem.scale)
        return table.assign(**self._state.item_columns(problem))

    def predict_proba(
        self,
        votes: VotesLike | None = None,
        *,
        features: Any = None,
        classifier: Any = None,
        groups: GroupsLike | None = None,
    ) -> pd.DataFrame:
        """Per new item, the probability of each class. It takes what :meth:`predict` takes."""
        problem, probabilities = self._predicted(votes, features, classifier, groups)
        return pd.DataFrame(
            probabilities, problem.votes.items.rename("item"), problem.votes.classes.copy()
        )

    def sample_labels(self, n: int, seed: Seed = None) -> pd.DataFrame:
        """``n`` draws of every item's label, as items by draws.

        Each column is one plausible labelling: its items share one draw of the labelers'
        accuracies and the prevalence. The draws trust the model, so use :meth:`estimate` for any
        figure that you will publish.
        """
        return sample_labels(self._state, n, seed)

    def evaluate(self, truth: GoldLike) -> Evaluation:
        """Score the labels against the truth, on the items that weren't given as gold."""
        return evaluate(self._state.problem, self._state.probabilities, truth)

    def triage(
        self, precision: float = 0.95, confidence: float = 0.9, *, per_class: bool = False
    ) -> Triage:
        """Split the items without gold into labels to accept and labels to review.

        Given an audit, the accepted labels reach the ``precision`` with probability
        ``confidence``, even where the model is wrong. Otherwise the split is the model's
        estimate, and is marked as unchecked. With ``per_class``, the accepted labels of every
        class reach the precision, all at once.
        """
        return triage(self._state, precision, confidence, per_class=per_class)

    def audit(
        self,
        n: int,
        seed: Seed = None,
        *,
        by: GroupsLike | None = None,
        whole_clusters: bool = False,
    ) -> pd.DataFrame:
        """``n`` random items for an expert to label, with an empty ``label`` to fill in.

        The rows are in random order, so any first part of them is a random sample too. Pass
        the filled table or file back as ``audit``, in a list with any earlier sheets.

        ``by`` gives each item's group. Each group then gives equally many items, and the column
        ``weight`` holds the sampling weights. Keep that column.

        With ``whole_clusters``, there are about ``n`` items, cluster by cluster.
        """
        return sheet.audit(self._state, n, seed, by, whole_clusters)

    def prevalence(
        self, by: GroupsLike | None = None, level: float = 0.9, *, sequential: bool = False
    ) -> pd.DataFrame:
        """The ``share`` of the fit's items in each class, between ``low`` and ``high``.

        ``by`` gives each item's group, as a Series, a mapping or a table. Given an audit,
        the intervals hold even where the model is wrong. Otherwise a plain fit gives its
        posterior, and a robust fit the crowd's view, with a warning. ``attrs["view"]`` says
        which, and with ``by`` the column ``checked`` marks the rows that known labels back.
        With ``sequential``, those rows hold however often you look as the labels come in.
        """
        return prevalence.prevalence(self._state, by, Confidence(level, sequential))

    def difference(
        self,
        by: GroupsLike,
        first: Name,
        second: Name,
        *,
        of: Name | None = None,
        level: float = 0.9,
        sequential: bool = False,
        missing: Name | None = None,
    ) -> Estimate:
        """The first group's mean rating, or share of the class ``of``, less the second's.

        ``by`` gives each item's group. The difference is paired where the two share the fit's
        ``clusters``, and is corrected by their own audited items. Where either has too few, it is
        the labelers' own view, and a warning says so. With ``sequential``, the interval holds
        however often you look as the audit grows.

        ``missing`` is the class or rating that an item without votes counts as. Without it, such
        items and their counterparts are left out, with a warning. The result counts them.
        """
        confidence = Confidence(level, sequential)
        return Difference(self._state, by, (first, second), of, missing, confidence).estimate()

    def estimate(
        self,
        statistic: Callable[[pd.DataFrame], Any],
        *,
        level: float = 0.9,
        seed: Seed = None,
        sequential: bool = False,
    ) -> Estimate:
        """Any smooth, weighted statistic of the true labels, such as a regression's slope.

        ``statistic`` takes a table that is indexed by item, with ``label`` and ``weight``, and
        returns a number or a Series. An item may have a row for each class. The function is called
        up to about 600 times. Given an audit, the interval holds even where the model is wrong.
        With ``sequential``, it holds however often you look as the audit grows.
        """
        return estimate(self._state, statistic, Confidence(level, sequential), seed)

    def leaderboard(
        self, by: GroupsLike, of: Name | None = None, level: float = 0.9
    ) -> pd.DataFrame:
        """By group, best first: ``score, low, high, rank, rank_low, rank_high, checked``.

        ``by`` gives each item's group, such as the system that made it. The score is the group's
        share of the class ``of``, or in an ordered fit its mean rating. The intervals allow for
        the items being a sample. An audit corrects the labelers' bias toward each group, and
        without it the scores are the crowd's view, and a warning says so.
        """
        return leaderboard.leaderboard(self._state, by, of, level)

    def compare_labelers(
        self, first: Any, second: Any, *, margin: float = 0.0
    ) -> comparisons.Comparison:
        """The chance that ``first`` is at least as accurate as ``second``, less ``margin``.

        Each is a labeler, or a list of labelers whose mean accuracy counts. Without an audit, it
        compares how often each agrees with the other labelers, on the items that both have.
        """
        return comparisons.compare_labelers(self._state, first, second, margin)

    def monitor(self, period: str = "W") -> pd.DataFrame:
        """By labeler and period: ``votes``, ``accuracy`` with its 90% interval, and ``changed``.

        The votes need a ``time`` column. ``period`` is one of pandas', such as ``"D"``, ``"W"``
        or ``"M"``. Accuracy is judged by gold, and elsewhere by the item's other labelers. A
        period is marked where it differs from that labeler's others. If nobody has changed, the
        chance of any mark in the whole table is about 5% at most.
        """
        return monitor.monitor(self._state, period)

    def changes(self, earlier: "Fit") -> pd.DataFrame:
        """The items whose label differs from an earlier fit's, with its surest ones first."""
        return comparisons.changes(self.labels, labels_of(state_of(earlier)))

    def report(
        self,
        path: PathLike,
        *,
        truth: GoldLike | None = None,
        overwrite: bool = False,
        items: pd.DataFrame | Series | PathLike | None = None,
        precision: float | None = None,
    ) -> None:
        """Write one self-contained HTML page.

        Parameters
        ----------
        truth : optional
            Labels to score the fit against.
        items : DataFrame, Series or path, optional
            Each item's text or the path of its image, to show in the list for review. Paths
            start from the table's folder, or for a DataFrame from the working directory.
        precision : float, optional
            For the labels to accept and to review, as in :meth:`triage`. By default it is 0.95,
            or the highest of 0.9, 0.85 and 0.8 at which gold backs a quarter of the labels. Each
            of the four is then tested at 97.5%, so that the choice holds with 90% confidence.
        """
        from crowdstan._apps.report.page import report_writer  # It imports Matplotlib.

        plan = delivery(self._state, precision, truth)
        write_file(path, report_writer(self._state, truth, items, plan), overwrite=overwrite)

    def _predicted(self, votes: VotesLike | None, *side: Any) -> tuple[Problem, Array]:
        tables = SideTables.read(*side, as_given=self._state.encoder.classes is not None)
        problem = pose_new(self._state, votes, tables)
        probabilities = pipeline.predict(self._state, problem)
        check_batch(self._state, problem)
        return problem, probabilities

    def _preview(self) -> pd.DataFrame:
        return self.labels
