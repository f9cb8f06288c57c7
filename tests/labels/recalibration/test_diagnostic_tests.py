"""Where errors are independent, the default is close to Bayes' rule."""

import itertools

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs

pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")


def fitted(table, **more):
    return cs.CrowdModel().fit(cs.read_votes(table, format="wide"), method="cavi", **more)


def test_hui_and_walters_children_who_are_positive_twice_are_positive():
    patterns = [[1, 1], [1, 0], [0, 1], [0, 0]] * 2
    results = pd.DataFrame(np.repeat(patterns, [14, 4, 9, 528, 887, 31, 37, 367], axis=0))
    site = pd.Series(["school"] * 555 + ["sanatorium"] * 1322)
    positive = fitted(results, groups=site).probabilities[1]
    assert positive[:14].min() > 0.85 and positive.iloc[-1] < 0.1


def test_experts_among_guessers_are_believed():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=(600, 1))
    right = rng.random((600, 33)) < np.repeat([0.95, 0.5], [3, 30])
    assert fitted(pd.DataFrame(np.where(right, truth, 1 - truth))).verdict.expected_errors < 30


def test_exact_counts_give_the_models_prevalence_and_sensitivities():
    sensitivity, specificity = np.array([[0.9, 0.8, 0.7, 0.85], [0.95, 0.9, 0.98, 0.85]])
    patterns = np.array(list(itertools.product([0, 1], repeat=4)))
    chance = 0.2 * np.where(patterns, sensitivity, 1 - sensitivity).prod(axis=1)
    chance += 0.8 * np.where(patterns, 1 - specificity, specificity).prod(axis=1)
    fit = fitted(pd.DataFrame(patterns.repeat((3000 * chance).round().astype(int), axis=0)))
    assert fit.prevalence()["share"][1] == pytest.approx(0.2, abs=0.012)
    found = fit.labelers_by_class.xs(1, level="class")["sensitivity"]
    np.testing.assert_allclose(found, sensitivity, atol=0.03)


def test_a_real_minority_class_isnt_doubled(real):
    fit = cs.CrowdModel().fit(real.truth_inference("d_jn-product").votes, method="cavi")
    assert fit.prevalence()["share"].min() < 0.175  # The truth is 0.122.


def test_each_rate_of_a_rare_class_lies_within_its_interval():
    rows = [(1, 1)] * 14 + [(1, 0), (0, 1)] * 3 + [(0, 0)] * 1478
    table = fitted(pd.DataFrame(rows)).labelers_by_class
    for rate in ("sensitivity", "specificity"):
        assert table[rate].between(table[f"{rate}_low"], table[f"{rate}_high"], "neither").all()
