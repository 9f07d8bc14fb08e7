"""A foreign log's time: its unit, its usual step, its order and its gaps."""

import numpy as np

from controller.refit.columns import Column, unplaced
from controller.refit.motion import Flags
from controller.refit.table import Table
from hardware.errors import SwingupError
from sim.jit import Floats, Ints


def stamped_time(
    table: Table, column: Column, stamps: Floats, notes: list[str]
) -> tuple[Floats, float | None]:
    """Each row's time, and the usual step if it is known in seconds."""
    stamps = stamps - np.nanmin(stamps)
    steps = np.abs(np.diff(stamps[np.isfinite(stamps)]))
    if not np.any(steps > 0):
        raise unplaced(table, f"The time in {column.label} never changes.", ["time"])
    steps = steps[steps > 0]
    step = float(np.median(steps))
    # A mean sees through rounded stamps. Odd steps are lost rows if they are few, or else jitter.
    usual = np.abs(steps - step) <= 0.45 * step
    step = float(np.mean(steps[usual if usual.mean() > 0.9 else steps <= 5.0 * step]))
    size = column.size
    if size is None and step == 1.0:
        return stamps, None  # row numbers, milliseconds or seconds
    if size is None:
        unit, size = next(
            (unit, size)
            for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9))
            if step * size <= 0.5 or unit == "ns"
        )
        if unit != "s":
            notes.append(f"Time steps by {step:.6g}, so its unit was taken to be {unit}.")
    return stamps * size, float(f"{step * size:.5g}")


def in_order(time_s: Floats, notes: list[str]) -> Ints:
    """The rows to use, oldest first, without those that have no time or repeat one."""
    rows = np.flatnonzero(np.isfinite(time_s))
    steps = np.diff(time_s[rows])
    if np.sum(steps < 0) > 2 * np.sum(steps > 0):
        rows = rows[::-1]
    kept: Ints = rows[np.diff(time_s[rows], prepend=np.nan) != 0]
    if 1 < len(kept) < 0.8 * len(rows):
        notes.append(
            "Many rows repeat a time stamp, and were left out. If they are samples, use --tick."
        )
    return kept


def breaks_in(time_s: Floats, runs: Floats | None) -> Flags:
    """Where a row doesn't follow from the one before: a gap, a clock set back, or a new run."""
    steps = np.diff(time_s)
    if not np.any(steps > 0):
        raise SwingupError("The log has only one sample. Record a few seconds of motion.")
    step = np.median(steps[steps > 0])
    # On a steady clock, a long step means lost rows and unknown actions; on others, a slow loop.
    steady = np.mean(np.abs(steps - step) < 0.01 * step) > 0.9
    breaks = (steps < 0) | (steps > (1.5 if steady else 5.0) * step)
    if runs is not None and np.mean(changes := np.abs(np.diff(runs)) > 0) <= 0.5:
        breaks |= changes
    return np.asarray(breaks)
