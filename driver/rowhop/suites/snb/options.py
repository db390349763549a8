"""The options of an SNB run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, TypeAlias

from rowhop.config.models import HIGHEST_RATE, MOST_CALLS
from rowhop.suites.snb import scale as scales
from rowhop_core.errors import InputError
from rowhop_core.options import Option
from rowhop_loader.snb.load import ImplementationName, Parameters, Updates

_PACE = "pace"
_LEAST_DISSIPATION = 0.01

Compression: TypeAlias = Annotated[
    float | None,
    Option(
        "Keep to a schedule with this time compression ratio: real seconds for each "
        "simulated second. Smaller is faster.",
        low=1e-12,
        high=1e6,
        alternative=_PACE,
    ),
]
Rate: TypeAlias = Annotated[
    float | None,
    Option(
        "Keep to a schedule of this many operations a second.",
        short="R",
        high=HIGHEST_RATE,
        alternative=_PACE,
    ),
]


@dataclass(frozen=True)
class Origin:
    """Where a properties file sets a value."""

    place: str
    """Such as `conf/a.properties, line 3`."""
    key: str

    @property
    def file(self) -> str:
        return Path(self.place.rpartition(", line ")[0]).name

    def __str__(self) -> str:
        return f"{self.place}, key {self.key}"


@dataclass(frozen=True)
class SnbOptions:
    """With neither `tcr` nor `rate`, the run goes at full speed."""

    tcr: Compression = None
    rate: Rate = None
    max_speed: Annotated[
        bool,
        Option(
            "Keep the order and the mix of operations, but no schedule. This is the default.",
            alternative=_PACE,
        ),
    ] = False
    updates: Updates = None
    parameters: Parameters = None
    only: Annotated[
        str | None,
        Option(
            "Run only these operations, such as IC1,IC2,IS1, or these groups: complex, short, "
            "reads, inserts.",
            metavar="OPS",
            comma_separated=True,
        ),
    ] = None
    scale: Annotated[
        float | None, Option("Refuse to run unless the loaded data has this scale factor.")
    ] = None
    frequencies: Annotated[
        scales.Name | None,
        Option(
            "Use the read frequencies of this scale factor.",
            default_text="the data's, or SF1's for smaller data",
        ),
    ] = None
    update_interleave_ms: Annotated[
        int | None,
        Option(
            "The mean simulated ms between two updates. A complex read comes once in its "
            "frequency times this.",
            key="update-interleave",
            low=1,
            high=scales.LONGEST_INTERLEAVE_MS,
            default_text="from updateStream.properties",
        ),
    ] = None
    dissipation: Annotated[
        float,
        Option(
            "How much less likely each further round of short reads after a complex read is. "
            f"At least {_LEAST_DISSIPATION}.",
            low=0,
            high=1,
        ),
    ] = 0.2
    operations: Annotated[
        int | None,
        Option(
            "Stop after about this many operations, short reads included. Without --duration, "
            "there is then no time limit.",
            low=1,
            high=MOST_CALLS,
            limits_run=True,
        ),
    ] = None
    warmup_operations: Annotated[
        int | None,
        Option("With --operations, how many to run first as the warm-up.", low=0, high=MOST_CALLS),
    ] = None
    ldbc_results: Annotated[
        bool, Option("Also write the result files of LDBC's official driver.")
    ] = False
    properties: Annotated[
        Sequence[Path],
        Option("Take options from this file of LDBC's official driver. Flags and presets win."),
    ] = ()
    implementation: ImplementationName = "tuned"
    # Only a properties file sets these.
    read_frequencies: Mapping[str, int] = field(default_factory=dict)
    ldbc_name: str = "rowhop"
    ldbc_unit: str = "MICROSECONDS"
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """Where each value from a properties file is set: by field, or for a frequency by its read."""
    file_warnings: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.dissipation < _LEAST_DISSIPATION:
            raise InputError(
                f"{self.origins.get('dissipation', '--dissipation')}: it must be at least "
                f"{_LEAST_DISSIPATION}. At 0, the official driver's walk of short reads ends only "
                "if it runs out of ids, and its own results keep supplying them, so neither the "
                "mix nor the length of a run would be defined. The usual value is 0.2."
            )
        if self.warmup_operations and not self.operations:
            raise InputError(
                "--warmup-operations goes with --operations. Add that, or use --warmup."
            )
