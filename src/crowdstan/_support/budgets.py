"""Sizes that bound the time and memory of a step, and that several steps share."""

CACHE_VALUES = 1 << 17  # A block of this many fits in the processor's cache.
BLOCK_VALUES = 1 << 20  # Draws that are held at a time.
MOST_DRAWN_VALUES = 60_000_000  # Of an approximation's draws, which is about half a gigabyte.
ENOUGH_ITEMS = 20_000  # A larger sample of the items adds time and little precision.
ENOUGH_CELLS = 500_000  # The same, for votes times classes.
FEW_ROWS = 200  # Of a table. They show what sort of cells a column holds,
MANY_ROWS = 20_000  # and these show a pattern between columns.
SOME_DRAWS = 200  # They give a posterior mean or a predictive check to two digits.
