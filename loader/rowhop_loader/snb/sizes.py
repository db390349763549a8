"""Scale factors, and the number of persons that each stands for."""

import math

import numpy as np

PERSONS = {
    "0.1": 1_700,
    "0.3": 3_900,
    "1": 11_000,
    "3": 27_000,
    "10": 73_000,
    "30": 184_000,
    "100": 499_000,
    "300": 1_254_000,
    "1000": 3_600_000,
    "3000": 9_250_000,
}
"""In the whole network. The tables hold about nine tenths; the streams add the rest."""
_IN_TABLES = 0.9
_GROWTH = 1.2  # Beyond the table, the scale grows about as persons to this power.
_TOLERANCE = 1.15


def persons_at(scale: float) -> int:
    """In the whole network."""
    return round(math.exp(np.interp(math.log(scale), *_curve())))


def nearest(loaded_persons: int) -> str:
    return min(PERSONS, key=lambda name: abs(math.log(_ratio(loaded_persons, name))))


def scale_factor(loaded_persons: int, *, synthetic: bool = False) -> float:
    """An official scale factor where Datagen's count is near one, or else an estimate."""
    name = nearest(loaded_persons)
    if not synthetic and agree(_ratio(loaded_persons, name), 1):
        return float(name)
    scales, persons = _curve()
    estimate = math.exp(np.interp(math.log(loaded_persons / _IN_TABLES), persons, scales))
    return float(f"{estimate:.{3 if synthetic and estimate > 0.1 else 2}g}")


def _curve() -> tuple[list[float], list[float]]:
    """The logarithms of the scales and of their persons, carried on far beyond either end."""
    scales = [math.log(float(name)) for name in PERSONS]
    persons = [math.log(count) for count in PERSONS.values()]
    return (
        [scales[0] - 10 * _GROWTH, *scales, scales[-1] + 10 * _GROWTH],
        [persons[0] - 10, *persons, persons[-1] + 10],
    )


def agree(one: float, other: float) -> bool:
    return max(one, other) / min(one, other) <= _TOLERANCE


def _ratio(persons: int, name: str) -> float:
    return persons / (PERSONS[name] * _IN_TABLES)
