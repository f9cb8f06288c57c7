"""Sizes beyond which crowdstan refuses, before it allocates. docs/limits.md explains them."""

MAX_CLASSES = 1_000
MAX_FILE_BYTES = 4_000_000_000  # After unpacking, and at most this share of the memory:
FILE_SHARE_OF_MEMORY = 1 / 8
MAX_COLUMNS = 100_000
MAX_COUNTED_VOTES = 100_000_000  # That a table with counts may stand for.
MAX_ANSWER_CELLS = 50_000_000  # Probabilities of an answer: labelers x classes x answers.
MAX_ITEM_CELLS = 200_000_000  # Items x classes.
MAX_PERIOD_ROWS = 1_000_000  # Of fit.monitor: pairs of a labeler and a period.
MAX_VERSUS = 1_000  # Systems in a table of each against each.
MAX_GROUP_SCORES = 20_000  # Of a ranking: groups x systems.
MAX_VIEWS = 10_000  # Of a ranking: the pairs of a labeler and a system that get a parameter.
MAX_ADJUSTED_SCORES = 3_000  # Of a ranking by Stan, whose sandwich correction is a dense matrix.
MAX_ASKED_PAIRS = 100_000  # From one call of a ranking's next.
MAX_FEATURES = 1_000  # Of BBMC, a categorical counting once per category.
MAX_DENSE_FEATURES = 5_000  # Of CrowdModel. Sparse ones have no limit.
MAX_GROUP_CELLS = 2_000  # Groups x classes.
MAX_GRAM_CELLS = 200_000_000  # Labelers x features x features.
BYTES_PER_DRAWN_VALUE = 40  # Five copies, while draws are read and turned into probabilities.
DRAWS_SHARE_OF_MEMORY = 0.5
LONG_RUN_SECONDS = 180
SMALL_PROBLEM = 500  # Items, and answer probabilities. Up to this, the default method is NUTS.
MAX_EXACT_CELLS = 50_000  # Beyond this, it is CAVI, since few machines could hold the draws.
# These two are rough seconds of one core, worked out from the problem's size and never timed.
MAX_EXACT_WORK = 240  # Beyond this, the default method is CAVI.
MAX_EXTENSION_WORK = 300  # Chains are extended no further than this,
MAX_EXTENSION = 16  # nor for over this many times their first length.
MAX_NUTS_EXTENSION = 4  # NUTS that still disagrees is between modes, which more draws seldom cross.
AUTOMATIC_VALUES = 20_000_000  # A group of ArviZ's that is larger, over 160 MB, must be asked for.
MOST_SWEEPS = 1000  # Of coordinate ascent. Its tolerance is what usually stops a run.
