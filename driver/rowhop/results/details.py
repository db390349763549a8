"""What each workload adds to its runs."""

from rowhop.results.run import Run
from rowhop.results.stored import Amount, Count, Facts, Share, Stored


class SnbDetails(Stored):
    scale_factor: Amount
    synthetic: bool
    frequencies_of_scale: str | None
    frequencies_from: str | None = None
    frequencies: dict[str, Count]
    update_interleave_ms: Count
    update_interleave_from: str
    rate: Amount | None = None
    tcr: Amount | None
    stream_simulated_ms: Count | None
    operations: Count | None
    short_read_dissipation: Share
    selected: list[str]
    updates: str | None
    parameters: str | None
    distinct_parameters: dict[str, Count] | None = None
    short_reads_per_complex_read: Amount | None


class SnbRun(Run):
    snb: SnbDetails


class LinkbenchDetails(Stored):
    profile: str
    nodes: Count
    max_degree: Count | None
    seed: int
    partitions: Count | None
    options: Facts
    requests: Facts
    runs_before: Count
    requests_before: Count
    found_share: dict[str, Amount]
    history_queries: Count


class LinkbenchRun(Run):
    profile: str
    linkbench: LinkbenchDetails


class CacheSettings(Stored):
    techniques: list[str]
    redis: str


class CacheCounts(Stored):
    """Its other fields are counters, which docs/traversals.md lists."""

    lookups: Count
    hit_rate: Share | None
    served_by: dict[str, Share | None]


class ReadDetails(Stored):
    description: str
    options: Facts
    cache: CacheSettings | None
    distinct_sources: dict[str, Count] | None = None
    mean_result_size: dict[str, Amount]


class TraverseRun(Run):
    traverse: ReadDetails
    cache: CacheCounts | None


class SscaRun(Run):
    ssca: ReadDetails
    cache: CacheCounts | None


RUN_TYPES: dict[str, type[Run]] = {
    "snb": SnbRun,
    "linkbench": LinkbenchRun,
    "traverse": TraverseRun,
    "ssca": SscaRun,
}
