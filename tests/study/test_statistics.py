"""Each statistic against a case worked by hand or by brute force."""

from itertools import product
from math import inf, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optrank.study import statistics


def test_shifted_geometric_mean():
    # (1 + 1)(3 + 1)(7 + 1) = 64, whose cube root is 4
    assert statistics.shifted_geometric_mean([1, 3, 7], 1) == pytest.approx(3)
    assert statistics.shifted_geometric_mean([[2, 6], [8, 15]], 0) == pytest.approx([4, sqrt(90)])
    assert statistics.shifted_geometric_mean([6, 15], 10) == pytest.approx(10)


def test_profile_with_a_tie_a_failure_and_a_row_that_nobody_solves():
    times = [[1, 2], [6, 2], [5, 5], [4, inf], [inf, inf]]
    assert statistics.performance_ratios(times).tolist() == [[1, 2], [3, 1], [1, 1], [1, inf], [inf, inf]]
    shares = statistics.performance_profile(times, [1, 1.99, 2, 3, 1e9])
    assert shares.tolist() == [[0.6, 0.4], [0.6, 0.4], [0.6, 0.6], [0.8, 0.6], [0.8, 0.6]]


def test_primal_gap_follows_berthold():
    gaps = statistics.primal_gap([20, 10, -5, np.nan, 0, -8, 3], [10, 10, 5, 5, 0, -10, 0])
    assert gaps == pytest.approx([0.5, 0, 1, 1, 0, 0.2, 1])


def test_integrals_and_means_of_step_functions():
    # Run 0: 1 until 2 s, 0.5 until 6 s, then 0. Run 1 never steps. Run 2: 0.25 from 4 s, and a step past its horizon.
    steps = np.array([0, 0, 2, 2]), np.array([2.0, 6, 4, 30]), np.array([0.5, 0, 0.25, 0])
    assert statistics.integrals(*steps, np.array([10.0, 10, 8])) == pytest.approx([2 + 2, 10, 4 + 1])
    means = statistics.mean_over_time(*steps, 3, np.array([1.0, 2, 5, 7]))
    assert means == pytest.approx([1, 2.5 / 3, 1.75 / 3, 1.25 / 3])


def test_bootstrap_has_the_distribution_of_all_resamples():
    times = np.array([[1.0, 2], [4, 8], [16, 32]])
    exact = [np.prod(times[list(rows), 0]) ** (1 / 3) for rows in product(range(3), repeat=3)]
    means = statistics.bootstrap(times, 0, resamples=5000)
    for value in np.unique(np.round(exact, 9)):
        assert np.isclose(means[:, 0], value).mean() == pytest.approx(np.isclose(exact, value).mean(), abs=0.02)
    assert statistics.interval(means[:, 0]) == pytest.approx([1, 16])  # each end has 1/27 > 2.5% of the mass
    assert means[:, 1] / means[:, 0] == pytest.approx(2), "the rows stay paired"


@given(st.lists(st.integers(1, 60), min_size=2, max_size=8, unique=True), st.randoms())
def test_paired_test_counts_sign_patterns(sizes, random):
    signs = [random.choice([-1, 1]) for _ in sizes]
    ranks = np.argsort(np.argsort(sizes)) + 1
    patterns = np.array(list(product([-1, 1], repeat=len(sizes))))
    exact = np.mean(np.abs(patterns @ ranks) >= abs(np.dot(signs, ranks)))
    first = np.exp(np.multiply(signs, sizes) / 100) * 5 - 1
    assert statistics.paired_test(first, np.full(len(sizes), 4), shift=1) == pytest.approx(exact)


def test_equal_times_are_no_evidence():
    assert statistics.paired_test([60, 60, 60], [60, 60, 60], 1) == 1


def test_holm():
    assert statistics.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
