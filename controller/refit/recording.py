"""What was read from one log, whoever wrote it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from controller.refit.motion import Trajectory
from hardware.errors import SwingupError
from sim.plant import Plant
from sim.rigfile import RigFile


@dataclass(frozen=True)
class Recording:
    plant: Plant | None  # None for plain named states
    states: tuple[str, ...]
    actions: tuple[str, ...]  # empty if the log has none; the trajectories then hold zeros
    tick_s: float | None  # None for plain states with no clock
    trajectories: list[Trajectory]  # the leading states: the measured ones, or all
    rig: RigFile | None = None  # of the daemon's own logs
    conventional: bool = False  # whether zeros, directions and the clock are the daemon's
    least_delay_ticks: int = 0  # as the board's link showed
    unstated: frozenset[str] = frozenset()  # signals whose unit nothing states
    labels: dict[str, str] = field(default_factory=dict)  # each signal's column
    notes: list[str] = field(default_factory=list)


def joined(recordings: Mapping[Path, Recording]) -> Recording:
    """Several logs of one rig as one."""
    if not recordings:
        raise SwingupError("Give at least one log.")
    (first_path, first), everything = next(iter(recordings.items())), recordings.values()
    for path, other in recordings.items():
        if other.states != first.states or other.conventional != first.conventional:
            raise SwingupError(
                f"{first_path} and {path} are not logs of the same kind. Refit them one at a time."
            )
        if bool(other.actions) != bool(first.actions):
            raise SwingupError(
                f"Only one of {first_path} and {path} has an action column. Refit them one at a "
                "time, or add a column of zeros where the motor was off."
            )
        ticks = first.tick_s or 1.0, other.tick_s or 1.0
        if not math.isclose(*ticks, rel_tol=0.1):
            raise SwingupError(
                f"The tick is {ticks[0]:g} s in {first_path}, and {ticks[1]:g} s in {path}. "
                "A and B hold for one tick, so refit them one at a time."
            )
    runs = [run for recording in everything for run in recording.trajectories]
    if not runs:
        raise SwingupError(
            f"{first_path} has no two samples in a row to fit. Record a few seconds of motion."
        )
    width = min(run.positions.shape[1] for run in runs)
    return replace(
        first,
        trajectories=[run._replace(positions=run.positions[:, :width]) for run in runs],
        notes=list(dict.fromkeys(note for recording in everything for note in recording.notes)),
    )
