"""Whether to go on asking."""

from dataclasses import dataclass

from crowdstan._results.record import Record


@dataclass(frozen=True, eq=False)
class PlannerStatus(Record):
    """Where a :class:`Planner` stands.

    Attributes
    ----------
    stop : bool
        Whether more questions are not worth asking.
    reason : str
        Why, or why not, in a sentence.
    best_gain : float
        The best open question's expected gain, in nats per unit of cost.
    spent : float
        The cost of the answers recorded since the planner began, and of pending questions.
    pending : int
    expected_errors : float
        How many of the current labels the model expects to be wrong.
    """

    stop: bool
    reason: str
    best_gain: float
    spent: float
    pending: int
    expected_errors: float
