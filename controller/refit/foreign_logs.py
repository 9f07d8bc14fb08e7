"""Trajectories from other people's logs, and from the daemon's exports."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from controller.refit.array_table import ArrayTable
from controller.refit.columns import Column, Flag, Placing, parse_flags, place, unplaced
from controller.refit.motion import Flags, Trajectory, stretches
from controller.refit.recording import Recording
from controller.refit.table import MAX_LOG_BYTES, Table
from controller.refit.text_table import TextTable
from hardware.errors import SwingupError
from hardware.files import check_size
from sim.jit import Floats, Ints
from sim.plant import Plant
from sim.plants import PLANTS

MAX_ECHO_TICKS = 20


def read_foreign(
    path: Path, flags: Sequence[Flag], plant: Plant | None, tick_s: float | None
) -> Recording:
    """With `tick_s`, rows are that far apart, whatever a time column says."""
    check_size(path, "log", MAX_LOG_BYTES)
    table: Table = ArrayTable(path) if zipfile.is_zipfile(path) else TextTable(path)
    exported = {"tick", "suspect"} <= set(table.headers)
    if exported and not flags and not plant:
        flags = _exported_flags(table)
    placing = place(table, flags, plant)
    columns = dict(placing.columns)
    if tick_s:
        columns.pop("time", None)
    elif "time" not in columns and placing.plant and not set(placing.states) <= set(columns):
        raise unplaced(
            table, "Can't tell which column is time; without one, give --tick.", ["time"]
        )
    applied = columns[placing.actions[0]].label if placing.actions[0] in columns else ""
    sent = "command" if applied == "action" else f"command_{applied}"
    exported = exported and sent in table.headers
    extras = [table.headers.index(name) for name in (sent, "suspect") if exported]
    values = table.read([column.place for column in columns.values()] + extras)
    signals = dict(zip([*columns, "was sent", "is suspect"], values, strict=False))
    for name, column in columns.items():
        if np.isnan(signals[name]).all() and name in (
            "time",
            *placing.actions,
            *_measured(placing),
        ):
            raise unplaced(table, f"{column.label} has no numbers.", [name])
    notes = list(table.notes)
    time_s, tick_s = _clock(table, signals, columns.get("time"), tick_s, notes)
    order = _order(time_s)
    if len(order) < 0.8 * np.isfinite(time_s).sum() and len(order) > 1:
        notes.append(
            "Many rows repeat a time stamp, and were left out. If they are samples, use --tick."
        )
    signals = {name: values[order] for name, values in signals.items()}
    time_s = time_s[order]
    states = placing.states if set(placing.states) <= set(columns) else _measured(placing)
    acting = placing.actions if set(placing.actions) <= set(columns) else ()

    def in_si(names: Sequence[str]) -> Floats:
        # A speed with no unit of its own has its position's.
        sizes = [
            columns[n].size or columns.get(n.removesuffix("_dot"), columns[n]).size for n in names
        ]
        return np.column_stack([signals[n] * (s or 1.0) for n, s in zip(names, sizes, strict=True)])

    positions = in_si(states)
    actions = in_si(acting) if acting else np.zeros((len(time_s), len(placing.actions)))
    breaks = _breaks(time_s, signals.get("run"))
    good = np.asarray(np.isfinite(actions).all(axis=1))
    if not exported:
        good[1:] |= good[:-1] & ~breaks  # a last state needs no answer
        actions = np.where(np.isnan(actions), np.roll(actions, 1, axis=0), actions)
    echo = _echo_ticks(signals[acting[0]], signals["was sent"]) if exported else 0
    if exported:
        good &= signals["is suspect"] == 0
    trajectories = [
        Trajectory(
            time_s[rows.start : rows.stop - echo],
            positions[rows.start : rows.stop - echo],
            actions[rows.start + echo : rows.stop],
        )
        for rows in stretches(good, breaks, echo + 2)
    ]
    shown = {
        name: c for name, c in columns.items() if name in ("time", *_measured(placing), *acting)
    }
    read = (f"{name} = {c.label}" + (f" ({c.unit})" if c.unit else "") for name, c in shown.items())
    return Recording(
        placing.plant,
        placing.states,
        acting,
        tick_s,
        trajectories,
        conventional=exported,
        least_delay_ticks=echo,
        unstated=frozenset(
            n for n, column in shown.items() if column.size is None and not exported
        ),
        labels={name: column.label.removeprefix("column ") for name, column in columns.items()},
        notes=[f"Columns: {', '.join(read)}.", *notes],
    )


def _exported_flags(table: Table) -> list[Flag]:
    """An export of a plant with several actions names them, and its states, in later columns."""
    states, actions = (
        [header.removeprefix(prefix) for header in table.headers if header.startswith(prefix)]
        for prefix in ("estimate_", "command_")
    )
    if not actions and any(tuple(states) == plant.states for plant in PLANTS.values()):
        return []
    return parse_flags([*(f"{s}={s}" for s in states), *(f"action_{a}={a}" for a in actions)])


def _measured(placing: Placing) -> tuple[str, ...]:
    return placing.plant.measured if placing.plant else placing.states


def _clock(
    table: Table,
    signals: dict[str, Floats],
    column: Column | None,
    tick_s: float | None,
    notes: list[str],
) -> tuple[Floats, float | None]:
    """Each row's time, and the usual step if it is known in seconds."""
    if column is None:
        return np.arange(len(next(iter(signals.values()))), dtype=float) * (tick_s or 1.0), tick_s
    stamps = signals["time"] - np.nanmin(signals["time"])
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


def _order(time_s: Floats) -> Ints:
    """The rows to use, oldest first, without those that have no time or repeat one."""
    rows = np.flatnonzero(np.isfinite(time_s))
    steps = np.diff(time_s[rows])
    if np.sum(steps < 0) > 2 * np.sum(steps > 0):
        rows = rows[::-1]
    return np.asarray(rows[np.diff(time_s[rows], prepend=np.nan) != 0])


def _breaks(time_s: Floats, runs: Floats | None) -> Flags:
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


def _echo_ticks(applied: Floats, command: Floats) -> int:
    """How many rows after a command the board reports it as applied."""
    lags = range(min(MAX_ECHO_TICKS, len(applied)))
    misses = [np.nansum(np.abs(applied[lag:] - command[: len(command) - lag])) for lag in lags]
    return int(np.argmin(misses))
