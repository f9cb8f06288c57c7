"""The latent class model as a whole: its program, its prior and its effects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import xlog1py, xlogy

from crowdstan._auditing.label_table import INTERVAL
from crowdstan._inference.engines.protocols import Workload
from crowdstan._inference.stan_data import Program, StanJob, whole_program
from crowdstan._labels.annotation.protocols import Dims, Factors
from crowdstan._labels.latent_class import prior, program, variables
from crowdstan._labels.latent_class.design import GROUPS, Design, by_item, by_vote
from crowdstan._labels.latent_class.formula import Formula, Terms
from crowdstan._labels.latent_class.likelihood import DifficultyLikelihood, flat
from crowdstan._labels.latent_class.quadrature import Nodes
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, advice, listing
from crowdstan._support.types import Array, Draws, Index

# Rough seconds of a gradient: per vote and class, per node of those, and per answer probability.
_PER_VOTE = 2e-8
_PER_NODE = 6e-10
_PER_CELL = 3e-7
_LEAPFROGS = 31
_BUSY = 0.95  # The nodes are close enough for the items that hold this share of the votes.
_SMALLER = advice("Ask for fewer {draws}, or try {method}.", method="advi")
_WORKINGS = (
    "attenuation labeler_shift skill_raw marginal_raw skill marginal expected advantage contrast "
    "difficulty_sd mistake"
)


@dataclass(frozen=True, eq=False)
class LatentClass:
    """``fitted`` holds what it has taken from the fitted votes."""

    accuracy: Formula
    prevalence: Formula
    difficulty: bool
    beta_priors: Callable[[Problem], Array]  # On (2, labeler, class).
    fitted: tuple[DifficultyLikelihood, Design] | None = None
    dims: ClassVar[Dims] = variables.DIMS

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.accuracy.columns + self.prevalence.columns))

    @property
    def likelihood(self) -> DifficultyLikelihood:
        assert self.fitted
        return self.fitted[0]

    @property
    def design(self) -> Design:
        assert self.fitted
        return self.fitted[1]

    @property
    def labelers_to_identify(self) -> int:
        """Difficulty takes one more than Dawid-Skene's three, and populations spare one."""
        return 3 + self.difficulty - bool(len(self.likelihood.prevalence.names))

    def for_problem(self, problem: Problem) -> "LatentClass":
        if self.fitted:
            return self
        compared = problem.labelers_per_item.max() > 1 or problem.has_gold_votes
        if not compared and not self.beta_priors(problem).all():
            raise InputError(
                "No item has a second labeler or a known label, so these votes identify nothing. "
                "Add either, or give priors on both sensitivity and specificity."
            )
        formula = self.prevalence
        if problem.side and problem.side.n_groups > 1:
            formula = formula.plus(GROUPS)
        votes = np.quantile(problem.votes_per_item[problem.votes.codes.item], _BUSY)
        likelihood = DifficultyLikelihood(
            Terms.learn(self.accuracy, by_vote(problem)),
            Terms.learn(formula, by_item(problem, formula)),
            Nodes.for_votes(votes) if self.difficulty else Nodes.none(),
            problem.kinds,
        )
        return replace(self, fitted=(likelihood, likelihood.design(problem)))

    def coordinates(self, problem: Problem) -> dict[str, Index]:
        classes = problem.votes.classes
        names = (name for kind in problem.kinds for name in kind.question_names(classes.tolist()))
        return {
            "question": pd.Index(["which class" if n is None else f"{n}?" for n in names]),
            "accuracy_term": self.likelihood.accuracy.names,
            "prevalence_term": self.likelihood.prevalence.names,
            "other_class": classes[1:],
        }

    def workload(self, problem: Problem) -> Workload:
        votes = len(self.design.patterns(problem).votes)
        per_vote = _PER_VOTE + _PER_NODE * len(self.likelihood.nodes.node)
        gradient = votes * problem.n_classes * per_vote + _PER_CELL * problem.n_cells
        return Workload(2 * problem.n_cells, gradient, _LEAPFROGS, _SMALLER, _SMALLER)

    def program(self) -> Program:
        return whole_program("latent_class")

    def stan_job(self, problem: Problem, pilot: Factors, edited: str | None) -> StanJob:
        """An edit may tell equal items apart, so an edited program gets each of them."""
        patterns = self.design.patterns(problem, merged=not edited)
        given = self.likelihood, problem, self.design
        data = program.stan_data(*given, patterns, self._by_question(problem), pilot)

        def decode(stan: Mapping[str, Array]) -> Draws:
            empty = ["gamma"] * (not data["E"]) + ["beta"] * (not data["D"])
            if lost := [name for name in variables.PARAMETERS if name not in (*stan, *empty)]:
                raise InputError(
                    advice("{stan_code} must keep "),
                    f"{listing(lost)}, since the tables follow from that.",
                )
            shipped = {*variables.PARAMETERS, *_WORKINGS.split()}
            added = {name: x for name, x in stan.items() if name not in shipped and x.size}
            return variables.public_draws(*given, stan) | added

        own = self.program().edited_to(edited) if edited else self.program().without_log_joint()
        return StanJob(own, data, {}, decode, partial(program.start, data, pilot))

    def prior_draw(self, problem: Problem, rng: np.random.Generator) -> Draws:
        model = self.likelihood
        size, labelers = problem.n_classes, problem.n_labelers
        chance = program.chance(problem).ravel()
        advantage = rng.gamma(prior.ADVANTAGE[0], 1 / prior.ADVANTAGE[1])
        gamma_shape = len(model.prevalence.names), size
        stan = {
            "base_pi": rng.dirichlet(np.ones(size)),
            "gamma": prior.centred_normal(prior.GAMMA_SD / np.sqrt(2), gamma_shape, rng),
            "beta": rng.normal(0, prior.BETA_SD, len(model.accuracy.names)),
            "sigma": np.abs(rng.normal(0, prior.SIGMA_SD)) * self.difficulty,
            "crowd": chance
            + advantage
            + prior.centred_normal(prior.CONTRAST_SD, chance.shape, rng),
            "skill_sd": rng.lognormal(*prior.SKILL_SD),
            "labeler_sd": rng.lognormal(*prior.LABELER_SD),
            "mistake": rng.dirichlet(np.ones(size - 1), (labelers, size)),
        }
        skill = rng.normal(0, stan["skill_sd"], labelers)
        marginal = rng.normal(np.add.outer(stan["crowd"], skill), stan["labeler_sd"])
        log_odds = marginal / prior.attenuation(stan["sigma"])
        right, wrong = self._by_question(problem).reshape(2, labelers, -1).swapaxes(1, 2)
        if (given := right > 0).any():
            shift = self.design.labeler_means(labelers) @ (stan["beta"] / model.accuracy.sd)
            drawn = rng.beta(right[given], wrong[given])
            log_odds[given] = prior.log_odds_for(drawn, stan["sigma"], model.nodes)
            log_odds -= given * shift
        one = {
            name: np.asarray(x)[None, None] for name, x in (stan | {"log_odds": log_odds}).items()
        }
        draws = variables.public_draws(model, problem, self.design, one)
        return {name: values[0, 0] for name, values in draws.items()}

    def log_prior(self, problem: Problem, draws: Draws) -> Draws:
        """Up to constants."""
        model = self.likelihood
        above = draws["crowd_log_odds"] - program.chance(problem)
        advantage = above.mean(axis=(2, 3))
        contrasts = above.var(axis=(2, 3)) * above[0, 0].size / prior.CONTRAST_SD**2
        shape, rate = prior.ADVANTAGE
        found = {
            "crowd_log_odds": xlogy(shape - 1, advantage) - rate * advantage - contrasts / 2,
            "skill_sd": prior.log_normal_density(draws["skill_sd"], *prior.SKILL_SD),
            "labeler_sd": prior.log_normal_density(draws["labeler_sd"], *prior.LABELER_SD),
        }
        sigma = draws.get("difficulty_sd", 0 * advantage)
        own_log_odds = draws["log_odds"]
        if self.difficulty:
            found["difficulty_sd"] = -np.square(sigma / prior.SIGMA_SD) / 2
        if (beta := draws.get("accuracy_effect")) is not None:
            scaled = beta * model.accuracy.sd / prior.BETA_SD
            found["accuracy_effect"] = -np.square(scaled).sum(axis=2) / 2
            shifts = beta @ self.design.labeler_means(problem.n_labelers).T
            own_log_odds = own_log_odds + shifts[..., None, None]
        if (gamma := draws.get("prevalence_effect")) is not None:
            scaled = np.insert(gamma, 0, 0, axis=3) * model.prevalence.sd[:, None] / prior.GAMMA_SD
            found["prevalence_effect"] = -problem.n_classes * scaled.var(axis=3).sum(axis=2)
        right, wrong = self._by_question(problem)
        if (given := right > 0).any():
            chances = prior.marginal_chance(
                own_log_odds[:, :, given], sigma[..., None], model.nodes
            )
            logs = xlogy(right[given] - 1, chances) + xlog1py(wrong[given] - 1, -chances)
            found["log_odds"] = logs.sum(axis=2)
        return found

    def effects(self, problem: Problem, draws: Draws) -> pd.DataFrame:
        """A term that both formulas have says which it is of."""
        accuracy, prevalence = self.likelihood.accuracy.names, self.likelihood.prevalence.names
        others = problem.votes.classes[1:]
        names = list(accuracy) + [
            term + (f": {name}" if len(others) > 1 else " (prevalence)" * (term in accuracy))
            for term in prevalence
            for name in others
        ]
        count = draws["skill_sd"].size
        parts = (name for name in ("accuracy_effect", "prevalence_effect") if name in draws)
        values = np.hstack(
            [np.zeros((count, 0)), *(flat(draws, n).reshape(count, -1) for n in parts)]
        )
        low, high = np.quantile(values, INTERVAL, axis=0)
        of = ["accuracy"] * len(accuracy) + ["prevalence"] * (len(names) - len(accuracy))
        columns = {"effect": values.mean(axis=0), "low": low, "high": high, "of": of}
        return pd.DataFrame(columns, pd.Index(names, name="term"))

    def _by_question(self, problem: Problem) -> Array:
        questions = len(program.chance(problem))
        return self.beta_priors(problem)[:, :, None].repeat(questions, axis=2)
