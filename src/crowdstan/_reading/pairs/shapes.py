"""The logs and layouts that hold pairwise votes without a column of winners."""

from crowdstan._reading.pairs.choices import implied_pairs
from crowdstan._reading.pairs.columns import with_share_by_side
from crowdstan._reading.pairs.logs import alpaca_eval, arena_hard, both_orders
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table


def with_row_per_pair(table: Table, how: Reading) -> Table:
    """Any other table stays as it is."""
    shapes = (alpaca_eval, arena_hard, both_orders, implied_pairs, with_share_by_side)
    return next(filter(None, (shape(table) for shape in shapes)), table)
