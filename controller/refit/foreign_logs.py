"""Trajectories from other people's logs, and from the daemon's exports."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from controller.refit.array_table import ArrayTable
from controller.refit.clock import breaks_in, in_order, stamped_time
from controller.refit.columns import Column, Flag, place, unplaced
from controller.refit.exports import echo_ticks, exported_flags, extra_columns, is_export
from controller.refit.motion import Trajectory, stretches
from controller.refit.recording import Recording
from controller.refit.table import MAX_LOG_BYTES, Table
from controller.refit.text_table import TextTable
from hardware.files import check_size
from sim.jit import Floats
from sim.plant import Plant


def read_foreign(
    path: Path, flags: Sequence[Flag], plant: Plant | None, tick_s: float | None
) -> Recording:
    """With `tick_s`, rows are that far apart, whatever a time column says."""
    check_size(path, "log", MAX_LOG_BYTES)
    table: Table = ArrayTable(path) if zipfile.is_zipfile(path) else TextTable(path)
    if is_export(table) and not flags and not plant:
        flags = exported_flags(table)
    placing = place(table, flags, plant)
    columns = {name: c for name, c in placing.columns.items() if not (tick_s and name == "time")}
    measured = placing.plant.measured if placing.plant else placing.states
    states = placing.states if set(placing.states) <= set(columns) else measured
    acting = placing.actions if set(placing.actions) <= set(columns) else ()
    if not tick_s and "time" not in columns and states != placing.states:
        raise unplaced(
            table, "Can't tell which column is time; without one, give --tick.", ["time"]
        )
    shown = {name: c for name, c in columns.items() if name in ("time", *measured, *acting)}
    extras = extra_columns(table, placing)
    places = {name: column.place for name, column in columns.items()} | extras
    signals = dict(zip(places, table.read(list(places.values())), strict=True))
    for name, column in shown.items():
        if np.isnan(signals[name]).all():
            raise unplaced(table, f"{column.label} has no numbers.", [name])

    read = (f"{name} = {c.label}" + (f" ({c.unit})" if c.unit else "") for name, c in shown.items())
    notes = [f"Columns: {', '.join(read)}.", *table.notes]
    if "time" in columns:
        signals["time"], tick_s = stamped_time(table, columns["time"], signals["time"], notes)
    else:
        signals["time"] = np.arange(len(signals[states[0]]), dtype=float) * (tick_s or 1.0)
    order = in_order(signals["time"], notes)
    signals = {name: values[order] for name, values in signals.items()}
    whole = Trajectory(
        signals["time"],
        _in_si(states, signals, columns),
        _in_si(acting, signals, columns)
        if acting
        else np.zeros((len(order), len(placing.actions))),
    )
    echo = echo_ticks(signals[placing.actions[0]], signals["was sent"]) if extras else 0
    return Recording(
        placing.plant,
        placing.states,
        acting,
        tick_s,
        _unbroken(whole, signals.get("run"), signals.get("is suspect"), echo),
        conventional=bool(extras),
        least_delay_ticks=echo,
        unstated=frozenset(name for name, c in shown.items() if c.size is None and not extras),
        labels={name: column.label.removeprefix("column ") for name, column in columns.items()},
        notes=notes,
    )


def _in_si(names: Sequence[str], signals: dict[str, Floats], columns: dict[str, Column]) -> Floats:
    """A speed with no unit of its own has its position's."""
    sizes = [columns[n].size or columns.get(n.removesuffix("_dot"), columns[n]).size for n in names]
    return np.column_stack([signals[n] * (s or 1.0) for n, s in zip(names, sizes, strict=True)])


def _unbroken(
    whole: Trajectory, runs: Floats | None, suspect: Floats | None, echo: int
) -> list[Trajectory]:
    """Only an export has `suspect`, and actions that come `echo` rows after their samples."""
    time_s, positions, actions = whole
    breaks = breaks_in(time_s, runs)
    good = np.asarray(np.isfinite(actions).all(axis=1))
    if suspect is None:
        good[1:] |= good[:-1] & ~breaks  # a last state needs no answer
        actions = np.where(np.isnan(actions), np.roll(actions, 1, axis=0), actions)
    else:
        good &= suspect != 1
    return [
        Trajectory(
            time_s[rows.start : rows.stop - echo],
            positions[rows.start : rows.stop - echo],
            actions[rows.start + echo : rows.stop],
        )
        for rows in stretches(good, breaks, echo + 2)
    ]
