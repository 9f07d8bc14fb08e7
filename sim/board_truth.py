"""What really happened in a simulation, which its host can only estimate."""

from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hardware.files import Output, replacing
from hardware.stored import refuse_newer
from sim.jit import Floats

TRUTH = Output("truth", ".npz", rb"PK.{28}version\.npy")
VERSION = 1


class Truth(NamedTuple):
    """Row i is the moment of one sample, with the drive as it was over the tick that followed."""

    time_s: Floats  # as in the samples, but running on through a reboot
    armed: np.ndarray[tuple[int, ...], np.dtype[np.bool_]]
    applied: Floats
    states: Floats
    ticks: int
    ticks_at_stop: int
    stops_hit_armed: int  # arrivals at an end stop with the drive on, homing apart


class TruthRecorder:
    def __init__(self, states: int, actions: int, every: int) -> None:
        self._actions, self._width, self._every = actions, 2 + actions + states, every
        self._rows = array("d")
        self._ticks = self._ticks_at_stop = self._stops_hit_armed = 0
        self._was_at_stop = False

    def record(self, time_s: float, armed: bool, applied: Sequence[float], state: Floats) -> None:
        if self._every and self._ticks % self._every == 0:
            self._rows.extend((time_s, armed, *applied))
            self._rows.frombytes(state.tobytes())
        self._ticks += 1

    def record_stops(self, ticks_at_stop: int, driven: bool) -> None:
        at_stop = ticks_at_stop > self._ticks_at_stop
        self._stops_hit_armed += at_stop and driven and not self._was_at_stop
        self._was_at_stop, self._ticks_at_stop = at_stop, ticks_at_stop

    def save(self, path: Path) -> None:
        rows = np.array(self._rows).reshape(-1, self._width)
        applied, states = np.hsplit(rows[:, 2:], [self._actions])
        totals = self._ticks, self._ticks_at_stop, self._stops_hit_armed
        truth = Truth(rows[:, 0], rows[:, 1] != 0.0, applied, states, *totals)
        with replacing(path) as file:
            np.savez(file, version=VERSION, **truth._asdict())


def read_truth(path: Path) -> Truth:
    with np.load(path) as file:
        refuse_newer(int(file["version"]), VERSION, path, "truth file")
        return Truth._make(
            entry if entry.ndim else int(entry) for entry in map(file.get, Truth._fields)
        )
