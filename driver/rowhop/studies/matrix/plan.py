"""Turns a matrix file into its variants: the cross product of `vary`, times any ablation."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, Field, field_validator

from rowhop.config import presets
from rowhop.config.models import RunOptions
from rowhop.results.run import Run
from rowhop.runner.benchmark import Company
from rowhop.server import installations, machine
from rowhop.studies.matrix import setups
from rowhop.studies.matrix.setups import Statements
from rowhop.suites import registry
from rowhop.suites.registry import AnyBenchmark
from rowhop_core.errors import InputError
from rowhop_core.options import declared

PRIVATE, BASELINE = "private", "baseline"
_SET_BY_THE_MATRIX = {"dsn", "out", "json", "label", "replace", "reset"}
_MOST_RUNS = 100_000
_OWN_SQL = re.compile("function|procedure|routine|policy|rule|row level", re.IGNORECASE)
_SQL = "SQL or the path of a .sql file, or a list of those"
SINGLE_KEYS = ("server", "pg_bin", "setup", "teardown")
"""The keys that stand in no table, besides `workload`."""


def _left_to_the_user(key: str) -> str:
    if key in _SET_BY_THE_MATRIX:
        raise ValueError("the matrix sets that. Remove it")
    return key


Values: TypeAlias = dict[Annotated[str, AfterValidator(_left_to_the_user)], object]


class _Tables(BaseModel, strict=True):
    """The values are checked later, against the options of a workload or against a server."""

    load: Values = {}
    run: Values = {}
    settings: Values = {}


class Layer(_Tables):
    """A table of the file that says something about a run. A later one wins."""

    workload: str | None = None
    server: str | None = Field(None, repr=False, description=f'a connection string, or "{PRIVATE}"')
    pg_bin: str | None = Field(None, description="the folder of a build of PostgreSQL")
    setup: str | list[str] | None = Field(None, repr=False, description=_SQL)
    teardown: str | list[str] | None = Field(None, repr=False, description=_SQL)
    _by_workload: dict[str, _Tables] = {}

    @field_validator("workload", mode="before")
    @classmethod
    def _is_installed(cls, name: object) -> object:
        if name not in registry.names():
            raise ValueError(f"use one of {', '.join(registry.names())}")
        return name

    def entries(self, workload: str | None = None) -> Iterator[tuple[str, str, object]]:
        """The table, key and value of all that it sets for this workload, or for any."""
        special = (tables for name, tables in self._by_workload.items() if workload in (name, None))
        for tables in (self, *special):
            for part in _Tables.model_fields:
                for key, value in getattr(tables, part).items():
                    yield part, key if part == "settings" else key.replace("_", "-"), value


class _File(Layer):
    repeats: int = Field(3, ge=1, description="a whole number, at least 1")
    vary: dict[str, object] = {}
    switches: dict[str, object] = {}
    variants: dict[str, object] = {}


L = TypeVar("L", bound=Layer)


@dataclass(frozen=True)
class _Place:
    """One of the values of an axis of `vary`."""

    keys: tuple[str, ...]
    number: int
    value: object
    layer: Layer

    def shown(self, workload: str) -> object:
        """Its number stands for what may hold a password, as the value of a misspelt key may."""
        owner = self.keys[0] if self.keys[0] in registry.names() else workload
        is_safe = not self.layer.model_fields_set & {"server", "setup", "teardown"} and all(
            part == "settings" or key in _public_keys(owner, part)
            for part, key, _ in self.layer.entries()
        )
        return self.value if is_safe else self.number


@dataclass(frozen=True)
class Variant:
    name: str
    workload: str
    server: str | None = field(repr=False)
    """None means the server that the command line names."""
    load: dict[str, object]
    run: dict[str, object]
    settings: dict[str, str]
    axes: dict[str, Any]
    """Its place on each axis of `vary`. A value that may hold a password is a number from 1."""
    switches: str | None
    pg_bin: Path | None = None
    """The folder with the programs of its build."""
    setup: Statements = field(default_factory=Statements)
    teardown: Statements = field(default_factory=Statements)

    @property
    def build(self) -> str | None:
        """What a run's record says of `pg_bin`."""
        return f"{self.pg_bin} ({installations.checksum(self.pg_bin)})" if self.pg_bin else None

    @property
    def benchmark(self) -> AnyBenchmark:
        return registry.find(self.workload)

    @property
    def folder(self) -> str:
        safe = re.sub(r"[^A-Za-z0-9=+._-]+", "_", self.name)[:80].strip("._-")
        return f"{safe}-{hashlib.sha256(self.name.encode()).hexdigest()[:4]}".lstrip("-")


