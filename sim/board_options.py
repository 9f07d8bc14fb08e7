"""How a simulated board is set up, and the mishaps that can be scheduled for it."""

import math
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pydantic import Field, NonNegativeInt

from hardware.errors import SwingupError
from hardware.schema import Table

MishapKind = Literal[
    "reboot", "silence", "freeze", "freeze-motor", "jump", "miscount", "stall", "button", "nan"
]


class Mishap(NamedTuple):
    """Times are the board's, counted from when it was first armed other than for homing."""

    kind: str
    at_s: float
    for_s: float = math.inf
    every_s: float = math.inf

    def is_on(self, time_s: float) -> bool:
        since_s = time_s - self.at_s + 1e-9
        return since_s >= 0.0 and since_s % self.every_s < self.for_s


def parse_mishap(text: str) -> Mishap:
    """KIND[:AT[:FOR[:EVERY]]]. With no time, it holds from the moment the board starts."""
    kind, *times = text.lower().split(":")
    try:
        seconds = [float(time) for time in times]
    except ValueError:
        seconds = [math.nan]
    sound = all(0.0 <= s < 1e9 for s in seconds) and all(seconds[1:]) and len(seconds) <= 3
    if kind not in get_args(MishapKind) or not sound:
        raise SwingupError(
            f"--fault {text}: write KIND[:AT[:FOR[:EVERY]]] in seconds, where KIND is one of "
            f"{', '.join(get_args(MishapKind))}."
        )
    return Mishap(kind, *(seconds or [-2.0]))


class BoardOptions(Table):
    bind: str | None = None  # a ZeroMQ endpoint; by default a private one
    pty: bool = False
    lines: bool = False  # on a pty, print lines instead of frames
    lockstep: bool = False
    seed: NonNegativeInt = 0
    start: str | tuple[float, ...] | None = None  # "hanging", "upright", or a state
    calibrated: bool | None = None  # by default, on ZeroMQ and not on a pty
    backwards: tuple[str, ...] = ()  # "motor", or an axis whose encoder is reversed
    loss: float = Field(default=0.0, ge=0.0, le=0.9)  # of frames, each way
    faults: tuple[str, ...] = ()  # see `parse_mishap`
    first_tick: NonNegativeInt = 0  # to rehearse the wrap of the tick and the clock
    truth: Path | None = None
    truth_every: NonNegativeInt = 1  # ticks between its rows; 0 keeps only the totals
