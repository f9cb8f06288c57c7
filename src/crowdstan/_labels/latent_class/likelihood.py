"""The latent class model's likelihood in Python, for items, new votes and replicated ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit

from crowdstan._labels.annotation.likelihood import ItemDraws, Likelihood, count_of, item_blocks
from crowdstan._labels.annotation.posterior import thinned
from crowdstan._labels.latent_class.design import Design
from crowdstan._labels.latent_class.formula import Terms
from crowdstan._labels.latent_class.prior import attenuation
from crowdstan._labels.latent_class.quadrature import Nodes
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.problem import Problem
from crowdstan._support.budgets import SOME_DRAWS
from crowdstan._support.errors import InputError
from crowdstan._support.machine import in_threads, usable_cores
from crowdstan._support.softmax import log_softmax
from crowdstan._support.types import Array, Draws


@dataclass(frozen=True, eq=False)
class DifficultyLikelihood(Likelihood):
    accuracy: Terms
    prevalence: Terms
    nodes: Nodes
    kinds: tuple[VoteKind, ...]

    @property
    def has_difficulty(self) -> bool:
        return len(self.nodes.node) > 1

    def design(self, problem: Problem) -> Design:
        if strange := [kind.wording for kind in problem.kinds if kind not in self.kinds]:
            raise InputError(f"This fit had no {strange[0]} votes. Fit them with the others.")
        counts = [len(kind.questions(problem.n_classes)) for kind in self.kinds]
        starts = {kind.key: sum(counts[:place]) for place, kind in enumerate(self.kinds)}
        return Design.of(problem, self.accuracy, self.prevalence, starts)

    def item_draws(self, problem: Problem, draws: Draws) -> Iterator[ItemDraws]:
        return self.of_new_items(problem, draws, np.arange(problem.n_labelers), {})

    def of_new_items(
        self, problem: Problem, draws: Draws, labelers: Array, newcomer: Cells
    ) -> Iterator[ItemDraws]:
        for items, log_joint, _ in self._integrated(problem, draws, labelers):
            yield ItemDraws.of(items, log_joint)

    def class_priors(self, problem: Problem, draws: Draws, items: Array) -> Array:
        return np.asarray(np.exp(log_prevalence(self._w(problem)[items], draws)))

    def prior_covariates(self, problem: Problem) -> Array:
        return self._w(problem)

    def vote_chances(
        self, problem: Problem, draws: Draws, classes: Array, rng: np.random.Generator
    ) -> Iterator[Cells]:
        """Each item gets a new difficulty, so that a predictive check tests its distribution."""
        design = self.design(problem)
        item = problem.votes.codes.item
        log_odds, beta, sigma = parameters(draws)
        mistakes = _mistakes(draws, self.kinds, np.arange(problem.n_labelers))
        places = {kind: np.flatnonzero(problem.is_kind(kind)) for kind in problem.kinds}
        asked = {
            kind: kind.asked(problem.votes.codes.question[own], problem.n_classes)
            for kind, own in places.items()
        }
        for draw, of_items in enumerate(classes.T):
            true = of_items[item]
            hardness = sigma[draw] * rng.standard_normal(problem.n_items)
            own_log_odds = log_odds[draw, design.labeler, design.question, true]
            right = expit(own_log_odds + design.x @ beta[draw] - hardness[item])
            found = {}
            for kind, own in places.items():
                hits = kind.hits(problem.n_classes)[:, asked[kind], true[own]]
                wrong = 1 - hits
                if kind.answers_are_classes and mistakes is not None:
                    wrong = mistakes[draw, design.labeler[own], true[own]].T
                found[kind] = hits * right[own] + wrong * (1 - right[own])
            yield found

    def item_columns(self, problem: Problem, draws: Draws, labelers: Array) -> dict[str, Array]:
        if not self.has_difficulty:
            return {}
        means = []
        some = thinned(draws, SOME_DRAWS)
        for items, log_joint, difficulty in self._integrated(problem, some, labelers):
            chances = ItemDraws.of(items, log_joint).true
            gold = problem.gold[items]
            chances[gold >= 0] = np.eye(problem.n_classes)[gold[gold >= 0], :, None]
            means.append((chances * difficulty).sum(axis=1).mean(axis=1))
        return {"difficulty": np.concatenate(means)}

    def _w(self, problem: Problem) -> Array:
        if not len(self.prevalence.names):
            return np.zeros((problem.n_items, 0))
        return self.design(problem).w

    def _integrated(
        self, problem: Problem, draws: Draws, labelers: Array
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Blocks of items, with the log joint and the mean difficulty on (item, class, draw)."""
        from crowdstan._labels.latent_class.kernel import integrate

        design = self.design(problem)
        patterns = design.patterns(problem)
        by_vote = design.labeler, design.question, design.right, design.x
        labeler, question, right, x = (values[patterns.votes] for values in by_vote)
        votes = labeler.astype(int), question, right, np.ascontiguousarray(x)
        label = design.label[patterns.votes]
        spans = np.column_stack([patterns.first_vote[:-1], patterns.first_vote[1:]])

        log_odds, beta, sigma = parameters(draws)
        log_odds = np.concatenate([log_odds, _newcomer(draws)], axis=1).take(labelers, axis=1)
        odds = self.nodes.odds(sigma)
        mistakes = _mistakes(draws, self.kinds, labelers)
        edges = np.linspace(0, len(sigma), usable_cores() + 1).astype(int)
        parts = [slice(*ends) for ends in pairwise(edges)]
        if mistakes is not None:  # On (labeler, vote, class, draw), and 0 for a right vote.
            mistakes = np.log(mistakes + np.eye(problem.n_classes) + 1e-300).transpose(1, 3, 2, 0)

        for items in item_blocks(problem, draws):
            used, own = np.unique(patterns.of_item[items], return_inverse=True)

            def part(some: slice, spans: Array = spans[used]) -> Array:
                return integrate(
                    votes, log_odds[some], beta[some], odds[some], self.nodes[:], spans
                )

            logs, difficulty = np.concatenate(list(in_threads(part, parts)), axis=3)
            if mistakes is not None:
                for row, span in zip(logs, spans[used], strict=True):
                    full = np.arange(*span)[label[slice(*span)] >= 0]
                    row += mistakes[labeler[full], label[full]].sum(axis=0)
            yield items, logs[own] + log_prevalence(design.w[items], draws), difficulty[own]


