"""BBMC: the model, and its fit with active learning."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._engines.budget import check_preference_budget
from crowdstan._engines.gibbs import run_gibbs
from crowdstan._engines.options import Options, Sample, check_options
from crowdstan._engines.stan import run_advi, run_nuts
from crowdstan._errors import InputError, check_choice, check_count, counted, listing, warn
from crowdstan._models.design import Design
from crowdstan._models.one_step import UTILITIES, Scorer
from crowdstan._models.preference import (
    MOST_STAN_PREFERENCES,
    PreferenceProblem,
    PreferenceSpec,
    on_items,
    two_classes,
)
from crowdstan._results.base import Run
from crowdstan._results.diagnostics import chain_diagnostics, variational_diagnostics
from crowdstan._results.preference import PreferenceResult, own_scale_beta
from crowdstan._results.record import timing_since
from crowdstan._types import Array, Name, Seed
from crowdstan._votes.features import FeaturesLike, read_features
from crowdstan._votes.merge import merge_votes
from crowdstan._votes.names import extend, locate, names_in
from crowdstan._votes.read import VotesLike, read_votes
from crowdstan._votes.votes import labeler_position

# Beta jumps when a labeler takes up a preference, so 1.01 would take very long runs.
_RHAT_LIMIT, _LEAST_ESS = 1.1, 40
_WARM_WARMUP = 50


class PreferenceModel(PreferenceSpec):
    """BBMC (Wauthier and Jordan), for two-class tasks on which labelers differ systematically.

    Labeler l votes +1 with probability ``Phi(x . beta[l])``, where ``beta[l]`` is the sum of
    the preferences that l holds. Labelers who share a preference inform each other.

    Parameters
    ----------
    max_preferences : int
        K in the finite Beta-Bernoulli prior. The fit uses as many as it needs.
    alpha : float
        About how many preferences a labeler is expected to hold.
    sigma : float
        The prior sd of a preference's weights.
    intercept : bool
        Add a constant feature.
    standardize : bool
        Apply the prior to standardised features. ``beta`` is reported on their own scale.
    """

    def __init__(
        self,
        max_preferences: int = 10,
        alpha: float = 1.0,
        sigma: float = 1.0,
        intercept: bool = True,
        standardize: bool = True,
    ) -> None:
        super().__init__(max_preferences, alpha, sigma, intercept, standardize)

    def fit(
        self,
        votes: VotesLike,
        features: FeaturesLike,
        method: str = "gibbs",
        *,
        seed: Seed = None,
        **options: Any,
    ) -> "PreferenceFit":
        """Infer every labeler's weights.

        Parameters
        ----------
        votes : DataFrame, path or Votes
            Votes between two classes, of which the one that sorts last is +1; or the
            answers to one yes/no question.
        features : DataFrame or path
            Indexed by item. Items without votes are those that ``suggest`` can add.
            A categorical column becomes a 0/1 column per category.
        method : str
            ``"gibbs"``, or with at most 4 preferences ``"nuts"`` or ``"advi"``.
        seed : int, optional
        **options
            As for :meth:`CrowdModel.fit`, with a warmup of 1000.
        """
        check_choice("method for PreferenceModel", method, ("gibbs", "nuts", "advi"))
        chosen = check_options(method, seed, options, warmup=1000)
        if method != "gibbs" and self.max_preferences > MOST_STAN_PREFERENCES:
            raise InputError(
                f"method={method!r} sums over 2^K patterns, so it needs max_preferences of "
                f"{MOST_STAN_PREFERENCES} or less, not {self.max_preferences}. Use method='gibbs'."
            )
        read, table = two_classes(read_votes(votes)), read_features(features)
        if read.gold is not None:
            warn(
                f"Left out the export's {counted(len(read.gold), 'gold mark')}. To use them, add "
                "them to the votes under a labeler of their own."
            )
        design = Design.learn(table, intercept=self.intercept, standardize=self.standardize)
        problem = PreferenceProblem(on_items(read, table.index), design.scaled(table))
        return self._fit(problem, design, method, chosen)

    def _fit(
        self,
        problem: PreferenceProblem,
        design: Design,
        method: str,
        options: Options,
        starts: list[tuple[Array, Array]] | None = None,
    ) -> "PreferenceFit":
        self._check_scale(problem)
        check_preference_budget(method, problem, options, self.max_preferences)
        began = time.perf_counter()
        sample = self._sample(problem, method, options, starts)
        inferred, z, gamma = time.perf_counter(), sample.draws["z"], sample.draws["gamma"]
        if sample.elbo is not None:
            diagnostics = variational_diagnostics(sample.elbo, sample.settled)
        else:
            diagnostics = chain_diagnostics(
                {"beta": own_scale_beta(z, gamma, design)},
                {"beta": [problem.votes.labelers, pd.Index(design.names)]},
                int(np.sum(sample.sample_stats.get("diverging", 0))),
                rhat_limit=_RHAT_LIMIT,
                least_ess=_LEAST_ESS,
            )
        timing = timing_since(began, inferred, sample.compile_seconds)
        name, settings = type(self).__name__, self._settings()
        run = Run(name, settings, method, options.seed, diagnostics, timing, sample.sample_stats)
        run.warn_if_unconverged()
        return PreferenceFit(run, problem, design, z, gamma)

    def _sample(
        self,
        problem: PreferenceProblem,
        method: str,
        options: Options,
        starts: list[tuple[Array, Array]] | None,
    ) -> Sample:
        if method == "gibbs":
            return run_gibbs(self, problem, options, starts)
        rough = run_gibbs(self, problem, Options(options.seed, 1, 500, 1, progress=False))
        z, gamma = rough.draws["z"][0, 0], rough.draws["gamma"][0, 0]
        job = self._stan_job(problem, z, gamma, options.rng().spawn(2)[1])
        sample = (run_nuts if method == "nuts" else run_advi)(job, options)
        return replace(sample, compile_seconds=sample.compile_seconds + rough.compile_seconds)


class PreferenceFit(PreferenceResult):
    """Every labeler's weights. :meth:`PreferenceModel.fit` makes it.

    ``posterior["beta"]`` has the axes (chain, draw, labeler, feature).
    """

    def suggest(
        self,
        n: int,
        target: Name,
        *,
        labelers: Iterable[Name] | None = None,
        items: Iterable[Name] | None = None,
        utility: str = "mean",
    ) -> pd.DataFrame:
        """The queries that would teach most about one labeler's weights.

        Parameters
        ----------
        n : int
            How many. Each is about a different item, and none has been answered.
        target : labeler
            Whose votes are to be predicted, often the gold labeler.
        labelers, items : list, optional
            Who may be asked, and about what. By default everybody, and every item with features.
        utility : {"mean", "entropy"}
            The expected squared shift of the target's mean weights, or drop in their entropy.

        Returns
        -------
        DataFrame
            ``item, labeler, gain``, best first. Gains rank queries; their size means little.
        """
        check_count("n", n)
        check_choice("utility", utility, UTILITIES)
        votes, position = self.votes, labeler_position(self.votes, target)
        asked = list(range(len(votes.labelers)))
        if labelers is not None:
            asked = [labeler_position(votes, name) for name in names_in(labelers, "labelers")]
        rows = np.arange(len(votes.items))
        if items is not None:
            rows = locate(votes.items, named := names_in(items, "items"))
            if (rows < 0).any():
                raise InputError(f"The fit has no features for {listing(named[rows < 0])}.")

        z, gamma = (a.reshape(-1, *a.shape[2:]) for a in (self._z, self._gamma))
        scorer = Scorer(self._problem, z, gamma, self._run.settings["sigma"], position)
        gain, who = np.full(len(rows), -np.inf), np.zeros(len(rows), dtype=int)
        for labeler in asked:
            scores = scorer.scores(self._problem.x[rows], labeler, utility)
            scores[np.isin(rows, votes._codes.item[votes._codes.labeler == labeler])] = -np.inf
            who[scores > gain] = labeler
            gain = np.maximum(gain, scores)
        best = np.argsort(-gain, kind="stable")[: min(n, np.isfinite(gain).sum())]
        return pd.DataFrame(
            {
                "item": votes.items[rows[best]],
                "labeler": votes.labelers[who[best]],
                "gain": gain[best],
            }
        )

    def update(
        self,
        votes: VotesLike,
        features: FeaturesLike | None = None,
        *,
        seed: Seed = None,
        **options: Any,
    ) -> "PreferenceFit":
        """A new fit with these votes added, by Gibbs chains that go on from this fit's.

        ``features`` adds rows for new items. The options are those of ``fit``; the warmup is
        50, and the chains and draws are as many as here.
        """
        chains, draws = self._z.shape[:2]
        chosen = check_options(
            "gibbs", seed, options, chains=chains, draws=draws, warmup=_WARM_WARMUP
        )
        items, x = self.votes.items, self._problem.x
        if features is not None:
            table = read_features(features)
            items, rows = extend(items, table.index)
            x = np.pad(x, ((0, len(items) - len(x)), (0, 0)))
            x[rows] = self._design.scaled(table)
        new = on_items(two_classes(read_votes(votes), self.votes.classes), items)
        problem = PreferenceProblem(merge_votes(replace(self.votes, items=items), new), x)

        joined = len(problem.votes.labelers) - len(self.votes.labelers)
        ends = [(c % chains, -1 - c // chains % draws) for c in range(chosen.chains)]
        starts = [(np.pad(self._z[end], ((0, joined), (0, 0))), self._gamma[end]) for end in ends]
        model = PreferenceModel(**self._run.settings)
        return model._fit(problem, self._design, "gibbs", chosen, starts)
