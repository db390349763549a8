"""Reads the edges of an edge list in batches, and refuses its first bad line."""

import math
from array import array
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import islice

import numpy as np

from rowhop_core import keyed
from rowhop_core.distributions import Integers
from rowhop_core.errors import InputError
from rowhop_loader.ssca import edge_format, rmat
from rowhop_loader.ssca.edge_format import Format

MAX_WEIGHT = 10**7
"""Below any recent time, whether in seconds or written as 20240131."""
_EDGES_PER_BATCH = 1 << 16
_AROUND_A_NAME = ' \t"\ufeff'
"""Each of several joined files may begin with a byte order mark."""


class _BadFieldError(Exception):
    """Its message is the cause and the remedy."""


class EdgeReader:
    def __init__(self, form: Format, weight_factor: float | None, seed: int) -> None:
        self._form, self._seed = form, seed
        self._factor = None if weight_factor is None else Decimal(str(weight_factor))
        self._without_weights = (
            "For random weights, name only the source and the target, as in "
            f"--columns {form.columns.source + 1},{form.columns.target + 1}"
        )
        self.numbers: dict[str, int] = {}
        """For ids that are text, the number of each, from 0 in the order of the file."""

    def batches(self) -> Iterator[tuple[Integers, Integers, Integers]]:
        """Sources, targets and weights."""
        form = self._form
        width, (source_at, target_at, weight_at) = form.width, form.columns
        names = form.end_names
        vertex: Callable[[str], int] = self._numbered if form.text_ids else _whole_id
        weight = lru_cache(maxsize=1 << 16)(self._weight)
        rows = edge_format.rows(form.path, form.separator, form.header_line)
        while True:
            sources, targets, weights = array("q"), array("q"), array("q")
            for number, row in islice(rows, _EDGES_PER_BATCH):
                try:
                    if len(row) != width:
                        _check_width(row, width)
                    if names and row[target_at].strip(_AROUND_A_NAME) in names:
                        _check_is_no_header(row[source_at], row[target_at], names)
                    sources.append(vertex(row[source_at]))
                    targets.append(vertex(row[target_at]))
                    if weight_at is not None:
                        weights.append(weight(row[weight_at]))
                except _BadFieldError as error:
                    raise InputError(f"{form.path}, line {number}: {error}.") from None
            if not sources:
                return
            ends = np.asarray(sources), np.asarray(targets)
            yield *ends, np.asarray(weights) if weights else self._random_weights(*ends)

    def _numbered(self, text: str) -> int:
        if not (name := text.strip()) or "\0" in name:
            raise _BadFieldError("an id is empty, or is not text. Correct the line")
        return self.numbers.setdefault(name, len(self.numbers))

    def _weight(self, text: str) -> int:
        shown = repr(text.strip()[:40])
        try:
            value = Decimal(text) * (self._factor or 1)
            if value <= 0:
                raise _BadFieldError(
                    f"the weight {shown} is not above 0, as the lengths of K3's paths must be. "
                    + self._without_weights
                )
        except ArithmeticError:
            raise _BadFieldError(
                f"the weight {shown} is not a number such as 3 or 0.5. {self._without_weights}"
            ) from None
        if value > MAX_WEIGHT:
            raise _BadFieldError(
                f"{shown} makes a weight above {MAX_WEIGHT:,}, and may be a time. "
                f"{self._without_weights}. If it is a weight, scale it down with --weight-factor"
            )
        if self._factor is None and value != int(value):
            raise _BadFieldError(
                f"the weight {shown} is not a whole number, as the kernels need. Say how to scale "
                "the weights, as in --weight-factor 100, which makes 0.25 into 25"
            )
        return math.ceil(value)

    def _random_weights(self, sources: Integers, targets: Integers) -> Integers:
        """As in a generated graph. Two vertices get one weight, whatever the order of the lines."""
        keys = keyed.derive(keyed.root(self._seed, 0), np.minimum(sources, targets))
        return rmat.weights_of(keyed.derive(keys, np.maximum(sources, targets)))


def _whole_id(text: str) -> int:
    if text < "1" and edge_format.PADDED_ID.match(text):  # The comparison spares most ids the rest.
        raise _BadFieldError(
            f"the id {text.strip()[:40]!r} begins with a zero, which it would lose as a number. "
            "Remove the zero, or read all ids as names with --text-ids"
        )
    try:
        # Python reads 1_2 as 12.
        if -(2**63) <= (number := int(text)) < 2**63 and "_" not in text:
            return number
    except ValueError:
        if edge_format.NUMERIC_ID.fullmatch(text.strip()) and abs(value := Decimal(text)) < 2**53:
            _, digits, exponent = value.as_tuple()
            # A spreadsheet's 1.23457E+11 has lost its last digits.
            if value == int(value) and (len(digits) == 1 or int(exponent) <= 0):
                return int(value)
    raise _BadFieldError(
        f"the id {text.strip()[:40]!r} is not a whole number of at most 64 bits, as most are. "
        "Correct the line, or read all ids as names with --text-ids"
    )


def _check_is_no_header(source: str, target: str, names: frozenset[str]) -> None:
    if {source.strip(_AROUND_A_NAME), target.strip(_AROUND_A_NAME)} == names:
        raise _BadFieldError(
            "this repeats the header, as where files were joined. Remove the line, or if it is an "
            "edge, give the columns other names"
        )


def _check_width(row: list[str], width: int) -> None:
    if len(row) < width or any(map(str.strip, row[width:])):
        raise _BadFieldError(
            f"found {len(row)} field(s), but the first row has {width}. Correct one of the two, "
            "or make it a comment with #"
        )
