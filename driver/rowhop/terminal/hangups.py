"""Ends a command whose terminal was closed, at a point where that loses nothing it measured.

Ctrl-C strikes anywhere, even while a run is being saved. SIGHUP must not, and it often comes twice:
from the shell and from the kernel. So it is sent again and again, until it meets a phase of a run,
which the coordinator then stops, or a step such as a load's, which is interrupted.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_RESEND_S = 0.1


@dataclass
class _State:
    """One for the process, as a signal's handler is."""

    hung_up: bool = False
    in_step: bool = False


_STATE = _State()


@contextmanager
def handled() -> Iterator[None]:
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # As under nohup.
        yield
        return
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGHUP))
    signal.signal(signal.SIGHUP, _on_hangup)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)


def check() -> None:
    """Call before new work, when all that was measured is saved."""
    if _STATE.hung_up:
        raise KeyboardInterrupt


def begin_step() -> None:
    check()
    _STATE.in_step = True


def end_step() -> None:
    _STATE.in_step = False


def _on_hangup(*_: object) -> None:
    _STATE.hung_up = True
    signal.setitimer(signal.ITIMER_REAL, _RESEND_S, _RESEND_S)
    if _STATE.in_step:
        _STATE.in_step = False  # Its cleaning up is not interrupted again.
        raise KeyboardInterrupt
