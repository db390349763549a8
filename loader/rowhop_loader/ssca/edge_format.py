"""Works out how an edge list is written: its separator, header, columns and kind of ids."""

import csv
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from rowhop_core import delimited
from rowhop_core.errors import InputError, bad_line
from rowhop_core.options import Option

_COMMENT_STARTS = ("#", "%", '"# ', '"% ')
"""A spreadsheet quotes a comment that has a comma."""
_SAMPLE_LINES = 1000
_SEPARATORS = ("\t", ";", ",", "|", None)
"""Likeliest first. None stands for any spaces and tabs."""
_WHOLE = re.compile(r"[-+]?[0-9]+")
NUMERIC_ID = re.compile(r"[-+]?[0-9]+(\.0|(\.[0-9]+)?[eE]\+?[0-9]{1,2})?")
"""Also as pandas, R and numpy write a whole number: 7.0, 1e+05, 7.000e+00."""
PADDED_ID = re.compile(r"\s*[-+]?0[0-9]")
"""As a number, 007 would be the same vertex as 7."""
_NAMES_OF_ROW_NUMBERS = ("", "Unnamed: 0")
"""As pandas and R head a first column that numbers the rows."""
_SHEET_ERROR = re.compile(r"#(N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!)")
_NUMBER = re.compile(r"[-+]?[0-9.,]*[0-9]([eE][-+]?[0-9]+)?")
_MARKED_ID = re.compile(r"\s*[#%]\w")
# These match a column's name in lower case, without anything but its letters and digits.
_SOURCE = re.compile(r"(source|src|from|start)(node|vertex)?(id)?|(node|vertex|id)1|u")
_TARGET = re.compile(r"(target|dst|dest|destination|to|end)(node|vertex)?(id)?|(node|vertex|id)2|v")
_WEIGHT = re.compile(r"(edge)?weights?|w|wt|cost|distance|length")
_TIME = re.compile(r".*(timestamp|date|datetime)|time|ts|year|createdat")


@dataclass(frozen=True)
class EdgeList:
    edges: Annotated[
        Path | None,
        Option(
            "Load this edge list, SNAP-style or CSV and compressed or not, in place of a "
            "generated graph.",
            metavar="FILE",
        ),
    ] = None
    columns: Annotated[
        str | None,
        Option(
            "The columns of --edges to read, by their names or by numbers from 1. Without a "
            "third, the weights are random.",
            metavar="SOURCE,TARGET[,WEIGHT]",
            comma_separated=True,
        ),
    ] = None
    header: Annotated[
        Literal["yes", "no"] | None,
        Option("Whether the first row of --edges names the columns.", default_text="as it shows"),
    ] = None
    text_ids: Annotated[
        bool, Option("Read the ids of --edges as names, even if most look like numbers.")
    ] = False
    weight_factor: Annotated[
        float | None,
        Option("Multiply the weights of --edges by this, and round them up to whole numbers."),
    ] = None
    undirected: Annotated[
        bool, Option("Add the reverse of each edge of --edges, unless the file has it.")
    ] = False

    def __post_init__(self) -> None:
        given = [name for name, value in vars(self).items() if value]
        if given and not self.edges:
            flag = given[0].replace("_", "-")
            raise InputError(f"--{flag} describes an edge list. Name one with --edges.")


class Columns(NamedTuple):
    """Positions in a row, from 0."""

    source: int
    target: int
    weight: int | None = None


@dataclass(frozen=True)
class Format:
    path: Path
    separator: str | None
    header_line: int
    """The edges follow this line, which is 0 if there is no header."""
    width: int
    columns: Columns
    end_names: frozenset[str]
    """What a header calls the source and the target, unless these are numbers."""
    text_ids: bool
    notes: list[str]
    """What the user should know of how the file was understood."""


