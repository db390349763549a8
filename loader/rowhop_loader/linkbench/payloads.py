"""The `data` of links and nodes: log-normal lengths, and bytes that compress as real ones do."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from rowhop_core import keyed
from rowhop_core.distributions import Integers, log_normal
from rowhop_core.keyed import Keys
from rowhop_loader.binary_copy import Bytes

MAX_LINK_BYTES = 254
MAX_NODE_BYTES = 2**20 - 1
_POOL_BYTES = 512  # LinkBench has a key for this, but never reads it.
_PIECE_BYTES = 128
_BYTES_PER_KEY = 4
_KEPT = np.tri(_PIECE_BYTES + 1, _PIECE_BYTES, -1, dtype=bool)


@dataclass(frozen=True)
class PayloadSpec:
    median_bytes: float
    first_byte: int
    last_byte: int
    uniqueness: float
    """The share of pieces that are fresh bytes; the rest repeat part of a small pool."""

    def rows_in(self, budget_bytes: int) -> int:
        """About how many payloads take that many bytes."""
        return max(1, int(budget_bytes / (1 + 1.65 * self.median_bytes)))


class Payloads:
    def __init__(self, spec: PayloadSpec, max_bytes: int, random: Generator) -> None:
        self._spec, self._max_bytes = spec, max_bytes
        self._pool = self._bytes_of(_keys(random, _POOL_BYTES // _BYTES_PER_KEY))

    def draw(self, random: Generator, count: int) -> tuple[Integers, Bytes]:
        return self.of(_keys(random, count))

    def of(self, keys: Keys) -> tuple[Integers, Bytes]:
        """The length of each key's payload, and all their bytes in a row."""
        sizes = log_normal(*keyed.uniforms(keys), self._spec.median_bytes, sigma=1)
        lengths = np.minimum(sizes, self._max_bytes).astype(np.int64)

        pieces = -(-lengths // _PIECE_BYTES)
        piece_keys = keyed.spread(keys, pieces)
        piece_bytes = np.full(len(piece_keys), _PIECE_BYTES)
        filled = pieces > 0
        piece_bytes[np.cumsum(pieces)[filled] - 1] = (lengths[filled] - 1) % _PIECE_BYTES + 1

        # Each piece is a run of `source`: the pool, followed by just enough fresh bytes.
        freshness, place = keyed.uniforms(piece_keys)
        is_fresh = freshness < self._spec.uniqueness
        fresh_keys = -(-piece_bytes // _BYTES_PER_KEY) * is_fresh
        fresh = self._bytes_of(keyed.spread(piece_keys, fresh_keys))
        source = np.concatenate([self._pool, fresh, np.zeros(_PIECE_BYTES, np.uint8)])
        starts = np.where(
            is_fresh,
            _POOL_BYTES + (np.cumsum(fresh_keys) - fresh_keys) * _BYTES_PER_KEY,
            (place * (_POOL_BYTES - piece_bytes + 1)).astype(np.int64),
        )
        if self._spec.median_bytes >= _PIECE_BYTES / 2:
            # Copying whole pieces and dropping their ends beats an index for every byte.
            return lengths, sliding_window_view(source, _PIECE_BYTES)[starts][_KEPT[piece_bytes]]
        positions = np.repeat(starts - (np.cumsum(piece_bytes) - piece_bytes), piece_bytes)
        positions += np.arange(len(positions))
        return lengths, source.take(positions)

    def _bytes_of(self, keys: Keys) -> Bytes:
        span = self._spec.last_byte - self._spec.first_byte + 1
        scaled = keys.astype("<u8", copy=False).view("<u2").astype(np.uint32) * span >> 16
        return (scaled + self._spec.first_byte).astype(np.uint8)


def _keys(random: Generator, count: int) -> Keys:
    return np.asarray(random.bit_generator.random_raw(count))
