"""How far two sets of runs can tell a ratio, on a machine whose speed drifts.

All values here are natural logarithms, so a difference is a ratio. A figure's noise has two parts:
the shift that it shares with its peers in the same run, which is mostly the machine's, and its own.
Three runs a side say little about the first, but it is one question for all peers. The second is
asked of every figure, but all of them help to measure it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean, median

import numpy as np

SHARED_NOISE, OWN_NOISE = 0.10, 0.07
"""The standard deviations between runs that are assumed until repeats can show them."""
_ENOUGH_FREEDOM = 6
"""The assumed noise makes up what the repeats lack of these degrees of freedom."""
_FREEDOM_OF_THREE_A_SIDE, _TIMES_THE_SEEN, _CALM_NOISE = 4, 8, 0.02
_BORROWED_FREEDOM = 12
"""How much a figure's own variance leans on that of all figures."""
_LEAST_OWN_NOISE = 0.015
_UNEVEN_SHARE = 0.25
"""A busy machine slows some operations more than others, by about this share of the shift."""
_DISK_NOISINESS = 2.0
"""With under three runs a side, how much more writes are assumed to shift than reads."""
_FEWEST_PEERS = 2
_WIDEST_MARGIN = 50.0
_STEPS = 20_000


@dataclass(frozen=True)
class Sample:
    """One side's measurements of a figure."""

    values: Sequence[float]
    """One for each run; or one in all, from the calls of all runs pooled."""
    sampling_variance: float = 0.0
    """Of each value, from the limited number of calls behind it."""


@dataclass(frozen=True)
class Measured:
    before: Sample
    after: Sample
    family: str = ""
    """Figures of one family, such as writes, feel the machine alike."""
    is_peer: bool = True
    """Whether it has a value for each run, and may stand for the machine."""

    @property
    def shift(self) -> float:
        return fmean(self.after.values) - fmean(self.before.values)

    @property
    def waits_for_disk(self) -> bool:
        return self.family in ("writes", "inserts")

    @property
    def sampling_variance(self) -> float:
        return (self.before.sampling_variance + self.after.sampling_variance) / 2


@dataclass(frozen=True)
class Design:
    """How many runs each side has, and whether they were made in turn."""

    before: int
    after: int
    in_turn: bool = True

    @property
    def freedom(self) -> int:
        return self.before + self.after - 2

    @property
    def weight(self) -> float:
        """The variance of a difference of the sides' means, if that of one run is 1."""
        return 1 / self.before + 1 / self.after


@dataclass(frozen=True)
class Risks:
    """The chances that an interval misses, through either part of the noise."""

    shared: float
    own: float


@dataclass(frozen=True)
class Estimate:
    shift: float
    low: float
    high: float
    own_shift: float | None = None
    """What is left of the shift after that of its peers."""


def estimates(
    figures: Mapping[str, Measured], design: Design, risks: Risks, noisiness: float = 1.0
) -> dict[str, Estimate]:
    """For figures of one kind, such as all medians. `noisiness` multiplies the assumed noise."""
    peers = {name: _peers_of(name, figures) for name in figures}
    shared = {name: _shared(peers[name], figures[name].family) for name in figures if peers[name]}
    observed = {
        name: _variance(_without(figures[name], shared[name]))
        for name in shared
        if figures[name].is_peer
    }
    excess = [
        variance - figures[name].sampling_variance - shared[name].sampling_variance
        for name, variance in observed.items()
    ]
    # The median of sample variances lies below the variance that they estimate.
    typical = median(excess) / (1 - 2 / (9 * max(design.freedom, 1))) ** 3 if excess else 0.0
    between_runs = _completed(
        max(typical, (_LEAST_OWN_NOISE * noisiness) ** 2),
        design.freedom * len(excess) // 2,
        OWN_NOISE * noisiness,
    )
    return {
        name: _beside_peers(
            figure, shared[name], observed.get(name), between_runs, design, risks, noisiness
        )
        if name in shared
        else alone(figure, design, risks, noisiness)
        for name, figure in figures.items()
    }


def alone(figure: Measured, design: Design, risks: Risks, noisiness: float = 1.0) -> Estimate:
    """For a figure without peers, such as throughput: all its noise could be the machine's."""
    margin = math.hypot(
        _shared_margin(figure, design, risks.shared, noisiness),
        student(risks.own, _BORROWED_FREEDOM) * math.sqrt(_sampling_variance_of_shift(figure)),
    )
    return _estimate(figure.shift, margin)


def with_repeats(figure: Measured, design: Design, repeats: int) -> Measured:
    """As if each side had so many runs, with the mean and the spread of those that it has."""

    def resized(sample: Sample, runs: int) -> Sample:
        if not figure.is_peer:  # Its calls are pooled.
            return Sample(sample.values, sample.sampling_variance * runs / repeats)
        values = np.resize(sample.values, repeats)
        values -= values.mean()
        scale = np.std(sample.values, ddof=1) / (np.std(values, ddof=1) or 1)
        return Sample((fmean(sample.values) + scale * values).tolist(), sample.sampling_variance)

    before, after = resized(figure.before, design.before), resized(figure.after, design.after)
    return replace(figure, before=before, after=after)


def median_variance(lower_quartile: float, upper_quartile: float, calls: int) -> float:
    """Of a sample's median, taking the density there from the quartiles as if it were normal."""
    return math.pi / 2 * ((upper_quartile - lower_quartile) / 1.349) ** 2 / calls


