"""Items that pass for another class with every labeler.

True class k appears as class y with probability ``look_alike[k, y]``, and votes depend on
y alone. Only gold items tell the two apart.
"""

import numpy as np

from crowdstan._models import dirichlet
from crowdstan._models.belief import ClassBelief
from crowdstan._types import Array

DIAGONAL = 8


def prior(classes: int) -> Array:
    return DIAGONAL * np.eye(classes) + 1 / classes


def update(counts: Array, previous: ClassBelief | None, *, gold_by_class: bool) -> ClassBelief:
    """Raise the ELBO in ``joint[k, y] = pi[k] * look_alike[k, y]``.

    The terms are ``sum(unlabeled * log(apparent)) + sum(seen * log(joint)) - sum(excess *
    log(pi))``. Bounding the last by its tangent leaves a closed form. Plain EM would impute
    the true class of each unlabeled item, and slow down in step with their number.
    """
    unlabeled, gold = counts[0], counts[1:]
    pseudo = prior(len(unlabeled))
    seen = pseudo + gold
    excess = (pseudo.sum(axis=1) - 1 + gold_by_class * gold.sum(axis=1))[:, None]
    if previous is None or previous.origin is None:
        joint = seen / seen.sum()
    else:
        joint = previous.true_given_apparent() * dirichlet.mean(previous.apparent)

    for _ in range(200):
        tangent = excess / joint.sum(axis=1, keepdims=True)
        padded = seen + (tangent.max() - tangent) * joint
        apparent = dirichlet.mean(unlabeled + padded.sum(axis=0))
        joint, before = dirichlet.mean(padded) * apparent, joint
        if np.abs(joint / before - 1).max() < 1e-5:
            break

    log_pi = np.log(joint.sum(axis=1, keepdims=True))
    log_look_alike = np.log(joint) - log_pi
    return ClassBelief(
        apparent * (unlabeled.sum() + (not gold_by_class) * gold.sum() + len(apparent)),
        dirichlet.mean(joint) * seen.sum(axis=0),
        np.vstack([np.log(apparent), log_look_alike if gold_by_class else np.log(joint)]),
        -float((pseudo * log_look_alike).sum() + log_pi.sum()),
    )


def forward(apparent: Array, true_given_apparent: Array) -> dict[str, Array]:
    """``pi`` and ``look_alike``, from the reverse factors. Leading axes pass through."""
    joint = true_given_apparent * apparent[..., None, :]
    pi = joint.sum(axis=-1)
    return {"pi": pi, "look_alike": joint / pi[..., None]}
