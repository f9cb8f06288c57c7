"""Short strings as rows of 64-bit words, filled up with zeros, and their distinct values.

A hash table waits for memory at every row once it outgrows the processor's cache. Lookups
of a whole array at a time overlap those waits, and no Python string is made per row.
"""

from collections.abc import Sequence

import numpy as np

from crowdstan._types import Array

MOST_BYTES = 128
_BLOCK_ROWS = 1 << 16
_LEAST_OF_LENGTH = np.append([0, 0], 10 ** np.arange(1, 8)).astype(np.int32)
_MASKS = (255 * np.tri(MOST_BYTES + 1, MOST_BYTES, -1, dtype=np.uint8)).view(np.uint64)


def pack(text: Array, starts: Array, lengths: Array) -> Array:
    """Cut strings from bytes that go on for ``MOST_BYTES`` after the last start."""
    width = max(-(-int(lengths.max()) // 8), 1)
    windows = np.ndarray(len(text) - 8 * width + 1, f"V{8 * width}", text, strides=(1,))
    words = windows[starts].view(np.uint64).reshape(-1, width)
    words &= _MASKS[:, :width].take(lengths, axis=0)
    return words


def as_integers(words: Array, lengths: Array) -> Array | None:
    """The values of strings that all print as integers of up to 8 digits do; otherwise None."""
    if words.shape[1] > 1 or not lengths.all():
        return None
    # Right-aligned, with each digit's value in its byte; then pairs of bytes join, and so on.
    digits = (words[:, 0] ^ 0x3030303030303030) << (64 - 8 * lengths).astype(np.uint64)
    if digits.view(np.uint8).max() > 9:
        return None
    digits = digits * 2561 >> 8 & 0x00FF00FF00FF00FF
    digits = digits * 6553601 >> 16 & 0x0000FFFF0000FFFF
    values = (digits * 42949672960001 >> 32).astype(np.int32)
    return values if (values >= _LEAST_OF_LENGTH.take(lengths)).all() else None


def from_integers(values: Array) -> Array:
    return values.astype("S8").view(np.uint64)[:, None]


def stack(blocks: Sequence[Array]) -> Array:
    width = max(block.shape[1] for block in blocks)
    return np.concatenate(
        [b if b.shape[1] == width else np.pad(b, ((0, 0), (0, width - b.shape[1]))) for b in blocks]
    )


def factorize(words: Array) -> tuple[Array, Array]:
    """Each row's position among the distinct rows, and those, in no set order."""
    rows, width = words.shape
    bits = max(rows.bit_length() - 1, 1)
    factors = np.array(np.random.default_rng(rows).integers(2**63, size=width), np.uint64) * 2 + 1
    codes, holder = np.empty(rows, dtype=np.int32), np.zeros(1 << bits, dtype=np.int32)
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS)]
    for block in blocks:
        mixed: Array = np.zeros(1, dtype=np.uint64)
        for word, factor in zip(words[block].T, factors, strict=True):
            mixed = (mixed ^ word ^ word >> 32) * factor
        codes[block] = slots = (mixed >> 64 - bits).view(np.int64)
        holder[slots] = np.arange(block.start + 1, block.start + 1 + len(slots), dtype=np.int32)

    used = np.flatnonzero(holder > 0)
    distinct = words.take(holder[used] - 1, axis=0)
    holder[used] = np.arange(len(used), dtype=np.int32)
    clashes = []
    for block in blocks:
        codes[block] = holder.take(codes[block])
        differs = distinct.take(codes[block], axis=0) != words[block]
        clashes.append(np.flatnonzero(np.logical_or.reduce(list(differs.T))) + block.start)
    if len(left := np.concatenate(clashes)):  # Their slot went to another value: hash anew.
        more_codes, more = factorize(words.take(left, axis=0))
        codes[left], distinct = more_codes + len(distinct), np.concatenate([distinct, more])
    return codes, distinct


def text_order(words: Array) -> Array:
    """The order of distinct rows by their bytes."""
    varies = np.array([np.bitwise_or.reduce(word ^ word[0]) for word in words.T]).view(np.uint8)
    # Ids mostly differ within the first 8 bytes that aren't the same in all.
    leading = words.view(np.uint8).take(np.argsort(varies == 0, kind="stable")[:8], axis=1)
    keys = leading.view(np.uint64).ravel().byteswap()
    order = keys.argsort()
    if np.diff(keys[order]).all():
        return order
    return order[np.lexsort(words.take(order, axis=0).byteswap().T[::-1])]


def as_bytes(words: Array) -> Array:
    return words.view(f"S{8 * words.shape[1]}").ravel()