@cache
def student(risk: float, freedom: int) -> float:
    """The two-sided critical value. Where t = sqrt(n) tan x, x has a density of cos(x)^(n - 1)."""
    edges = np.linspace(0, math.pi / 2, _STEPS + 1)
    mass = np.cumsum([0, *np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)])
    return math.sqrt(freedom) * math.tan(float(np.interp((1 - risk) * mass[-1], mass, edges)))


def _beside_peers(
    figure: Measured,
    shared: Measured,
    observed: float | None,
    between_runs: float,
    design: Design,
    risks: Risks,
    noisiness: float,
) -> Estimate:
    sampling = _sampling_variance_of_shift(figure) + _sampling_variance_of_shift(shared)
    variance, freedom = between_runs * design.weight + sampling, _BORROWED_FREEDOM
    if observed is not None:
        freedom += design.freedom
        blend = variance * _BORROWED_FREEDOM + observed * design.weight * design.freedom
        variance = max(blend / freedom, sampling)
    own_margin = student(risks.own, freedom) * math.sqrt(variance)
    margin = math.hypot(own_margin, _shared_margin(shared, design, risks.shared, noisiness))
    shift, own_shift = figure.shift, figure.shift - shared.shift
    whole = _estimate(shift, margin)
    low, high = whole.low, whole.high
    # A figure that moved away from both its baseline and its peers has changed, however unsure
    # the machine's speed is. But peers that clearly moved the other way are no fixed point.
    own_margin = student(risks.own, freedom) * math.sqrt(
        variance + (_UNEVEN_SHARE * shared.shift) ** 2
    )
    drift = _shared_margin(shared, design, 0.05, noisiness)
    if (least := min(shift, own_shift) - own_margin) > 0 and shared.shift > -drift:
        low = max(low, least)
    if (most := max(shift, own_shift) + own_margin) < 0 and shared.shift < drift:
        high = min(high, most)
    return Estimate(shift, low, high, own_shift)


def _estimate(shift: float, margin: float) -> Estimate:
    margin = min(margin, _WIDEST_MARGIN)
    return Estimate(shift, shift - margin, shift + margin)


def _shared_margin(figure: Measured, design: Design, risk: float, noisiness: float) -> float:
    freedom = len(figure.before.values) + len(figure.after.values) - 2
    observed = _variance(figure)
    if figure.waits_for_disk and min(design.before, design.after) < 3:
        noisiness = max(noisiness, _DISK_NOISINESS)
    assumed = SHARED_NOISE * noisiness
    if freedom >= _FREEDOM_OF_THREE_A_SIDE:  # Close repeats show a machine calmer than assumed.
        assumed = min(assumed, max(_TIMES_THE_SEEN * math.sqrt(observed), _CALM_NOISE * noisiness))
    variance = _completed(observed, freedom, assumed)
    # Where all of one side ran first, repeats do not average out the drift between the sides.
    weight = design.weight + 1 if freedom and not design.in_turn else design.weight
    return student(risk, max(freedom, _ENOUGH_FREEDOM)) * math.sqrt(variance * weight)


def _completed(variance: float, freedom: int, assumed_noise: float) -> float:
    """The variance, with the assumed noise standing in for repeats that were not made."""
    assumed_share = max(0.0, 1 - freedom / _ENOUGH_FREEDOM)
    return (1 - assumed_share) * variance + assumed_share * assumed_noise**2


def _peers_of(name: str, figures: Mapping[str, Measured]) -> list[Measured]:
    others = [figure for other, figure in figures.items() if other != name and figure.is_peer]
    family = [figure for figure in others if figure.family == figures[name].family]
    return next((peers for peers in (family, others) if len(peers) >= _FEWEST_PEERS), [])


def _shared(peers: Sequence[Measured], family: str) -> Measured:
    """In each run, the peers' median distance from their baselines. Rare ones count for less."""
    weights = np.array([1 / (OWN_NOISE**2 + peer.sampling_variance) for peer in peers])
    weights /= weights.sum()
    rows = np.array([[*peer.before.values, *peer.after.values] for peer in peers])
    cut = len(peers[0].before.values)
    rows -= rows[:, :cut].mean(axis=1, keepdims=True)
    middles = []
    for column in rows.T:
        order = np.argsort(column)
        middles.append(
            float(np.interp(0.5, np.cumsum(weights[order]) - weights[order] / 2, column[order]))
        )
    variance = float(weights**2 @ [peer.sampling_variance for peer in peers])
    return Measured(Sample(middles[:cut], variance), Sample(middles[cut:], variance), family)


def _without(figure: Measured, shared: Measured) -> Measured:
    before, after = (
        Sample([value - part for value, part in zip(mine.values, theirs.values, strict=True)])
        for mine, theirs in ((figure.before, shared.before), (figure.after, shared.after))
    )
    return Measured(before, after)


def _variance(figure: Measured) -> float:
    """Between the runs of one side, from both sides. 0 without repeats."""
    sides = (figure.before.values, figure.after.values)
    squares = sum(float(np.var(values)) * len(values) for values in sides)
    return squares / max(sum(map(len, sides)) - 2, 1)


def _sampling_variance_of_shift(figure: Measured) -> float:
    return sum(side.sampling_variance / len(side.values) for side in (figure.before, figure.after))