def flat(draws: Draws, name: str) -> Array:
    """With the chains end to end."""
    return draws[name].reshape(-1, *draws[name].shape[2:])


def parameters(draws: Draws) -> tuple[Array, Array, Array]:
    """The labelers' log-odds, the effects on accuracy and sigma, each with the draws first."""
    count = len(log_odds := flat(draws, "log_odds"))
    beta = flat(draws, "accuracy_effect") if "accuracy_effect" in draws else np.zeros((count, 0))
    sigma = flat(draws, "difficulty_sd") if "difficulty_sd" in draws else np.zeros(count)
    return np.ascontiguousarray(log_odds), np.ascontiguousarray(beta), sigma


def log_prevalence(w: Array, draws: Draws) -> Array:
    """On (item, class, draw)."""
    if "prevalence_effect" not in draws:
        return np.broadcast_to(np.log(flat(draws, "pi").T), (len(w), *flat(draws, "pi").T.shape))
    scores = np.tile(np.log(flat(draws, "base_pi").T), (len(w), 1, 1))
    scores[:, 1:] += np.einsum("ie,sek->iks", w, flat(draws, "prevalence_effect"))
    return log_softmax(scores)


def _newcomer(draws: Draws) -> Array:
    """The log-odds of a labeler who is drawn from the crowd, averaged over that draw."""
    spread = np.hypot(flat(draws, "skill_sd"), flat(draws, "labeler_sd"))
    scale = attenuation(spread) / attenuation(parameters(draws)[2])
    return np.asarray(flat(draws, "crowd_log_odds") * scale[:, None, None])[:, None]


def _mistakes(draws: Draws, kinds: tuple[VoteKind, ...], labelers: Array) -> Array | None:
    """On (draw, labeler, class, vote): a wrong vote's chances, which the marginal matrix keeps."""
    classes = draws["pi"].shape[-1]
    full = [kind for kind in kinds if kind.answers_are_classes]
    if classes == 2 or not full:
        return None
    even = np.ones((count_of(draws), 1, classes, classes))
    wrong = np.concatenate([flat(draws, full[0].variable) + 1e-300, even], axis=1)[:, labelers]
    wrong *= 1 - np.eye(classes)
    return np.asarray(wrong / wrong.sum(axis=3, keepdims=True))
