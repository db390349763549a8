"""Reads the KEY=VALUE words of `rowhop ab` into tables like those of a matrix file."""

import re
from collections.abc import Sequence

from rowhop.config.given import is_repeatable
from rowhop.config.models import RunOptions
from rowhop.studies.matrix import setups
from rowhop.studies.matrix.plan import PRIVATE, SINGLE_KEYS
from rowhop.suites.registry import AnyBenchmark
from rowhop_core.errors import InputError, nearest
from rowhop_core.options import Declared, declared

_WORD = re.compile(r"([\w.-]+)=(.*)", re.DOTALL)


def table(benchmark: AnyBenchmark, flag: str, words: Sequence[str]) -> dict[str, object]:
    """No error shows a value, which may hold a password."""
    options, values = _options(benchmark), dict[str, list[str]]()
    for number, word in enumerate(words, start=1):
        if not (match := _WORD.fullmatch(word)):
            raise InputError(
                f"{flag}: value {number} is not KEY=VALUE, such as run.clients=8 or "
                "settings.work_mem=64MB."
            )
        key = _full_key(match[1].removeprefix(f"{benchmark.name}."), options, flag)
        values.setdefault(key, []).append(match[2])
    single: dict[str, object] = {}
    tables: dict[str, dict[str, object]] = {}
    for key, texts in values.items():
        adds_up = key in ("setup", "teardown") or (key in options and is_repeatable(options[key]))
        if len(texts) > 1 and not adds_up:
            raise InputError(f"{flag} gives {key} twice. Remove one.")
        part, _, name = key.partition(".")
        into = tables.setdefault(part, {}) if name else single
        into[name or key] = texts if adds_up else texts[0]
    return {**single, **tables}


def shown(benchmark: AnyBenchmark, word: str) -> str:
    given, _, value = word.partition("=")
    options = _options(benchmark)
    key = _full_key(given.removeprefix(f"{benchmark.name}."), options, "ab")
    if key in ("setup", "teardown"):
        return f"{given}={setups.without_secrets(value)}"
    is_secret = options[key].secret if key in options else key == "server" and value != PRIVATE
    is_secret |= key.startswith("settings.") and setups.may_hold_secret(word)
    return f"{given}=…" if is_secret else word


def _options(benchmark: AnyBenchmark) -> dict[str, Declared]:
    kinds: list[tuple[str, type]] = [("run", benchmark.options), ("run", RunOptions)]
    if benchmark.schema:
        kinds.append(("load", benchmark.load_options))
    return {f"{part}.{one.key}": one for part, kind in kinds for one in declared(kind)}


def _full_key(given: str, options: dict[str, Declared], flag: str) -> str:
    if re.fullmatch(r"settings\..+", given):
        return given.lower()
    if given.replace("-", "_") in SINGLE_KEYS:
        return given.replace("-", "_")
    key = given.replace("_", "-")
    in_run = f"run.{key.removeprefix('load.')}"
    if in_run in options and options[in_run].option.follows_load:
        return in_run  # Any load follows it, and so it asks for none.
    meant = [full for full in options if key in (full, full.partition(".")[2])]
    if len(meant) == 1:
        return meant[0]
    if meant:
        raise InputError(f"{flag}: {given} may be {' or '.join(sorted(meant))}. Write which.")
    if key == "workload":
        raise InputError(f"{flag}: both sides have one workload. A matrix can vary it.")
    by_name = {full.rpartition(".")[2]: full for full in [*options, *SINGLE_KEYS]}
    close = nearest(key.rpartition(".")[2], by_name, 0.75)
    remedy = (
        f"Did you mean {by_name[close]}?"
        if close
        else f"For a setting of the server, write settings.{given}. Other keys are load.OPTION, "
        f"run.OPTION, {', '.join(SINGLE_KEYS)}."
    )
    raise InputError(f"{flag}: unknown key {given!r}. {remedy}")
