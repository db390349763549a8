"""The results of an audit, as the fields of `audit.json`."""

from dataclasses import dataclass

from pydantic import ConfigDict, Field

from rowhop.results.run import Server, Status
from rowhop.results.stored import Facts, Stored
from rowhop.studies.acid.suite import Acid
from rowhop.studies.recovery import Recovery
from rowhop.suites.snb.results import SnbRun

COSTS = ("hardware", "licence", "support")


class AuditLoad(Stored):
    database_bytes: int
    indexes: list[str]
    derived: dict[str, str]
    routine_settings: dict[str, int]
    seconds: float
    layout: str
    loaded_at: str
    source: Facts
    rows: dict[str, int]
    steps: dict[str, float]
    routines_by_setting: dict[str, list[str]] = Field(default_factory=dict)
    thresholds: dict[str, list[str]] = Field(default_factory=dict)
    """By routine, what its comments that begin with "Threshold:" say."""


class ServerBuild(Server):
    build: str
    extensions: dict[str, str]


class System(Stored):
    machine: Facts
    server: ServerBuild


class Validation(Stored):
    file: str
    checked: int
    mismatches: int
    lacking: list[str]
    first_mismatches: list[str]
    own_scale_factor: float | None = None
    """Of the data that it was made on, unless that is the run's."""
    own_data: str | None = None
    """The name and size of that data."""
    synthetic: bool | None = None
    """Whether the kit generated the data that it was made on."""


@dataclass(frozen=True)
class Rule:
    rule: str
    requirement: str
    state: str
    finding: str


class Audit(Stored):
    """Each step after the load adds its field. One that did not run leaves None."""

    model_config = ConfigDict(frozen=False)

    format_version: int
    status: Status
    error: str | None
    folder: str
    started_at: str
    private_server: bool
    pricing: dict[str, float | str] | None
    load: AuditLoad
    unsafe_settings: list[str]
    system: System
    validation: Validation | None
    acid: Acid | None
    run: SnbRun | None
    consistency: dict[str, int] | None
    recovery: Recovery | None
    step_seconds: dict[str, float]
    checklist: list[Rule]
    notice: str
