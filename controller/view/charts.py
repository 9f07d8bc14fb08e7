"""A log's charts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from numpy.typing import NDArray

from controller.logs.reader import Log
from controller.policy.policy import Policy
from controller.view.pictures import AMBER, BLUE, GREEN, GREY, RED, VIOLET
from sim.jit import Floats
from sim.mechanics import wrap

WIDTH_IN = 10.0
MAX_POINTS = 4000
MAX_MARKS = 200
GRID = 90
MARKED_EVENTS = {"fault": RED, "gap": RED, "push": GREY, "stopped": GREY}
UNITS = {"x": "m", "x_dot": "m/s", "theta_dot": "rad/s", "arm": "rad", "arm_dot": "rad/s"}


def elapsed_s(log: Log) -> Floats:
    """Time since the first tick, running on through a reboot of the board."""
    steps = np.diff(log["time"], prepend=log["time"][0])
    return np.cumsum(np.where(steps < 0.0, log.tick_s, steps))


def states_of(log: Log, rows: slice) -> Floats:
    """The estimate, or where no policy ran, the measurement. Angles are wrapped."""
    states: Floats = log["estimate"][rows].copy()
    measured = states[:, : len(log.layout.measured)]
    np.copyto(measured, log["measured"][rows], where=np.isnan(measured))
    states[~np.isfinite(states)] = np.nan
    angles = [name in log.header["angles"] for name in log.layout.states]
    states[:, angles] = wrap(states[:, angles])
    return states


def _extremes(values: Floats) -> NDArray[Any]:
    """Rows that look the same, when plotted, as all of them: each bin's lowest and highest."""
    size = len(values) // (MAX_POINTS // 2)
    if size < 2:
        return np.arange(len(values))
    bins = np.nan_to_num(np.pad(values, (0, -len(values) % size), "edge")).reshape(-1, size)
    starts = size * np.arange(len(bins))
    return np.unique([starts + bins.argmin(axis=1), starts + bins.argmax(axis=1)])


def _trace(axes: Axes, time: Floats, values: Floats, label: str, colour: str) -> None:
    rows = _extremes(values)
    axes.plot(time[rows], values[rows], color=colour, linewidth=1.1)
    axes.set_ylabel(label, parse_math=False)


def _unjoined(angles: Floats) -> Floats:
    """With NaN at each wrap, so that no line crosses the plot."""
    return np.where(np.abs(np.diff(angles, prepend=angles[:1])) > np.pi, np.nan, angles)


def _figure(height_in: float) -> Figure:
    return Figure((WIDTH_IN, height_in), layout="constrained")


def episode(log: Log, rows: slice) -> Figure:
    time, states, names = elapsed_s(log), states_of(log, rows), log.layout.states
    traces = []
    for name, values in zip(names, states.T, strict=True):
        colour = AMBER if name.startswith("theta") else BLUE
        if name in log.header["angles"]:
            traces.append((np.degrees(_unjoined(values)), f"{name} (°)", colour))
        else:
            traces.append((values, f"{name} ({UNITS[name]})" if name in UNITS else name, colour))
    for name, values in zip(log.layout.actions, log["applied"][rows].T, strict=True):
        traces.append((values, name, VIOLET))
    traces.append((log["value"][rows], "V", GREEN))
    traces = [trace for trace in traces if np.isfinite(trace[0]).any()]

    # Fixed margins, since working them out would take longer than drawing.
    figure = Figure((WIDTH_IN, height_in := 0.55 + 1.15 * len(traces)))
    margins = 0.075, 0.45 / height_in, 0.99, 1.0 - 0.15 / height_in
    figure.subplots_adjust(*margins, hspace=0.2)
    shown = range(len(log) + 1)[rows.start : rows.stop + 1]
    marks = [e for e in log.events if e.name in MARKED_EVENTS and e.row in shown]
    marks = sorted(marks, key=lambda event: MARKED_EVENTS[event.name] != RED)[:MAX_MARKS]
    at = [time[max(event.row - 1, 0)] for event in marks]
    colours = [MARKED_EVENTS[event.name] for event in marks]
    panels = figure.subplots(len(traces), squeeze=False)[:, 0]
    for axes, trace in zip(panels, traces, strict=True):
        _trace(axes, time[rows], *trace)
        # Matplotlib's shared axes would cost time as the square of their number.
        axes.update_datalim([(time[rows][0], 0.0), (time[rows][-1], 0.0)], updatey=False)
        axes.tick_params(labelbottom=axes is panels[-1])
        axes.yaxis.set_label_coords(-0.062, 0.5)
        axes.vlines(at, 0, 1, colours, "dashed", transform=axes.get_xaxis_transform(), lw=0.8)
    panels[-1].set_xlabel("time (s)")
    return figure


def value_map(log: Log, policy: Policy) -> Figure:
    """Slices of V through the goal, each over one position and its speed, with the path on top."""
    system = policy.system
    names, axis_count = system.plant.states, len(system.plant.measured)
    if len(names) == 2 * axis_count:
        pairs = [(i, i + axis_count) for i in range(axis_count)]
    else:
        pairs = [(i, (i + 1) % len(names)) for i in range(0, len(names), 2)]
    pairs = sorted(pairs, key=lambda pair: not system.periodic[pair[0]])[:2]
    path = states_of(log, slice(None, None, max(len(log) // (10 * MAX_POINTS), 1)))
    figure = _figure(4.2)
    for axes, (i, j) in zip(figure.subplots(1, len(pairs), squeeze=False)[0], pairs, strict=True):
        across, up = (np.linspace(-1, 1, GRID) * system.task.extent[k] for k in (i, j))
        grid = np.zeros((GRID, GRID, len(names)))
        grid[..., i], grid[..., j] = np.meshgrid(across, up)
        values = policy.values(grid.reshape(-1, len(names))).reshape(GRID, GRID)
        floor = np.quantile(values, 0.1)  # the end stops' penalty would wash out the rest
        filled = axes.contourf(across, up, np.maximum(values, floor), 24, cmap="viridis")
        figure.colorbar(filled, label="V", format="%.2g")
        along = _unjoined(path[:, i]) if system.periodic[i] else path[:, i]
        axes.plot(along, path[:, j], color="white", linewidth=1.2 if len(path) < 5000 else 0.3)
        axes.plot(path[0, i], path[0, j], "o", color="white", clip_on=False)
        axes.plot(path[-1, i], path[-1, j], "o", color=RED, markeredgecolor="white")
        axes.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
        axes.set_xlabel(names[i], parse_math=False)
        axes.set_ylabel(names[j], parse_math=False)
        axes.grid(False)
    return figure


def timing(log: Log) -> Figure:
    latency_us = np.maximum(log["latency_s"] * 1e6, 1.0)
    figure = _figure(2.6)
    course, spread = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    _trace(course, elapsed_s(log), latency_us, "time to answer (µs)", BLUE)
    course.set(xlabel="time (s)", yscale="log")
    course.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    course.yaxis.set_major_formatter("{x:g}")
    course.minorticks_off()
    bins = np.geomspace(0.9 * latency_us.min(), 1.1 * latency_us.max(), 50)
    spread.stairs(*np.histogram(latency_us, bins), orientation="horizontal", fill=True, color=BLUE)
    spread.set_xlabel("ticks")
    return figure
