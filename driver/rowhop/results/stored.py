"""Reads the JSON documents that rowhop stores, and says where one is damaged."""

import json
from pathlib import Path
from typing import Annotated, Self, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from rowhop_core.errors import InputError, damaged_line

Count: TypeAlias = Annotated[int, Field(ge=0, lt=2**63)]
Amount: TypeAlias = Count | Annotated[float, Field(ge=0, lt=2**63)]
"""A measured quantity. A whole number stays whole."""
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Facts: TypeAlias = dict[str, JsonValue]
"""Names and values that are only recorded, shown and compared."""

S = TypeVar("S", bound="Stored")


class Stored(BaseModel):
    """A document, or a part of one.

    A field that was added after the first release has a default, so that older documents open.
    Fields that this version does not know are kept.
    """

    model_config = ConfigDict(
        frozen=True, extra="allow", allow_inf_nan=False, validate_by_name=True, defer_build=True
    )

    def as_json(self) -> Facts:
        return self.model_dump(by_alias=True, exclude_unset=True)

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def as_a(self, kind: type[S]) -> S:
        """For a caller that knows which subclass this is."""
        assert isinstance(self, kind)
        return self

    def extended(self, kind: type[S], **fields: object) -> S:
        """This document as a subclass, with the subclass's fields. They are checked."""
        present = {name: value for name, value in self if name in self.model_fields_set}
        return kind.model_validate(present | fields)


def read_json(path: Path) -> Facts:
    try:
        document = json.loads(path.read_bytes())
        json.dumps(document, ensure_ascii=False).encode(errors="surrogateescape")
    except json.JSONDecodeError as error:
        raise damaged_line(path, error.lineno, f"it is not JSON ({error.msg})") from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise InputError(f"{path} is not a JSON object in Unicode. Get a fresh copy.")
    return document


def read(kind: type[S], path: Path) -> S:
    return parse(kind, read_json(path), path)


def write(document: Stored, path: Path) -> None:
    path.write_text(json.dumps(document.as_json(), indent=2) + "\n", "utf-8")


def parse(kind: type[S], document: Facts, path: Path) -> S:
    try:
        return kind.model_validate(document)
    except ValidationError as invalid:
        [first, *_] = invalid.errors()
        # A location also names the alternative of a union that was tried, such as constrained-int.
        field = ".".join(str(part) for part in first["loc"] if not str(part).startswith("constr"))
        if first["type"] == "missing":
            cause = f"{path} lacks the field {field}"
        else:
            message = first["msg"].removeprefix("Value error, ")
            cause = f"{path}{f', field {field}' if field else ''}: {message}"
        raise InputError(f"{cause}. Get a fresh copy, as rowhop saved it.") from None
