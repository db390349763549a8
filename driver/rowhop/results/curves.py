"""`curves.json`: percentile curves of all operations together, and of each."""

import json
from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import Field

from rowhop.results import stored
from rowhop.results.run import FORMAT_VERSION
from rowhop.results.stored import Amount, Stored
from rowhop.results.tally import OperationTally, Tally

NAME = "curves.json"

Curve: TypeAlias = list[tuple[Annotated[float, Field(ge=0, lt=100)], Amount]]
"""Pairs of a percentile and its value."""


class Curves(Stored):
    format_version: int = FORMAT_VERSION
    service_us: dict[str, Curve] = Field(default_factory=dict)
    response_us: dict[str, Curve] = Field(default_factory=dict)


def as_text(tally: Tally) -> str:
    parts: dict[str, Tally | OperationTally] = {"all": tally, **tally.operations}
    curves = Curves(
        service_us={name: calls.service.curve() for name, calls in parts.items()},
        response_us={name: calls.response.curve() for name, calls in parts.items()},
    )
    return json.dumps(curves.model_dump()) + "\n"


def read(folder: Path) -> Curves:
    """None at all if the file is absent."""
    return stored.read(Curves, folder / NAME) if (folder / NAME).exists() else Curves()