@dataclass(frozen=True)
class Matrix:
    path: Path
    repeats: int
    variants: list[Variant]

    def digest(self, *more: object) -> str:
        """The same for the same runs, however many repeats. No password goes into it."""
        shown = [
            [v.name, v.workload, v.settings]
            + [
                {key: x for key, x in values.items() if key in _public_keys(v.workload, part)}
                for part, values in (("load", v.load), ("run", v.run))
            ]
            for v in self.variants
        ]
        later = [[v.build, v.setup.summary, v.teardown.summary] for v in self.variants]
        if any(map(any, later)):  # Otherwise the digest stays that of the first release.
            more = (*more, later)
        text = json.dumps([shown, *more], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def baseline_of(self, variant: Variant) -> Variant:
        """In an ablation, the one without switches; otherwise the first of its workload."""
        return next(
            other
            for other in self.variants
            if other.workload == variant.workload
            and (variant.switches is None or other.axes == variant.axes)
        )


def read(path: Path, overrides: Mapping[str, object]) -> Matrix:
    """`overrides` is what the command line sets, in the form of the file."""
    file, last = _layer(_File, presets.load_toml(path), path), _layer(Layer, overrides, path)
    switches, extra = (
        {name: _layer(Layer, table, path, f"{key}.{name}") for name, table in tables.items()}
        for key, tables in (("switches", file.switches), ("variants", file.variants))
    )
    repeats, variants = file.repeats, []
    for point in itertools.product(*_axes(path, file.vary, ())):
        layers = [place.layer for place in point]
        for title, more in _ablation(switches, extra):
            if twice := _set_by(layers) & _set_by([*more, last]):
                raise InputError(
                    f"{path} varies {min(twice)}, but a switch or the command line sets it too. "
                    "Remove one of the two."
                )
            variants.append(_variant(path, [file, *layers, *more, last], point, title))
        if len(variants) * repeats > _MOST_RUNS:
            raise InputError(f"{path} asks for more than {_MOST_RUNS:,} runs. Vary less.")
    names = [variant.name for variant in variants]
    if len(set(names)) < len(names):
        again = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{path} has the variant {again!r} twice. Remove one, or raise `repeats`.")
    for data_set in {variant.benchmark.schema for variant in variants}:
        if len({bool(v.load) for v in variants if v.benchmark.schema == data_set}) > 1:
            raise InputError(
                f"{path}: some variants load {data_set} data, and the others would run on whatever "
                "those left. Give all of them a [load]."
            )
    return Matrix(path, repeats, variants)


def company(variants: Sequence[Variant], earlier: Sequence[Run] = ()) -> Company:
    texts = (part.text for variant in variants for part in variant.setup.parts)
    has_own_sql = any("queries" in v.run for v in variants) or any(map(_OWN_SQL.search, texts))
    return Company(has_own_sql, [variant.load for variant in variants], earlier)


def variant_of(path: Path, name: str, tables: Mapping[str, Mapping[str, object]]) -> Variant:
    """From tables in the form of the file, each by where it came from. A later one wins."""
    layers = [_layer(Layer, table, Path(origin)) for origin, table in tables.items()]
    return _variant(path, layers, [], name)


def _layer(kind: type[L], table: object, path: Path, at: str = "") -> L:
    layer = presets.validated(kind, table, path, at, other_keys=registry.names())
    assert isinstance(table, dict)
    layer._by_workload = {
        name: presets.validated(_Tables, table[name], path, f"{at}.{name}".lstrip("."))
        for name in registry.names()
        if name in table
    }
    return layer


@cache
def _public_keys(workload: str, part: str) -> set[str]:
    """The keys of a workload's [load] or [run] whose values hold no password."""
    benchmark = registry.find(workload)
    kinds = [benchmark.load_options] if part == "load" else [benchmark.options, RunOptions]
    return {option.key for kind in kinds for option in declared(kind) if not option.secret}


def _set_by(layers: Sequence[Layer]) -> set[str]:
    """`generate` counts as `path`, since either says which data to load."""
    keys = {key for layer in layers for key in layer.model_fields_set & {"workload", *SINGLE_KEYS}}
    return keys | {
        f"{part}.{key.replace('_', '-').replace('generate', 'path')}"
        for layer in layers
        for part, key, _ in layer.entries()
    }


def _ablation(
    switches: dict[str, Layer], extra: dict[str, Layer]
) -> Iterator[tuple[str | None, list[Layer]]]:
    """The baseline, the named variants, each switch alone, the switches one by one, and all."""
    yield BASELINE if switches or extra else None, []
    yield from ((name, [layer]) for name, layer in [*extra.items(), *switches.items()])
    for count in range(2, len(switches) + 1):
        title = "all" if count == len(switches) else "+".join(list(switches)[:count])
        yield title, list(switches.values())[:count]


def _variant(
    path: Path, layers: list[Layer], point: Sequence[_Place], title: str | None
) -> Variant:
    workload = next((layer.workload for layer in reversed(layers) if layer.workload), None)
    if workload is None:
        choices = " or ".join(f'"{name}"' for name in registry.names())
        raise InputError(f"{path} names no workload. Add workload = {choices}, or vary it.")
    parts: dict[str, dict[str, object]] = {part: {} for part in _Tables.model_fields}
    for layer in layers:
        for part, key, value in layer.entries(workload):
            parts[part][key] = value
    axes: dict[str, object] = {}
    for place in point:
        name = place.keys[-1] if "settings" in place.keys else place.keys[-1].replace("_", "-")
        axes[".".join(place.keys) if name in axes else name] = place.shown(workload)
    words = [str(v) if k == "workload" else f"{k}={_spelt(v)}" for k, v in axes.items()]
    name = " ".join([*words, *([title] if title else [])]) or BASELINE
    last = {key: getattr(one, key) for one in layers for key in one.model_fields_set}
    origin = f"{path}, variant {name!r}"
    return Variant(
        name,
        workload,
        last.get("server"),
        parts["load"],
        parts["run"],
        {name: _spelt(value) for name, value in parts["settings"].items()},
        axes,
        title,
        _build(last.get("pg_bin"), last.get("server"), origin, path.parent),
        setups.read(last.get("setup", ""), f"{origin}, key 'setup'", path.parent),
        setups.read(last.get("teardown", ""), f"{origin}, key 'teardown'", path.parent),
    )


def _build(pg_bin: str | None, server: str | None, origin: str, folder: Path) -> Path | None:
    if not pg_bin:
        return None
    if server not in (None, PRIVATE):
        raise InputError(f"{origin}: pg_bin makes a server, and `server` names one. Remove one.")
    try:
        return installations.build_in(folder / pg_bin, machine.server_account())
    except InputError as error:
        raise InputError(f"{origin}, key 'pg_bin': {error}") from None


def _spelt(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_spelt, value))
    return ("off", "on")[value] if isinstance(value, bool) else str(value)


def _axes(path: Path, table: dict[str, object], above: tuple[str, ...]) -> Iterator[list[_Place]]:
    for key, values in table.items():
        keys = (*above, *key.split("."))
        if isinstance(values, dict):
            yield from _axes(path, values, keys)
            continue
        if not isinstance(values, list) or not values:
            raise InputError(f"{path}, key 'vary.{'.'.join(keys)}': expected a list of values.")
        if "settings" in keys[:-1]:  # An extension's setting has a dot of its own.
            cut = keys.index("settings") + 1
            keys = (*keys[:cut], ".".join(keys[cut:]))
        yield [
            _Place(keys, number, value, _layer(Layer, _nested(keys, value), path, "vary"))
            for number, value in enumerate(values, start=1)
        ]


def _nested(keys: tuple[str, ...], value: object) -> object:
    return {keys[0]: _nested(keys[1:], value)} if keys else value
