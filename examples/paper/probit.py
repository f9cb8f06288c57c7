"""The baseline of the BBMC studies: Bayesian probit regression, by Laplace's approximation."""

import numpy as np
from scipy import stats


class Probit:
    """Weights have the prior normal(0, 1), as a BBMC preference does."""

    def __init__(self, features, positive, intercept=True):
        self.intercept = intercept
        signed = self.matrix(features) * np.where(positive, 1, -1)[:, None]
        self.mean = np.zeros(signed.shape[1])
        for _ in range(30):  # Newton's method.
            margin = signed @ self.mean
            mills = np.exp(stats.norm.logpdf(margin) - stats.norm.logcdf(margin))
            precision = np.eye(len(self.mean)) + signed.T * mills * (mills + margin) @ signed
            step = np.linalg.solve(precision, signed.T @ mills - self.mean)
            self.mean += step
            if np.abs(step).max() < 1e-8:
                break
        self.covariance = np.linalg.inv(precision)

    def matrix(self, features):
        x = np.asarray(features, dtype=float)
        return np.column_stack([np.ones(len(x)), x]) if self.intercept else x

    def margin(self, features):
        """The predictive probability of +1 is the normal CDF of this."""
        x = self.matrix(features)
        return x @ self.mean / np.sqrt(1 + (x @ self.covariance * x).sum(axis=1))

    def predict_proba(self, features):
        return stats.norm.cdf(np.outer(self.margin(features), [-1, 1]))


def log_likelihood(probabilities, positive):
    """Summed over items, from a column per class with +1 last."""
    rows = np.arange(len(positive))
    return np.log(np.asarray(probabilities)[rows, np.asarray(positive, dtype=int)]).sum()