def rows(path: Path, separator: str | None, after: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The fields of each line that is neither blank nor a comment, with the line's number."""
    for number, text in delimited.lines(path):
        is_comment = text.lstrip().startswith(_COMMENT_STARTS) and not _SHEET_ERROR.match(text)
        if number > after and not is_comment and text.strip(" \t,;|"):
            if '"' in text:
                yield number, _quoted_fields(path, number, text, separator)
            else:
                yield number, text.split(separator)


def _quoted_fields(path: Path, number: int, text: str, separator: str | None) -> list[str]:
    line = text if separator else text.strip().replace("\t", " ")
    try:
        return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    except csv.Error as error:
        raise bad_line(path, number, str(error)) from None


def detect(path: Path, options: EdgeList) -> Format:
    """Goes by the first thousand rows. What they leave open is refused, with the flag to give."""
    if path.exists() and not path.is_file():
        raise InputError(f"--edges: {path} is a folder or a pipe. Name a file.")
    comments = _leading_comments(path)
    separator = max(_SEPARATORS, key=lambda one: _fit(_sample(path, one)))
    sample = _sample(path, separator)
    header_line, names = 0, list[str]()
    if sample and comments.startswith("%%matrixmarket"):
        header_line = sample.pop(0)[0]  # It gives the matrix's size.
    elif sample and _has_header(path, separator, sample, options):
        header_line, names = sample.pop(0)
    if not sample:
        raise InputError(f"{path} has no edges. Give a source and a target on each line.")
    first_line, first = (header_line, names) if names else sample[0]
    if len(first) < 2:
        raise InputError(
            f"{path}, line {first_line}: found 1 field, but an edge needs a source and a target. "
            "Separate them by spaces, tabs, commas, semicolons or bars, or begin a comment with #."
        )
    place, notes = f"{path}, line {first_line}", []
    if options.columns is not None:
        columns = _chosen_columns(place, options.columns, names, len(first))
    else:
        columns = _usual_columns(place, names, len(first))
        if unread := [name for at, name in enumerate(names) if name and at not in columns]:
            notes.append(f"Columns that are not read: {', '.join(unread)}. --columns picks others.")
    if options.weight_factor and columns.weight is None:
        raise InputError(f"{place}: no column of weights is read. Leave out --weight-factor.")
    if not options.undirected and re.search(r"\b(undirected|sym|symmetric)\b", comments):
        notes.append(
            f"A comment in {path.name} calls the graph undirected, but each edge leads only from "
            "its source to its target. For both ways, load with --undirected."
        )
    ends = columns.source, columns.target
    ids = [row[at] for _, row in sample for at in ends if at < len(row)]
    if text_ids := options.text_ids or not _are_numbers(ids):
        _refuse_marked_ids(path, separator, len(first))
    end_names = frozenset(names[at] for at in ends if names and not _NUMBER.fullmatch(names[at]))
    return Format(path, separator, header_line, len(first), columns, end_names, text_ids, notes)


def _are_numbers(ids: Sequence[str]) -> bool:
    """A few words among numbers are mistakes. Numbers that a bigint would change are names."""
    if any(map(PADDED_ID.match, ids)):
        return False
    too_long = any(_WHOLE.fullmatch(one) and not -(2**63) <= int(one[:30]) < 2**63 for one in ids)
    return not too_long and (all(map(NUMERIC_ID.fullmatch, ids[:2])) or _mostly(NUMERIC_ID, ids))


def _refuse_marked_ids(path: Path, separator: str | None, width: int) -> None:
    """Where ids are text, the edge of a hashtag looks like a comment."""
    for number, text in delimited.lines(path):
        if _MARKED_ID.match(text) and len(text.split(separator)) == width:
            raise InputError(
                f"{path}, line {number}: this could be a comment or an edge. For a comment, put a "
                "space after its mark. For an edge, put the id in double quotes."
            )


def _leading_comments(path: Path) -> str:
    comments = []
    for number, text in islice(delimited.lines(path), _SAMPLE_LINES):
        if "\0" in text:
            raise InputError(
                f"{path}, line {number}: this is not UTF-8 text. If it is a tar archive, unpack it."
            )
        if text.strip() and not text.lstrip().startswith(_COMMENT_STARTS):
            break
        comments.append(text.lower())
    return "\n".join(comments)


def _sample(path: Path, separator: str | None) -> list[tuple[int, list[str]]]:
    """Without the spaces around each field, or any empty fields at the end of a row."""
    sample = []
    for number, row in islice(rows(path, separator), _SAMPLE_LINES):
        fields = [field.strip() for field in row]
        while fields and not fields[-1]:
            fields.pop()
        sample.append((number, fields))
    return sample


def _fit(sample: Sequence[tuple[int, list[str]]]) -> tuple[int, int]:
    """How many rows begin with two whole numbers, and how many have two fields at all."""
    pairs = [row[:2] for _, row in sample if len(row) > 1]
    return sum(all(map(_WHOLE.fullmatch, pair)) for pair in pairs), len(pairs)


def _mostly(pattern: re.Pattern[str], texts: Sequence[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(text)) for text in texts) > len(texts)


def _named(pattern: re.Pattern[str], names: Sequence[str]) -> list[int]:
    plain = (re.sub(r"[\W_]", "", name.lower()) for name in names)
    return [at for at, name in enumerate(plain) if pattern.fullmatch(name)]


def _has_header(
    path: Path, separator: str | None, sample: Sequence[tuple[int, list[str]]], options: EdgeList
) -> bool:
    if options.header:
        return options.header == "yes"
    number, first = sample[0]
    if options.columns and not re.fullmatch(r"[0-9, ]*", options.columns):
        return True
    if first[:3] == ["", "0", "1"]:  # pandas, for row numbers and columns without names.
        return True
    if len(first) < 2 or any(map(_NUMBER.fullmatch, first)):
        return False
    below = ([row[at] for _, row in sample[1:] if at < len(row)] for at in range(len(first)))
    if (_named(_SOURCE, first) and _named(_TARGET, first)) or any(
        _mostly(_NUMBER, column) for column in below
    ):
        return True
    ends = set(first[:2])
    later = ({field.strip() for field in row[:2]} for _, row in rows(path, separator, number))
    if any(pair & ends and pair != ends for pair in later):  # Joined files repeat their header.
        return False
    raise InputError(
        f"{path}, line {number}: {first[0]!r} and {first[1]!r} could name columns or vertices. "
        "Say which, with --header yes or --header no."
    )


def _chosen_columns(place: str, chosen: str, names: Sequence[str], width: int) -> Columns:
    by_word = {name.lower(): at for at, name in enumerate(names) if names.count(name) == 1}
    by_word |= {str(at + 1): at for at in range(width)}
    words = [word.strip() for word in chosen.split(",")]
    if unknown := [word for word in words if word.lower() not in by_word]:
        choices = f", or one of {', '.join(names)}" if names else ""
        raise InputError(
            f"{place}: there is no column {unknown[0]!r}. Give --columns a number from 1 to "
            f"{width}{choices}."
        )
    positions = [by_word[word.lower()] for word in words]
    if len(set(positions)) != len(positions) or len(positions) not in (2, 3):
        raise InputError(
            "--columns takes the source, the target and any weight, such as 1,2 or 1,2,4."
        )
    return Columns(*positions)


def _usual_columns(place: str, names: Sequence[str], width: int) -> Columns:
    if not names and width <= len(Columns._fields):
        return Columns(*range(width))
    sources, targets, weights = (_named(kind, names) for kind in (_SOURCE, _TARGET, _WEIGHT))
    row_numbers = [0] if names and names[0] in _NAMES_OF_ROW_NUMBERS else []
    explained = (*weights, *row_numbers, *_named(_TIME, names))
    others = [at for at in range(width) if at not in explained]
    both_named = len(sources) == len(targets) == 1
    # Beside a column of weights, no other can be mistaken for them.
    if both_named and len(weights) == 1:
        return Columns(*sources, *targets, *weights)
    if len(others) == 2 and max(map(len, (sources, targets, weights))) <= 1:
        is_reversed = others[0] in targets or others[1] in sources
        return Columns(*sorted(others, reverse=is_reversed), *weights)
    listed = f" ({', '.join(filter(None, names))})" if names else ""
    if both_named:
        ends = shlex.quote(",".join(names[at] for at in (*sources, *targets)))
        raise InputError(
            f"{place}: it is not clear whether one of the columns{listed} has the weights. Give "
            f"--columns {ends} for random weights, or add the weights' column as a third."
        )
    example = "SOURCE,TARGET" if names else "1,2"
    raise InputError(
        f"{place}: it is not clear which of the {width} columns{listed} are the source, the target "
        f"and any weight. Give their numbers, from 1, as in --columns {example} for random "
        "weights, or add the weights' column as a third."
    )
