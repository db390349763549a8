"""Notices when one side's checkpoints or vacuums fell into the other side's slices."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rowhop.studies.ab.track import Track

_BACKGROUND_SETTING = re.compile(
    r"server\.settings\.((checkpoint|autovacuum|bgwriter|vacuum|archive)\w*|m(in|ax)_wal_size)"
)
_UNEVEN = {"checkpoint": 0.1, "vacuum": 0.25}
"""By how much the sides' shares may differ. A vacuum is often far shorter than it is seen to be."""
_UNEVEN_CPU = 0.02


@dataclass(frozen=True)
class Background:
    during_the_other: dict[str, dict[str, float]]
    """For each side, the share of the other's measured time in which its checkpoint or vacuum ran,
    and as `cpu` the share of the cores that its server took then."""
    sentences: list[str]
    whole_runs_advised: bool


def judge(tracks: Sequence[Track], differing: Iterable[str], *, one_server: bool) -> Background:
    shares = {
        name: _shares(track, other, one_server=one_server)
        for name, track, other in zip("AB", tracks, reversed(tracks), strict=True)
    }
    sentences, reasons = [], []
    for (name, own), other in zip(shares.items(), "BA", strict=True):
        if ran := [f"a {kind} in up to {own[kind]:.0%}" for kind in _UNEVEN if own.get(kind)]:
            sentences.append(f"{name} ran {' and '.join(ran)} of the time of {other}'s slices.")
        for kind, allowed in {**_UNEVEN, "cpu": _UNEVEN_CPU}.items():
            if kind in shares[other] and own.get(kind, 0) - shares[other][kind] > allowed:
                reasons.append(f"{name} did more of its work in the background")
    if named := [match[1] for key in differing if (match := _BACKGROUND_SETTING.fullmatch(key))]:
        reasons.append(f"The sides differ in {', '.join(named)}, which governs background work")
    if reasons:
        sentences.append(
            f"{reasons[-1]}. Slices spread the cost of that over both sides, and so hide it. "
            "Measure whole runs in turn: add --whole-runs 3, with a longer --duration."
        )
    return Background(shares, sentences, bool(reasons))


def _shares(track: Track, other: Track, *, one_server: bool) -> dict[str, float]:
    if not other.length_s:
        return {}
    watcher = track.stage.watcher
    # A server's checkpoint serves all its databases, so it is neither side's own.
    kinds = [kind for kind in watcher.watched if kind == "vacuum" or not one_server]
    shares = {
        kind: sum(
            max(0.0, min(span.end_s, end_s) - max(span.start_s, start_s))
            for span in watcher.spans
            if span.kind == kind
            for start_s, end_s in other.spans_s
        )
        / other.length_s
        for kind in kinds
    }
    if track.cpu_between_us is not None and not one_server:
        shares["cpu"] = track.cpu_between_us / 1e6 / other.length_s / (os.cpu_count() or 1)
    return {kind: round(share, 3) for kind, share in shares.items()}
