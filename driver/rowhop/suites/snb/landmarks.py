"""What a validation without a file knows of the loaded data."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Around:
    """Values that occur within two hops of a person, or stand-ins where none does."""

    person: int
    first_name: str
    written_at: datetime
    joined_at: datetime
    country_x: str
    country_y: str
    abroad_at: datetime
    days: int
    """Somebody wrote in `country_x` at `abroad_at`, and within so many days in `country_y`."""
    tag: str
    tag_class: str
    job_country: str
    job_year: int
    messages: list[int]


@dataclass(frozen=True)
class Backdrop:
    """Loaded rows that new ones can refer to. In very small data, a list may be empty."""

    country_ids: list[int]
    country_names: list[str]
    city_ids: list[int]
    """One in each of the countries."""
    company_ids: list[int]
    university_ids: list[int]
    tag_ids: list[int]
    tag_names: list[str]
    class_names: list[str]
    """The class of some of the tags, and those above it."""
    post_ids: list[int]
    comment_ids: list[int]
    """These two are by the hub."""
    forum_ids: list[int]
    highest_id: int
    latest: datetime


@dataclass(frozen=True)
class Landmarks:
    starts: list[Around]
    """The first is the person with the most friends, the hub."""
    backdrop: Backdrop
