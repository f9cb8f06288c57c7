"""BBMC: the model, and its fit with active learning."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._bbmc.gibbs import LIMITS
from crowdstan._bbmc.one_step import UTILITIES, Scorer
from crowdstan._bbmc.problem import PreferencePrior, PreferenceProblem, on_items, two_classes
from crowdstan._bbmc.result import PreferenceResult, own_scale_beta
from crowdstan._bbmc.task import PreferenceGibbs, PreferenceTask
from crowdstan._inference.engines import registry
from crowdstan._inference.engines.options import Options
from crowdstan._inference.runner import Runner
from crowdstan._inference.stan_data import whole_program
from crowdstan._reading.merge import merge_votes
from crowdstan._reading.names import extend, locate, names_in
from crowdstan._reading.read import VotesLike, read_votes
from crowdstan._reading.side.coding import FeatureCoding
from crowdstan._reading.side.features import FeaturesLike, read_features
from crowdstan._reading.votes import labeler_position
from crowdstan._support.errors import (
    InputError,
    advice,
    check_choice,
    check_count,
    check_positive,
    counted,
    listing,
    warn,
)
from crowdstan._support.types import Array, Name, Seed

_WARMUP = 1000
_WARM_WARMUP = 50  # For chains that go on from an earlier fit's.
_STAN_METHODS = ("nuts", "advi", "fullrank", "pathfinder", "laplace")
MOST_STAN_PREFERENCES = 4  # Stan sums over all 2^K rows of Z.

registry.register(PreferenceGibbs())


class PreferenceModel:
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
        check_count("max_preferences", max_preferences)
        check_positive("alpha", alpha)
        check_positive("sigma", sigma)
        self.max_preferences = int(max_preferences)
        self.alpha = alpha
        self.sigma = sigma
        self.intercept = bool(intercept)
        self.standardize = bool(standardize)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}\n"
            f"  beta = z @ gamma, with {self.max_preferences} preferences at most\n"
            f"  gamma ~ Normal(0, {self.sigma:g})"
            f"{', on standardised features' if self.standardize else ''}\n"
            f"  z ~ Bernoulli(share); share ~ Beta({self.alpha:g} / {self.max_preferences}, 1)"
        )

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
            ``"gibbs"``, or with at most 4 preferences ``"nuts"`` or an approximation of Stan's.
        seed : int, optional
        **options
            As for :meth:`CrowdModel.fit`, with a warmup of 1000.
        """
        method = "gibbs" if method == "auto" else method
        if method in _STAN_METHODS and self.max_preferences > MOST_STAN_PREFERENCES:
            raise InputError(
                advice("{method}", method=method),
                " sums over 2^K patterns, so it needs max_preferences of "
                f"{MOST_STAN_PREFERENCES} or less, not {self.max_preferences}. ",
                advice("Use {method}.", method="gibbs"),
            )
        problem, design = self._read(votes, features)
        return self._fit(problem, design, method, seed, {"warmup": _WARMUP}, options)

    def stan_code(self) -> str:
        """The Stan program, as one text. It takes at most 4 preferences."""
        return whole_program("preference").text()

    def stan_data(self, votes: VotesLike, features: FeaturesLike) -> dict[str, Any]:
        """The data for :meth:`stan_code`, with the features as the model scales them."""
        prior = PreferencePrior(self.max_preferences, self.alpha, self.sigma)
        if prior.max_preferences > MOST_STAN_PREFERENCES:
            raise InputError(f"Stan needs max_preferences of {MOST_STAN_PREFERENCES} or less.")
        task = PreferenceTask(type(self).__name__, prior, self._read(votes, features)[0])
        return task.stan_job(Options(0)).data

    def _read(
        self, votes: VotesLike, features: FeaturesLike
    ) -> tuple[PreferenceProblem, FeatureCoding]:
        read = two_classes(read_votes(votes))
        table = read_features(features, votes=read)
        if read.gold is not None:
            warn(
                f"Left out the export's {counted(len(read.gold), 'gold mark')}. To use them, add "
                "them to the votes under a labeler of their own."
            )
        design = FeatureCoding.learn(table, intercept=self.intercept, standardize=self.standardize)
        return PreferenceProblem(on_items(read, table.index), design.scaled(table)), design

    def _fit(
        self,
        problem: PreferenceProblem,
        design: FeatureCoding,
        method: str,
        seed: Seed,
        defaults: dict[str, int],
        given: dict[str, Any],
        starts: list[tuple[Array, Array]] | None = None,
    ) -> "PreferenceFit":
        prior = PreferencePrior(self.max_preferences, self.alpha, self.sigma)
        task = PreferenceTask(type(self).__name__, prior, problem, starts)
        runner = Runner.of(task, method, seed, given, **defaults)
        axes = {"beta": [problem.votes.labelers, pd.Index(design.names)]}
        draws = runner.draws(
            task,
            lambda raw: ({"beta": own_scale_beta(raw["z"], raw["gamma"], design)}, axes),
            **LIMITS,
        )
        settings = prior._asdict() | {"intercept": self.intercept, "standardize": self.standardize}
        run = runner.record(task.name, settings)
        run.warn_if_unconverged()
        return PreferenceFit(run, problem, design, draws["z"], draws["gamma"])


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
        votes = self._problem.votes
        position = labeler_position(self._problem.votes, target)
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
        gain = np.full(len(rows), -np.inf)
        who = np.zeros(len(rows), dtype=int)
        for labeler in asked:
            scores = scorer.scores(self._problem.x[rows], labeler, utility)
            scores[np.isin(rows, votes.codes.item[votes.codes.labeler == labeler])] = -np.inf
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
        defaults = {"chains": chains, "draws": draws, "warmup": _WARM_WARMUP}
        chosen = registry.check_options(PreferenceGibbs(), seed, options, **defaults)
        items = self._problem.votes.items
        x = self._problem.x
        if features is not None:
            table = read_features(features)
            items, rows = extend(items, table.index)
            x = np.pad(x, ((0, len(items) - len(x)), (0, 0)))
            x[rows] = self._design.scaled(table)
        new = on_items(two_classes(read_votes(votes), self._problem.votes.classes), items)
        problem = PreferenceProblem(merge_votes(replace(self._problem.votes, items=items), new), x)

        joined = len(problem.votes.labelers) - len(self._problem.votes.labelers)
        ends = [(c % chains, -1 - c // chains % draws) for c in range(chosen.chains)]
        starts = [(np.pad(self._z[end], ((0, joined), (0, 0))), self._gamma[end]) for end in ends]
        model = PreferenceModel(**self._run.settings)
        return model._fit(problem, self._design, "gibbs", seed, defaults, options, starts)
