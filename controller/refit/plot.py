"""Measured against predicted motion, as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from controller.refit.forecast import Forecasts
from controller.view.pictures import save_picture
from sim.mechanics import wrap

SHOWN_S = 8.0
MOST_SIGNALS = 6
UNITS = {"x": " (m)", "theta": " (rad, upright at 2πn)", "arm": " (rad)"}
MEASURED, PREDICTED = "#33415c", "#e8590c"


def draw(forecasts: Forecasts, path: Path, title: str, upright: float | None) -> None:
    """The liveliest few seconds, with each forecast as a stroke that starts on the measurement.

    `upright` is the reading of theta there, for a physical model.
    """
    motion, starts, horizon = forecasts.motion, forecasts.starts, forecasts.errors.shape[1]
    # Trajectories are laid end to end.
    steps = np.diff(motion.time_s, prepend=0.0)
    time_s = np.cumsum(np.where(steps > 0, steps, motion.tick_s))
    effort = np.abs(forecasts.changes) / (np.abs(forecasts.changes).max(axis=0) + 1e-300)
    length = max(round(SHOWN_S / motion.tick_s), 100)
    total = np.r_[0.0, np.cumsum(effort.sum(axis=1))]
    first = starts[np.argmax(total[np.searchsorted(starts, starts + length)] - total[:-1])]
    rows = slice(first, min(first + length + horizon, starts[-1] + horizon + 1))
    strokes, free_from = [], first
    for index, start in enumerate(starts.tolist()):
        if free_from <= start < rows.stop - horizon:
            strokes.append(index)
            free_from = start + horizon
    names = forecasts.names[:MOST_SIGNALS]
    figure = Figure(figsize=(10, 1.2 + 1.9 * (len(names) + 0.6)), layout="constrained")
    axes = figure.subplots(len(names) + 1, sharex=True, height_ratios=[*[1.0] * len(names), 0.6])
    ahead = starts[strokes, None] - first + np.arange(horizon + 1)
    for i, name in enumerate(names):
        measured = motion.positions[rows, i].copy()
        if name == "theta" and upright is not None:
            measured[np.isfinite(measured)] = np.unwrap(
                wrap(measured[np.isfinite(measured)] - upright)
            )
        predicted = measured[ahead] + np.pad(forecasts.errors[strokes, :, i], ((0, 0), (1, 0)))
        measured[1:][steps[rows][1:] <= 0] = np.nan
        axes[i].plot(
            time_s[rows], measured, color=MEASURED, linewidth=2.6, alpha=0.45, label="measured"
        )
        label = f"predicted, up to {horizon} ticks ahead of each dot"
        paths = list(np.stack([time_s[rows][ahead], predicted], axis=-1))
        axes[i].add_collection(
            LineCollection(paths, color=PREDICTED, linewidth=1.2, label=label, zorder=3)
        )
        axes[i].plot(time_s[rows][ahead[:, 0]], predicted[:, 0], ".", color=PREDICTED, markersize=5)
        axes[i].set_ylabel(name + UNITS.get(name, "") * (upright is not None))
    axes[-1].step(time_s[rows], motion.actions[rows], where="post", linewidth=0.8)
    axes[-1].set(ylabel="action", xlabel="time (s)")
    axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    axes[0].set_title(title, loc="left", parse_math=False)
    for panel in axes:
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    save_picture(figure, path)
