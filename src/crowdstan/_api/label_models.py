"""The three label models."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crowdstan._engines import cavi
from crowdstan._engines.bbvi import fit_bbvi
from crowdstan._engines.budget import check_budget
from crowdstan._engines.options import Options, check_options
from crowdstan._engines.stan import run_advi, run_nuts
from crowdstan._errors import InputError, check_choice, counted, warn
from crowdstan._models.belief import Belief, LabelSpec, StanJob
from crowdstan._models.crowd import CrowdSpec
from crowdstan._models.kinds import Kind
from crowdstan._models.paper import DawidSkeneSpec, PaperSpec, YesNoSpec
from crowdstan._models.problem import Problem, kinds_in
from crowdstan._results.assemble import Assembly
from crowdstan._results.fit import Fit
from crowdstan._results.posterior import Factored
from crowdstan._types import Array, Seed
from crowdstan._votes.gold import GoldLike, match_gold
from crowdstan._votes.names import locate
from crowdstan._votes.read import VotesLike, read_votes
from crowdstan._votes.votes import Votes

_ROUGH_SWEEPS, _ROUGH_TOLERANCE = 200, 0.005  # Enough to start Stan from.
_COLUMNS = {Kind.YES_NO: "item, labeler, question, answer", Kind.FULL: "item, labeler, label"}


class LabelModel(LabelSpec):
    def fit(
        self,
        votes: VotesLike,
        gold: GoldLike | None = None,
        *,
        method: str = "nuts",
        seed: Seed = None,
        **options: Any,
    ) -> Fit:
        """Infer each item's class and each labeler's habits.

        Parameters
        ----------
        votes : DataFrame, path or Votes
            See :func:`read_votes`.
        gold : Series, mapping, DataFrame or path, optional
            The known class of some items.
        method : str
            ``"nuts"``, ``"advi"``, ``"cavi"`` or, for the paper's two models, ``"bbvi"``.
        seed : int, optional
            Makes the fit repeatable.
        **options
            ``chains`` (4), ``warmup`` (500), ``draws`` (1000 per chain), ``output_dir``
            (keeps Stan's files) and ``progress`` (by default on a terminal or in a
            notebook), each used by the methods that have such a thing. NUTS also takes
            ``adapt_delta``, the variational methods ``iterations`` (1000), and CAVI
            ``warm_start``, an earlier fit.

        Warns
        -----
        ConvergenceWarning
            Where the result shouldn't be trusted, with what to try.
        """
        chosen = self._options(method, seed, options)
        return self._fit(self._problem(votes, gold), method, chosen)

    def _options(self, method: str, seed: Seed, options: dict[str, Any]) -> Options:
        check_choice(f"method for {type(self).__name__}", method, self._methods)
        return check_options(method, seed, options)

    def _check_kinds(self, votes: Votes) -> None:
        for kind in kinds_in(votes):
            if kind not in self._kinds:
                other = "YesNoModel" if kind is Kind.YES_NO else "DawidSkeneModel"
                raise InputError(
                    f"{type(self).__name__} reads {self._kinds[0].wording} votes (columns "
                    f"{_COLUMNS[self._kinds[0]]}), but there are {kind.wording} votes. "
                    f"Use {other} for those, or CrowdModel for either kind or both."
                )

    def _problem(self, votes: VotesLike, gold: GoldLike | None) -> Problem:
        read = read_votes(votes)
        if not len(read):
            raise InputError("There are no votes to fit. Planner can choose the first questions.")
        self._check_kinds(read)
        problem = Problem(*match_gold(read, gold), kinds_in(read))
        if problem.n_classes > max(50, len(read) / 3):
            warn(
                f"{counted(len(read), 'vote')} name {problem.n_classes:,} classes. If that "
                "column holds ids or free text, name the right one with columns=."
            )
        return problem

    def _fit(
        self, problem: Problem, method: str, options: Options, job: StanJob | None = None
    ) -> Fit:
        check_budget(method, problem, options, pooled=isinstance(self, CrowdSpec))
        assembly = Assembly(self, problem, method, options)
        if method == "cavi":
            start, belief = _warm_start(options.warm_start, problem)
            return assembly.from_approximation(
                cavi.ascend(self, problem, sweeps=options.iterations, start=start, belief=belief)
            )
        if method == "bbvi":
            assert isinstance(self, PaperSpec)
            return assembly.from_approximation(
                fit_bbvi(self, problem, iterations=options.iterations, rng=options.rng())
            )
        rough = cavi.ascend(self, problem, sweeps=_ROUGH_SWEEPS, tolerance=_ROUGH_TOLERANCE).belief
        run = run_nuts if method == "nuts" else run_advi
        return assembly.from_sample(run(job or self._stan_job(problem, rough), options), rough)


class PaperModel(LabelModel, PaperSpec):
    def credibility(
        self,
        votes: VotesLike,
        gold: GoldLike,
        method: str = "nuts",
        *,
        seed: Seed = None,
        **options: Any,
    ) -> Fit:
        """The credibility stage alone: a fit to the votes on gold items.

        It takes the arguments of :meth:`fit`. ``method="cavi"`` is exact here.
        """
        chosen = self._options(method, seed, options)
        problem = self._problem(votes, gold)
        if not problem.has_gold_votes:
            raise InputError("The credibility stage needs gold labels for items that have votes.")
        problem = problem.only(problem.gold_items)
        return self._fit(problem, method, chosen, self._credibility_job(problem))


class YesNoModel(PaperModel, YesNoSpec):
    """The yes/no model of Saldias, Protopapas and Pichara (2019), as published.

    Asked whether an item of class k is of class q, labeler j says yes with probability
    ``theta[j, k, q] ~ Beta(alpha, beta)``. Classes are drawn from ``pi ~ Dirichlet``.

    Parameters
    ----------
    prior : (alpha, beta), optional
        Two numbers, or two arrays of (true class, asked class), with a leading labeler axis
        if wanted. The default is the authors' (0.5, 0.5). Without gold it is (2, 0.5) on
        the diagonal and (0.5, 2) off it, since nothing else would name the classes.
    class_prior : float or array
        The Dirichlet prior on ``pi``.
    """

    def __init__(self, prior: ArrayLike | None = None, *, class_prior: ArrayLike = 1.0) -> None:
        super().__init__(prior, class_prior)


class DawidSkeneModel(PaperModel, DawidSkeneSpec):
    """Bayesian Dawid-Skene with a gold stage: the yes/no paper's ABCD baseline.

    Shown an item of class k, labeler j votes from ``confusion[j, k] ~ Dirichlet(prior)``.

    Parameters
    ----------
    prior : float or array, optional
        A number, or an array of (true class, voted class), with a leading labeler axis if
        wanted. The default is 0.5. Without gold, its diagonal is 1 + K / 2 for K classes.
    class_prior : float or array
        The Dirichlet prior on ``pi``.
    """

    def __init__(self, prior: ArrayLike | None = None, *, class_prior: ArrayLike = 1.0) -> None:
        super().__init__(prior, class_prior)


class CrowdModel(LabelModel, CrowdSpec):
    """The recommended model, for yes/no votes, full votes or both.

    Parameters
    ----------
    pooling : bool
        Learn a prior from the whole crowd, so that a labeler with few votes is judged sensibly.
    look_alikes : bool
        Learn from gold items how often one class passes for another with every labeler.
        Without gold this can't be learned, and confidence is optimistic.
    gold_by_class : bool
        Gold items were picked by class, and so say nothing about prevalence.
    """

    def __init__(
        self, *, pooling: bool = True, look_alikes: bool = True, gold_by_class: bool = False
    ) -> None:
        super().__init__(pooling, look_alikes, gold_by_class)


MODELS: dict[str, type[LabelModel]] = {
    "crowd": CrowdModel,
    "yes-no": YesNoModel,
    "dawid-skene": DawidSkeneModel,
}


def check_label_model(model: object) -> None:
    if not isinstance(model, LabelModel):
        raise InputError(
            f"model must be CrowdModel(), YesNoModel() or DawidSkeneModel(), not {model!r}."
        )


def _warm_start(earlier: object, problem: Problem) -> tuple[Array | None, Belief | None]:
    """An earlier fit's items and crowd-level prior, matched by name."""
    if earlier is None:
        return None, None
    if not isinstance(earlier, Fit):
        raise InputError(f"warm_start must be an earlier Fit, not {type(earlier).__name__}.")
    classes = locate(earlier.votes.classes, problem.votes.classes, classes=True)
    if len(earlier.votes.classes) != problem.n_classes or (classes < 0).any():
        raise InputError("warm_start has other classes than these votes. Fit without it.")

    joint = earlier._posterior.joint()
    apparent = earlier._probabilities @ np.linalg.pinv(joint / joint.sum(axis=0)).T
    apparent = np.maximum(apparent[:, classes], 1e-300)
    start, items = problem.start().probabilities, locate(earlier.votes.items, problem.votes.items)
    kept = (items >= 0) & (problem.gold < 0)
    start[kept] = (apparent / apparent.sum(axis=1, keepdims=True))[items[kept]]

    belief = earlier._posterior.belief if isinstance(earlier._posterior, Factored) else None
    if belief is None or belief.pool is None or (classes != np.arange(len(classes))).any():
        return start, None
    skill = np.append(belief.pool.skill, 0)[locate(earlier.votes.labelers, problem.votes.labelers)]
    return start, replace(belief, pool=belief.pool.with_skill(skill))
