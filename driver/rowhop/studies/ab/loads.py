"""Fills in what the sides of `rowhop ab` load, where the user has not said all of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rowhop.studies.matrix.plan import Variant
from rowhop_core import database
from rowhop_core.options import declared
from rowhop_loader import manifest
from rowhop_loader.manifest import Manifest

_SMALL: Mapping[str, Mapping[str, object]] = {
    "linkbench": {"nodes": 100_000, "max-degree": 1000},
    "snb": {"generate": 0.1},
    "ssca": {"scale": 12},
}
"""By schema, data that loads in seconds."""
_FILES = {"path", "edges"}
_SIZES = {"nodes", "generate", "scale", *_FILES}
_STORAGE = {"layout", "partitions", "implementation", "jobs", "scheduler"}


def chooses_data(variant: Variant) -> bool:
    """Whether its keys say what rows to load, and not only how to store them."""
    return bool(variant.load.keys() - _STORAGE)


def is_complete(variants: Sequence[Variant]) -> bool:
    return all(variant.load.keys() & _SIZES for variant in variants)


def small(variant: Variant) -> Mapping[str, object]:
    [layout] = declared(variant.benchmark.load_options, "layout")
    return _SMALL.get(variant.benchmark.schema, {"layout": layout.default})


def on_top_of(usual: Mapping[str, object], variant: Variant) -> Variant:
    """The variant, with these keys of a load under its own."""
    if variant.load.keys() & _FILES:
        usual = {key: value for key, value in usual.items() if key in _STORAGE}
    return replace(variant, load={**usual, **variant.load})


def loaded_in(dsn: str, variant: Variant) -> dict[str, Manifest]:
    """By schema, the loads there of the variant's data set, in any implementation."""
    schema = variant.benchmark.schema
    with database.connect(dsn) as conn:
        every = manifest.every(conn)
    return {name: one for name, one in every.items() if f"{name}_".startswith(f"{schema}_")}


def keys_of(loaded: Manifest, variant: Variant) -> dict[str, object]:
    """The keys that load the same data again, as far as its manifest has them."""
    known = dict(loaded.source)
    if not known.pop("implementation", None):  # An implementation's own SQL decides its layout.
        known["layout"] = loaded.layout
    if known.get("unpacked"):  # The archive holds them, unless they lie outside its copy.
        inside = f"{known['unpacked']}/"
        known = {k: v for k, v in known.items() if not f"{v}/".startswith(inside)}
    options = declared(variant.benchmark.load_options)
    return {one.key: known[one.name] for one in options if known.get(one.name) is not None}


def spelt(keys: Mapping[str, object]) -> str:
    return " ".join(f"load.{key}={value}" for key, value in keys.items())
