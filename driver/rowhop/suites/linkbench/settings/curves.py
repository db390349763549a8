"""Degree curves: the shipped quantiles, or a user's own `Distribution.dat`."""

import tomllib
from importlib.resources import files
from pathlib import Path

from rowhop_core import delimited, fields
from rowhop_core.errors import InputError, bad_line
from rowhop_loader.linkbench.degrees import Curve

FOLDER = Path(str(files("rowhop") / "configs" / "linkbench"))
_CURVE_NAMES = ("nlinks", "link_nreads", "link_nwrites", "node_nreads", "node_nwrites")


def shipped(profile: str) -> Curve:
    curve = tomllib.loads((FOLDER / "degree-quantiles.toml").read_text("utf-8"))[profile]
    values, tails = zip(*curve["knots"], strict=True)
    return Curve(values, tails, curve["maximum"], quantiles=True)


def read(path: Path) -> Curve:
    """The `nlinks` curve: pairs of a degree and the percentage of nodes with at most that."""
    values: list[int] = []
    shares: list[float] = []
    section, last_line = None, 0
    for line, text in delimited.lines(path):
        for word in text.split():
            if word in _CURVE_NAMES:
                if word == "nlinks" and values:
                    raise bad_line(path, line, "nlinks is there twice")
                section = word
            elif section is None or word[0].isalpha():
                cause = f"{fields.shown(word)} is not one of {', '.join(_CURVE_NAMES)}"
                raise bad_line(path, line, cause)
            elif section == "nlinks":
                last_line = line
                try:
                    _add(word, values, shares)
                except ValueError as error:
                    raise bad_line(path, line, str(error)) from None
    if not values:
        raise InputError(f"{path} has no nlinks curve. Name LinkBench's Distribution.dat.")
    if len(shares) < len(values) or shares[-1] < 1 - 1e-9:
        raise bad_line(path, last_line, "the nlinks curve does not end at 100 percent")
    return Curve(tuple(values), (*shares[:-1], 1.0), values[-1], quantiles=False)


def _add(word: str, values: list[int], shares: list[float]) -> None:
    if len(values) == len(shares):
        value = fields.integer(word)
        if value <= (values[-1] if values else -1):
            raise ValueError(f"the degree {value} is not above the one before, or is negative")
        values.append(value)
        return
    try:
        share = float(word) / 100
    except ValueError:
        raise ValueError(f"{fields.shown(word)} is not a percentage") from None
    if not (shares[-1] if shares else 0) <= share <= 1:
        raise ValueError(f"the percentage {word} is below the one before, or above 100")
    shares.append(share)
