"""The one interface through which anything is driven, real or simulated."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from hardware.errors import SwingupError


class LinkError(SwingupError):
    """The board is absent, silent, rebooted or unplugged. The rig must be connected anew."""


class Fault(NamedTuple):
    name: str  # short and stable, such as "command_timeout"
    message: str  # the likely cause, and the way to recover


class Sample(NamedTuple):
    """One tick of the board, in SI units and the project's sign conventions."""

    tick: int  # never wraps; a step of more than 1 means that samples were skipped
    time_s: float  # the board's clock; never wraps
    positions: tuple[float, ...]  # one for each axis; angles may be wrapped or not
    applied: tuple[float, ...]  # the action that the board really applies
    armed: bool
    fault: Fault | None  # the board's latched fault


class Rig(Protocol):
    """Connected is not armed. Answer each `read` with one `write`, armed or not."""

    echo_ticks: int  # sample k's `applied` is the answer to sample k − echo_ticks
    delay_ticks: int  # an answer takes effect at least this long after its sample
    round_trip_s: float
    breakaway: float  # the smallest action that moved the motor in calibration, or 0
    can_push: bool

    @property
    def age_s(self) -> float:
        """While armed: how much older than usual the action in force is, by the board's clock."""

    def read(self) -> Sample:
        """Wait for the newest sample. Raises LinkError rather than hang."""

    def write(self, action: Sequence[float]) -> None:
        """Answer the last sample, with values in [-1, 1]."""

    def prepare(self, progress: Callable[[str], None] = ...) -> None:
        """Home and zero if needed, which may move the rig. Raises if it is uncalibrated."""

    def arm(self) -> None:
        """Clear any latched fault and enable the drive. Returns once the board confirms it."""

    def disarm(self) -> None:
        """Make the drive safe at once. Never raises."""

    def push(self, axis: int, speed: float) -> None:
        """Add `speed` to an axis, on a board that `can_push`."""

    def close(self) -> None:
        """Disarm and release the link. Never raises."""
