"""Turns a matrix file into its variants: the cross product of `vary`, times any ablation."""

import difflib
import hashlib
import itertools
import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from rowhop.config import presets
from rowhop.suites import registry
from rowhop.suites.registry import AnyBenchmark
from rowhop_core.errors import InputError

Layer: TypeAlias = dict[str, Any]
"""A table of the file that says something about a run. A later one wins."""

PRIVATE, BASELINE = "private", "baseline"
_PARTS = ("load", "run", "settings")
_OF_A_LAYER = ("workload", "server", *_PARTS, *registry.names())
_SET_BY_THE_MATRIX = {"dsn", "out", "json", "label", "replace", "reset"}
_SECRET = {"server", "read-dsn", "cache-url", "index", "scheduler"}
_MOST_RUNS = 100_000


@dataclass(frozen=True)
class Variant:
    name: str
    workload: str
    server: str | None
    """None for that of the command line."""
    load: dict[str, Any]
    run: dict[str, Any]
    settings: dict[str, str]
    axes: dict[str, Any]
    """Its place on each axis of `vary`. A value that may hold a password is a number from 1."""
    switches: str | None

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
            + [{k: x for k, x in part.items() if k not in _SECRET} for part in (v.load, v.run)]
            for v in self.variants
        ]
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


def read(path: Path, last: Layer) -> Matrix:
    """`last` is what the command line sets."""
    document: Layer = presets.load_toml(path)
    _check_keys(path, document, "", [*_OF_A_LAYER, "repeats", "vary", "switches", "variants"])
    repeats = document.pop("repeats", 3)
    if type(repeats) is not int or repeats < 1:
        raise InputError(f"{path}, key 'repeats': expected a whole number, at least 1.")
    vary, switches, extra = (
        _table(path, document.pop(key, {}), key) for key in ("vary", "switches", "variants")
    )
    _check_layer(path, document, "")
    for key, named in (("switches", switches), ("variants", extra)):
        for name, layer in named.items():
            _check_layer(path, layer, f"{key}.{name}.")
    axes = list(_axes(path, vary, ()))
    variants = []
    for point in itertools.product(*(enumerate(values, start=1) for _, values in axes)):
        layers, places = [], {}
        for (keys, _), (number, value) in zip(axes, point, strict=True):
            name = keys[-1].replace("_", "-") if "settings" not in keys else keys[-1]
            name = ".".join(keys) if name in places else name
            places[name] = number if keys[-1].replace("_", "-") in _SECRET else value
            layers.append(_check_layer(path, _nested(keys, value), "vary."))
        varied = {key for layer in layers for key in _set_by(layer)}
        for title, more in _ablation(switches, extra):
            if twice := varied & {key for layer in (*more, last) for key in _set_by(layer)}:
                raise InputError(
                    f"{path} varies {min(twice)}, but a switch or the command line sets it too. "
                    "Remove one of the two."
                )
            variants.append(_variant(path, [document, *layers, *more, last], places, title))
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


def _set_by(layer: Layer) -> Iterator[str]:
    for key, value in layer.items():
        if key in registry.names():
            yield from _set_by(value)
        elif key in _PARTS:
            names = (name.replace("_", "-").replace("generate", "path") for name in value)
            yield from (f"{key}.{name}" for name in names)
        else:
            yield key


def _ablation(switches: Layer, extra: Layer) -> Iterator[tuple[str | None, list[Layer]]]:
    """The baseline, the named variants, each switch alone, the switches one by one, and all."""
    yield BASELINE if switches or extra else None, []
    yield from ((name, [layer]) for name, layer in [*extra.items(), *switches.items()])
    for count in range(2, len(switches) + 1):
        title = "all" if count == len(switches) else "+".join(list(switches)[:count])
        yield title, list(switches.values())[:count]


def _variant(path: Path, layers: list[Layer], axes: dict[str, Any], title: str | None) -> Variant:
    workload = next((own["workload"] for own in reversed(layers) if "workload" in own), None)
    if workload is None:
        raise InputError(f'{path} names no workload. Add workload = "snb", or vary it.')
    parts: dict[str, dict[str, Any]] = {part: {} for part in _PARTS}
    for layer in layers:
        for part, values in parts.items():
            for source in (layer, layer.get(workload, {})):
                for key, value in source.get(part, {}).items():
                    values[key if part == "settings" else key.replace("_", "-")] = value
    words = [str(v) if k == "workload" else f"{k}={_spelt(v)}" for k, v in axes.items()]
    return Variant(
        " ".join([*words, *([title] if title else [])]) or BASELINE,
        workload,
        next((own["server"] for own in reversed(layers) if "server" in own), None),
        parts["load"],
        parts["run"],
        {name: _spelt(value) for name, value in parts["settings"].items()},
        axes,
        title,
    )


def _spelt(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_spelt, value))
    return ("off", "on")[value] if isinstance(value, bool) else str(value)


def _axes(
    path: Path, table: Layer, above: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, values in table.items():
        keys = (*above, *key.split("."))
        if isinstance(values, dict):
            yield from _axes(path, values, keys)
        elif not isinstance(values, list) or not values:
            raise InputError(f"{path}, key 'vary.{'.'.join(keys)}': expected a list of values.")
        elif "settings" in keys[:-1]:  # An extension's setting has a dot of its own.
            cut = keys.index("settings") + 1
            yield (*keys[:cut], ".".join(keys[cut:])), values
        else:
            yield keys, values


def _nested(keys: tuple[str, ...], value: object) -> Layer:
    return {keys[0]: _nested(keys[1:], value) if keys[1:] else value}


def _check_layer(path: Path, layer: Any, at: str, known: Collection[str] = _OF_A_LAYER) -> Layer:
    table = _table(path, layer, at.rstrip("."))
    _check_keys(path, table, at, known)
    for key, value in table.items():
        if key == "workload" and not (isinstance(value, str) and value in registry.names()):
            raise InputError(f"{path}, key '{at}{key}': use one of {', '.join(registry.names())}.")
        if key == "server" and not isinstance(value, str):
            raise InputError(
                f"{path}, key '{at}{key}': expected a connection string, or \"{PRIVATE}\"."
            )
        if key in registry.names():
            _check_layer(path, value, f"{at}{key}.", _PARTS)
        if key in _PARTS and (taken := _SET_BY_THE_MATRIX & _table(path, value, at + key).keys()):
            raise InputError(
                f"{path}, key '{at}{key}.{min(taken)}': the matrix sets that. Remove it."
            )
    return table


def _table(path: Path, value: Any, key: str) -> Layer:
    if not isinstance(value, dict):
        raise InputError(f"{path}, key {key!r}: expected a table, such as [{key}].")
    return value


def _check_keys(path: Path, table: Mapping[str, Any], at: str, known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"Use one of {', '.join(known)}."
            raise InputError(f"{path}: unknown key {at + key!r}. {remedy}")
