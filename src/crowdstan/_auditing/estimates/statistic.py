"""Any weighted statistic of the true labels, corrected by the audit."""

import numpy as np

from crowdstan._auditing.audited import Audited
from crowdstan._auditing.estimates.estimate import Estimate, estimate_of, spanning
from crowdstan._auditing.estimates.estimator import Confidence, PseudoItems
from crowdstan._auditing.estimates.jackknife import Jackknife, Statistic
from crowdstan._auditing.estimates.means import drawn_share, of_items_like_these
from crowdstan._auditing.estimates.sample import samples, too_little
from crowdstan._auditing.estimates.view import labelers_view
from crowdstan._auditing.weights import effective_size
from crowdstan._support.errors import InputError, check_count, warn
from crowdstan._support.types import Seed


def estimate(state: Audited, statistic: Statistic, confidence: Confidence, seed: Seed) -> Estimate:
    if not callable(statistic):
        raise InputError("statistic must be a function of a table with 'label' and 'weight'.")
    if seed is not None:
        check_count("seed", seed, 0)
    rng = np.random.default_rng(state.seed if seed is None else seed)
    readings = [sample for (sample,) in samples(state, [np.arange(state.problem.n_items)])]
    first = readings[0]
    if note := too_little(first.weights, first.clusters) if first.checked else first.note:
        warn(f"This estimate is the labelers' own view. {note}")
        said = first._replace(predicted=labelers_view(state), weights=0 * first.weights)
        readings = [said._replace(checked=False, note=note)]
    jackknives = (Jackknife(statistic, state.problem, sample, rng) for sample in readings)
    return spanning([_of_sample(own, confidence) for own in jackknives])


def _of_sample(jackknife: Jackknife, confidence: Confidence) -> Estimate:
    sample = jackknife.sample
    on_all = jackknife.on_all()
    count = jackknife.count
    if sample.checked:
        true, guessed, pseudo, limits = jackknife.on_gold()
        drawn = drawn_share(sample.weights, jackknife.block, count)
        units = effective_size(sample.weights, jackknife.block)
        parts = of_items_like_these(true, guessed, on_all, drawn, units)
    else:
        parts = of_items_like_these(on_all, on_all, on_all, np.ones(count), count)
        pseudo = PseudoItems(0 * on_all.deviations, 0 * on_all.deviations, 1)
        limits = np.array([-np.inf, np.inf])
    sizes = int(sample.is_gold.sum()), len(sample.items)
    return estimate_of(parts, pseudo, limits, sizes, confidence, sample.note, jackknife.names)
