"""Recognises a Datagen folder: its serializer, its date format and every part of each table."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rowhop_core import fields, headers
from rowhop_core.delimited import Table
from rowhop_core.errors import InputError, bad_inputs
from rowhop_loader.snb import damage, folders, streams
from rowhop_loader.snb.shapes import OLDER_MERGE_FOREIGN, OPTIONAL, SERIALIZERS, Serializer, Shape

SYNTHETIC_URL = "urn:rowhop:synthetic:"
"""How the URLs in data from `rowhop snb generate` begin."""


@dataclass(frozen=True)
class Source:
    """One of Datagen's tables, in all its parts."""

    shape: Shape
    parts: tuple[Table, ...]
    epoch_times: bool

    @property
    def stem(self) -> str:
        return self.shape.stem


@dataclass(frozen=True)
class DataSet:
    serializer: Serializer
    sources: dict[str, Source]
    updates: Path | None
    stream_span: streams.Span | None
    parameters: Path | None
    warnings: tuple[str, ...]

    @property
    def synthetic(self) -> bool:
        """Told from the tables themselves, so that the label goes wherever they are copied."""
        return any(
            SYNTHETIC_URL in row[2]
            for part in self.sources["place"].parts
            for _, row in islice(part.rows(), 1)
        )

    @property
    def date_formatter(self) -> str:
        return "LongDateFormatter" if self.sources["person"].epoch_times else "StringDateFormatter"


def recognise(top: Path, updates: Path | None = None, parameters: Path | None = None) -> DataSet:
    """Look at the head of every file, and raise one error that lists all that is wrong."""
    root = folders.tables_root(top)
    problems: list[str] = []
    warnings: list[str] = []
    paths = _parts(root, problems, warnings)
    serializer = _serializer(paths)
    sources = {}
    for stem, shape in serializer.shapes().items():
        if not paths[stem] and stem in OPTIONAL:
            warnings.append(f"There is no {stem} file, so the persons have no {OPTIONAL[stem]}.")
            sources[stem] = Source(shape, (), epoch_times=False)
            continue
        if not paths[stem]:
            problems.append(f"{root} has no {stem}_0_0.csv, which {serializer.name} data needs.")
        parts = []
        for path in paths[stem].values():
            try:
                part = headers.recognise(path, shape.headers)
                parts.append((part, next(part.rows(), None)))
            except InputError as error:
                problems.append(str(error))
        warnings += damage.unread_columns(part for part, _ in parts)
        warnings += damage.quoted_texts(shape, (part for part, _ in parts))
        first_row = next((row[1] for _, row in parts if row), None)
        warnings += damage.first_row(shape, first_row)
        sources[stem] = Source(
            shape, tuple(part for part, _ in parts), _has_epoch_times(shape, first_row)
        )

    span = None
    try:
        updates = folders.updates_folder(updates) if updates else _updates_beside(top, root)
        span = streams.span(updates) if updates else None
    except InputError as error:
        problems.append(str(error))
    try:
        parameters = (
            folders.parameters_folder(parameters) if parameters else _parameters_beside(top, root)
        )
    except InputError as error:
        problems.append(str(error))
    if problems:
        raise bad_inputs(f"{top} cannot be loaded:", problems)
    warnings += damage.uneven_parts({stem: paths[stem] for stem in sources if paths[stem]})
    warnings += damage.unended(path for stem in sources for path in paths[stem].values())
    return DataSet(serializer, sources, updates, span, parameters, tuple(warnings))


def _parts(root: Path, problems: list[str], warnings: list[str]) -> dict[str, dict[str, Path]]:
    """By Datagen's stem and the part's number, which is empty for a table in one file."""
    stems = {stem.lower(): stem for one in SERIALIZERS for stem in one.shapes()}
    paths: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in folders.walk(root, depth=1):
        match = folders.TABLE_PART.fullmatch(path.name)
        if (
            match
            and not folders.is_packed_copy(path)
            and (stem := stems.get(match["stem"].lower()))
        ):
            twin = paths[stem].setdefault(match["part"] or "", path)
            if twin != path:
                problems.append(f"{twin} and {path} are the same part. Remove one of the two.")
    for parts in paths.values():
        # Beside Datagen's own parts, a file with a shorter name is somebody's copy of them.
        fullest = max(part.count("_") + bool(part) for part in parts)
        for part in [part for part in parts if part.count("_") + bool(part) < fullest]:
            warnings.append(f"{parts.pop(part).name} is not loaded, since its table has parts.")
    return paths


def _serializer(paths: dict[str, dict[str, Path]]) -> Serializer:
    found = _by_header(paths, "person", *SERIALIZERS)
    if found is None:
        # The person file is reported with the rest, so go by which other files there are.
        present = {stem for stem in paths if paths[stem]}
        return min(SERIALIZERS, key=lambda s: len(s.shapes().keys() ^ present))
    if found.name == OLDER_MERGE_FOREIGN.name and paths["tag_hasType_tagclass"]:
        return _by_header(paths, "tag", found, OLDER_MERGE_FOREIGN) or found
    return found


def _by_header(
    paths: dict[str, dict[str, Path]], stem: str, *choices: Serializer
) -> Serializer | None:
    by_header = {one.shapes()[stem].headers: one for one in choices}
    with suppress(InputError):
        for path in sorted(paths[stem].values()):
            return by_header[headers.recognise(path, *by_header).headers]
    return None


def _has_epoch_times(shape: Shape, row: list[str] | None) -> bool:
    pairs = zip(shape.columns, row or (), strict=False)
    return any(column.kind == "time" and fields.is_epoch(text) for column, text in pairs)


def _updates_beside(top: Path, root: Path) -> Path | None:
    what = "update streams (choose with --updates)"
    folder = folders.folder_with(root, folders.STREAM, what)
    folder = folder or folders.folder_with(top, folders.STREAM, what)
    return folder.resolve() if folder else None


def _parameters_beside(top: Path, root: Path) -> Path | None:
    folder = folders.parameters_in(top, "parameters (choose with --parameters)")
    sibling = root.resolve().parent / "substitution_parameters"
    if folder is None and root.resolve().name == "social_network" and sibling.is_dir():
        folder = sibling
    return folder.resolve() if folder else None
