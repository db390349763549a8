"""Reads a preset: a TOML file whose keys are the long options of a command."""

import difflib
import tomllib
from collections.abc import Collection, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from rowhop_core import delimited
from rowhop_core.errors import InputError, bad_inputs


def locate(name: str, kind: str = "workloads") -> Path:
    """A file, or else the shipped preset of that name."""
    shipped = Path(str(files("rowhop") / "configs" / kind))
    for path in (Path(name), shipped / name, shipped / f"{name}.toml"):
        if path.is_file():
            return path
    names = ", ".join(sorted(path.stem for path in shipped.glob("*.toml")))
    raise InputError(f"There is no preset {name}. Name a TOML file, or one of: {names}.")


def load_toml(path: Path) -> dict[str, Any]:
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
            close = difflib.get_close_matches(name.lower(), known, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else hint
            problems.append(f"{path}: unknown key {key!r}. {remedy}")
        values[name] = value
    if problems:
        raise bad_inputs(f"{path} cannot be used:", problems)
    return values
