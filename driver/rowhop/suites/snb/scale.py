"""The update interleave and the read frequencies of each scale factor."""

from typing import Literal, NamedTuple, TypeAlias

Name: TypeAlias = Literal["0.1", "0.3", "1", "3", "10", "30", "100", "300", "1000", "3000"]

LONGEST_INTERLEAVE_MS = 10**10
"""About 115 days, which is longer than Datagen's whole update stream."""
LONGEST_GAP_MS = 1000 * LONGEST_INTERLEAVE_MS
"""The most time between two reads of a type. No scale's frequencies reach it."""


class Scale(NamedTuple):
    update_interleave_ms: int
    frequencies: tuple[int, ...]
    """For IC1 to IC14: one read in every so many update interleaves."""


SCALES = {
    "0.1": Scale(48_607, (1,) * 14),
    "0.3": Scale(16_900, (1,) * 14),
    "1": Scale(4_477, (26, 37, 69, 36, 57, 129, 87, 45, 157, 30, 16, 44, 19, 49)),
    "3": Scale(1_542, (26, 37, 79, 36, 61, 172, 72, 27, 209, 32, 17, 44, 19, 49)),
    "10": Scale(466, (26, 37, 92, 36, 66, 236, 54, 15, 287, 35, 19, 44, 19, 49)),
    "30": Scale(156, (26, 37, 106, 36, 72, 316, 48, 9, 384, 37, 20, 44, 19, 49)),
    "100": Scale(48, (26, 37, 123, 36, 78, 434, 38, 5, 527, 40, 22, 44, 19, 49)),
    "300": Scale(17, (26, 37, 142, 36, 84, 580, 32, 3, 705, 44, 24, 44, 19, 49)),
    "1000": Scale(5, (26, 37, 165, 36, 91, 796, 25, 1, 967, 47, 26, 44, 19, 49)),
    "3000": Scale(1, (26, 37, 189, 36, 98, 1063, 21, 1, 1292, 51, 28, 44, 19, 49)),
}
