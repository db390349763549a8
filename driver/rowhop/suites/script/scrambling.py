"""The hashes and the permutation of a script. For one seed they give the same values as pgbench."""

from collections.abc import Iterator
from functools import lru_cache

from rowhop.suites.script.values import MASK, ScriptError, wrapped

SPLITMIX_STEP = 0x9E3779B97F4A7C15
_FNV_BASIS, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
_MURMUR_FACTOR = 0xC6A4A7935BD1E995
_ROUNDS = 6


def splitmix(state: int) -> int:
    """SplitMix64's output: 64 random bits for each step of its state."""
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & MASK
    state = (state ^ state >> 27) * 0x94D049BB133111EB & MASK
    return state ^ state >> 31


def fnv1a(value: int, seed: int) -> int:
    state = _FNV_BASIS ^ seed
    for byte in value.to_bytes(8, "little", signed=True):
        state = (state ^ byte) * _FNV_PRIME & MASK
    return wrapped(state)


def murmur2(value: int, seed: int) -> int:
    """MurmurHash64A of the value's eight bytes."""

    def stirred(bits: int) -> int:
        bits = bits * _MURMUR_FACTOR & MASK
        return bits ^ bits >> 47

    block = stirred(value) * _MURMUR_FACTOR
    return wrapped(stirred(stirred(seed ^ 8 * _MURMUR_FACTOR ^ block)))


def permute(value: int, size: int, seed: int) -> int:
    """Each round shuffles the first 2**n places, then the last 2**n, then turns all places."""
    if size < 1:
        raise ScriptError(f"permute needs a size above zero, not {size}")
    if size == 1:
        return 0
    bits, last = size.bit_length() - 1, size - 1
    span, place = 1 << bits, (value & MASK) % size
    for halves, turn in _rounds(size, seed):
        for factor, flips in halves:
            if place < span:
                top, rest = divmod((place * factor ^ flips) % span * 2, span)
                place = rest + top
            place = last - place
        place = (place + turn) % size
    return place


@lru_cache(maxsize=256)
def _rounds(size: int, seed: int) -> list[tuple[list[tuple[int, int]], int]]:
    stream, rounds = _xoroshiro(seed), []
    turns = (bits >> 64 - (size - 1).bit_length() for bits in stream)
    for _ in range(_ROUNDS):
        halves = [(next(stream) | 1, next(stream)) for _ in range(2)]
        rounds.append((halves, next(turn for turn in turns if turn < size)))
    return rounds


def _xoroshiro(seed: int) -> Iterator[int]:
    """xoroshiro128**, seeded through SplitMix64, which is PostgreSQL's generator."""

    def rotated(bits: int, by: int) -> int:
        return (bits << by | bits >> 64 - by) & MASK

    first, second = (splitmix(seed + steps * SPLITMIX_STEP & MASK) for steps in (1, 2))
    while True:
        yield rotated(first * 5 & MASK, 7) * 9 & MASK
        both = first ^ second
        first, second = rotated(first, 24) ^ both ^ both << 16 & MASK, rotated(both, 37)
