"""The logs and layouts that hold pairwise votes without a column of winners."""

from functools import partial

from crowdstan._reading.pairs.choices import implied_pairs
from crowdstan._reading.pairs.columns import with_share_by_side
from crowdstan._reading.pairs.logs import alpaca_eval, arena_hard, both_orders
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table


def with_row_per_pair(table: Table, how: Reading) -> Table:
    """Any other table stays as it is."""
    worded = arena_hard, partial(both_orders, meanings=how.winners)
    # The others turn their cells into shares, which leaves ``winners`` nothing to name.
    shapes = worded if how.winners else (alpaca_eval, *worded, implied_pairs, with_share_by_side)
    return next(filter(None, (shape(table) for shape in shapes)), table)
