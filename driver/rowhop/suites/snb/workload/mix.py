"""The read frequencies and the update interleave of a run, and where each came from."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rowhop.suites.snb.operations import COMPLEX, in_category
from rowhop.suites.snb.options import SnbOptions
from rowhop.suites.snb.scale import LONGEST_GAP_MS, SCALES
from rowhop.suites.snb.workload import inputs
from rowhop_core.errors import InputError
from rowhop_loader.snb import sizes


def frequencies(
    persons: int, factor: float, options: SnbOptions, reads: Sequence[str], warnings: list[str]
) -> tuple[dict[str, int], str | None, str]:
    """The frequency of each read, the scale that has exactly these, and their source in words.

    `reads` names the complex reads whose frequencies the run uses.
    """
    row = options.frequencies or ("1" if factor < 1 else sizes.nearest(persons))
    names = [operation.name for operation in in_category(COMPLEX)]
    given = options.read_frequencies
    by_read = dict(zip(names, SCALES[row].frequencies, strict=True)) | dict(given)
    values = tuple(by_read.values())
    matching = [name for name, scale in SCALES.items() if scale.frequencies == values]
    of_scale = next((name for name in (row, f"{factor:g}", *SCALES) if name in matching), None)
    files = [options.origins[name].file for name in given if name in options.origins]
    source = f"from {' and '.join(dict.fromkeys(files)) or 'your own settings'}"
    origin = f"of SF{row}"
    if len(given) == len(names):
        origin = source
    elif given:
        origin += f", except {', '.join(given)} {source}"
    if factor < 1 and not options.frequencies and not (given and given.keys() >= set(reads)):
        warnings.append(
            f"The data is below SF1 (about SF{factor:g}), where the specification defines no read "
            f"frequencies. Using those {origin}."
        )
    return by_read, of_scale, origin


def interleave(
    persons: int, options: SnbOptions, updates: Path | None, warnings: list[str], *, inserts: bool
) -> tuple[int, str]:
    """The update interleave in simulated milliseconds, and its source as words to follow "from"."""
    if options.update_interleave_ms:
        origin = options.origins.get("update_interleave_ms")
        if origin is None:
            return options.update_interleave_ms, "--update-interleave"
        part = "the scale factor in " if origin.key.endswith("scale_factor") else ""
        return options.update_interleave_ms, part + origin.file
    if updates and (interleave_ms := inputs.read_interleave_ms(updates)):
        return interleave_ms, "updateStream.properties"
    nearest = sizes.nearest(persons)
    default = f"the default interleave of SF{nearest}"
    if inserts:
        warnings.append(f"{updates} has no updateStream.properties; using {default}.")
    return SCALES[nearest].update_interleave_ms, default


def check_gaps(
    gaps_ms: Mapping[str, int], stream_ms: int | None, options: SnbOptions
) -> Iterator[str]:
    """Raise if every read is absurdly rare; yield a warning of any that is too rare to run."""
    if gaps_ms and min(gaps_ms.values()) > LONGEST_GAP_MS:
        name = min(gaps_ms, key=gaps_ms.__getitem__)
        raise InputError(
            f"{options.origins.get(name, 'The update interleave')}: even {name}, the most "
            "frequent read, would come only once in centuries of simulated time. Lower it."
        )
    limit_ms = LONGEST_GAP_MS if stream_ms is None else stream_ms
    if never := [name for name, gap_ms in gaps_ms.items() if gap_ms >= limit_ms]:
        yield (
            f"The schedule never reaches {', '.join(never)}: frequency times update interleave is "
            f"{min(gaps_ms[name] for name in never):,} simulated ms or more."
        )
