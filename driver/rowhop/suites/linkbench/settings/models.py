"""Everything that decides LinkBench's requests."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from rowhop_core.distributions import Distribution
from rowhop_loader.linkbench.payloads import PayloadSpec

PatternName: TypeAlias = Literal["round_robin", "reciprocal", "multiple", "power", "perfect_power"]


@dataclass(frozen=True)
class Pattern:
    """One of LinkBench's arithmetic ways to choose ids. They are not shuffled."""

    name: PatternName
    config: int


@dataclass(frozen=True)
class LinkAccess:
    """How link requests choose `id1`: with the degrees' order, or independently of it."""

    correlated: Distribution | Pattern
    uncorrelated: Distribution | Pattern | None
    uncorrelated_share: float


@dataclass(frozen=True)
class RequestSpec:
    mix: dict[str, float]
    """Each operation's share of the requests."""
    history_share: float
    link_reads: LinkAccess
    link_writes: LinkAccess
    node_access: dict[str, Distribution | Pattern]
    """For GET_NODE, UPDATE_NODE and DELETE_NODE, where they are in the mix."""
    multiget_ids: tuple[Distribution, int, int] | None
    """How many ids a MULTIGET_LINK asks for, with the range; None for always one."""
    payloads: dict[str, PayloadSpec]
    """For ADD_LINK, UPDATE_LINK, ADD_NODE and UPDATE_NODE, where they are in the mix."""
    id2_by_client: bool
