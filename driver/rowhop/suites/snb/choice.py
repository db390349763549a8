"""Chooses the implementation that a command works on."""

from rowhop.suites.snb.implementation import Implementation
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.tuned import Tuned

IMPLEMENTATIONS: dict[str, type[Implementation]] = {"tuned": Tuned}


def choose(name: str = SnbOptions.implementation) -> Implementation:
    return IMPLEMENTATIONS[name]()
