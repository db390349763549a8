"""Reads users' TOML files, such as a preset, whose keys are the long options of a command."""

import tomllib
from collections.abc import Collection, Mapping
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from rowhop_core import delimited
from rowhop_core.errors import InputError, bad_inputs, nearest

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")


def locate(name: str, kind: str = "workloads") -> Path:
    """A file, or else the shipped preset of that name."""
    shipped = Path(str(files("rowhop") / "configs" / kind))
    for path in (Path(name), shipped / name, shipped / f"{name}.toml"):
        if path.is_file():
            return path
    names = ", ".join(sorted(path.stem for path in shipped.glob("*.toml")))
    raise InputError(f"There is no preset {name}. Name a TOML file, or one of: {names}.")


def load_toml(path: Path) -> dict[str, object]:
    text = delimited.settings_text(path)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} nests its values hundreds deep. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def by_option(
    document: Mapping[str, object],
    known: Collection[str],
    path: str,
    hint: str = "Keys are the long options.",
) -> dict[str, object]:
    """A preset's values by option name. In a key, `_` and `-` are the same."""
    values: dict[str, object] = {}
    problems = []
    for key, value in document.items():
        name = key.replace("_", "-")
        if name in values:
            problems.append(f"{path}: key {key!r} is given twice. Remove one.")
        elif name not in known:
            problems.append(f"{path}: unknown key {key!r}. {_did_you_mean(name, known) or hint}")
        values[name] = value
    if problems:
        raise bad_inputs(f"{path} cannot be used:", problems)
    return values


def validated(
    model: type[Model], table: object, path: Path, at: str = "", other_keys: Collection[str] = ()
) -> Model:
    """A table of the file as a model, or one error that names each bad key but shows no value.

    A bad value's remedy is "expected" and its field's description, or else the ValueError of a
    validator. `at` is the table's dotted key. The caller checks the values of `other_keys`.
    """
    from pydantic import ValidationError  # Importing it takes longer than `rowhop --help`.

    if not isinstance(table, dict):
        raise InputError(f"{path}, key {at!r}: expected a table, such as [{at}].")
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    known, prefix = [*fields, *other_keys], f"{at}." if at else ""
    problems = [
        f"{path}: unknown key {prefix + key!r}. "
        + (_did_you_mean(key, known) or f"Use one of {', '.join(known)}.")
        for key in table
        if key not in known
    ]
    try:
        result = model.model_validate({key: table[key] for key in table if key in fields})
        if not problems:
            return result
    except ValidationError as invalid:
        for error in invalid.errors():
            keys = [str(part) for part in error["loc"] if part != "[key]"]
            cause = error["msg"].removeprefix("Value error, ")
            if error["type"] == "dict_type":
                cause = f"expected a table, such as [{prefix}{'.'.join(keys)}]"
            elif error["type"] != "value_error" and (expected := fields[keys[0]].description):
                keys, cause = keys[:1], f"expected {expected}"
            problems.append(f"{path}, key {prefix + '.'.join(keys)!r}: {cause}.")
    # Each alternative of a union reports the same problem.
    raise bad_inputs(f"{path} cannot be used:", list(dict.fromkeys(problems)))


def _did_you_mean(key: str, known: Collection[str]) -> str | None:
    meant = nearest(key, known)
    return meant and f"Did you mean {meant!r}?"
