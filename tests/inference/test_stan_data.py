import numpy as np
import pytest

from crowdstan._inference.stan_data import from_log_odds


def test_log_odds_beyond_the_range_of_exp_keep_their_ratio():
    found = from_log_odds(np.array([[800, 800 - np.log(3)], [0, np.log(2)]]))
    assert found == pytest.approx(np.array([[0, 0.75, 0.25], [0.25, 0.25, 0.5]]))
