"""From log files to models: read, choose the method that the data call for, fit and check."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from controller.logs.reader import is_log, read_log
from controller.refit.columns import parse_flags
from controller.refit.daemon_logs import recording_of
from controller.refit.findings import fit_file
from controller.refit.fitfile import FitFile
from controller.refit.forecast import Forecasts, linear_held_out, physical_held_out
from controller.refit.foreign_fit import fit_foreign
from controller.refit.foreign_logs import read_foreign
from controller.refit.linear import LinearFit, fit_linear
from controller.refit.misfit import with_model_error
from controller.refit.motion import Motion
from controller.refit.physical import PhysicalFit, fit_rig
from controller.refit.recording import Recording, joined
from controller.refit.report import Report
from hardware.errors import SwingupError
from sim.mechanics import wrap
from sim.plants import PLANTS
from sim.rigfile import RigFile


@dataclass(frozen=True)
class Refit:
    file: FitFile
    physical: PhysicalFit | None
    held_out: Forecasts | None

    @property
    def report(self) -> Report:
        return self.file.report


def refit(
    paths: Sequence[Path | str],
    rig: RigFile | None = None,
    columns: Sequence[str] = (),
    tick_s: float | None = None,
) -> Refit:
    """Fit all the logs as one rig. `columns` are `--column` flags; `rig` names the plant."""
    recording = read_recording([Path(path) for path in paths], rig, columns, tick_s)
    notes = list(recording.notes)
    direct, whole = _direct_fit(recording)
    physical = forecasts = None
    if _has_mechanics(recording) and not (direct and _is_abstract(direct, recording)):
        try:
            if recording.rig:
                physical = fit_rig(recording.rig, recording.trajectories)
            else:
                physical = fit_foreign(recording, rig is not None, notes)
            forecasts = physical_held_out(physical)
            _check_explained(physical, forecasts)
            physical = with_model_error(physical)
        except SwingupError as error:
            if not (direct and direct.white):
                raise
            physical, notes = None, [*recording.notes, f"There is no physical model. {error}"]
    elif direct is None:
        raise SwingupError(
            f"A and B need every state ({', '.join(recording.states)}), and the logs have only "
            "some. Record them all, and name them with --column."
        )
    if physical and not (direct and _is_about_upright(direct, whole, physical)):
        direct = None
    elif direct and not physical:
        known = np.isfinite(direct.slopes[:, : len(recording.states)]).all()
        timed = recording.tick_s is not None
        forecasts = linear_held_out(whole, direct, recording.states, timed) if known else None
    return Refit(fit_file(recording, physical, direct, forecasts, notes), physical, forecasts)


def read_recording(
    paths: Sequence[Path], rig: RigFile | None, columns: Sequence[str], tick_s: float | None
) -> Recording:
    if tick_s is not None and not 1e-6 <= tick_s <= 1e3:
        raise SwingupError(f"--tick is the seconds between rows, such as 0.01, and not {tick_s:g}.")
    flags, plant = parse_flags(columns), rig.plant if rig else None
    recordings = {}
    for path in {path.resolve(): path for path in paths}.values():
        if is_log(path):
            recordings[path] = recording_of(read_log(path), rig)
        else:
            recordings[path] = read_foreign(path, flags, plant, tick_s)
    return joined(recordings)


def _has_mechanics(recording: Recording) -> bool:
    plant = recording.plant
    return plant is not None and "omega2" in plant.parameters and plant is PLANTS.get(plant.name)


def _direct_fit(recording: Recording) -> tuple[LinearFit | None, Motion]:
    """The regression on whole states, where the logs have them."""
    runs = recording.trajectories
    if runs[0].positions.shape[1] < len(recording.states):
        return None, Motion.of(runs[:1], 1.0, np.zeros(0))
    whole = Motion.of(runs, recording.tick_s or 1.0, np.zeros(len(recording.states)))
    try:
        return fit_linear(whole, recording.least_delay_ticks), whole
    except SwingupError:
        if not _has_mechanics(recording):
            raise
        return None, whole


def _is_abstract(fit: LinearFit, recording: Recording) -> bool:
    """Whether the states follow a linear law that no rig would, whatever they are called.

    On a rig, positions gain only what their speeds give them.
    """
    positions, speeds = np.split(fit.process_noise, 2)
    if recording.tick_s is None:
        return fit.white
    return fit.white and bool(np.any(positions > 2.0 * recording.tick_s * speeds + 1e-7))


def _is_about_upright(fit: LinearFit, whole: Motion, physical: PhysicalFit) -> bool:
    """Whether exact states, in the conventions and near upright, leave nothing to a model."""
    angles = whole.positions[fit.steps, len(physical.plant.measured) - 1]
    upright = physical.values["offset.theta"]
    turned = physical.angle_sign < 0 or physical.action_sign < 0
    near = abs(wrap(upright)) < 0.1 and abs(np.median(angles)) < 0.5
    return fit.white and not turned and bool(near) and not fit.tangled


def _check_explained(fit: PhysicalFit, forecasts: Forecasts | None) -> None:
    """Refuse a model that predicts wide motion little better than standing still would."""
    if forecasts is None:
        return
    missed = np.median(np.abs(forecasts.errors[:, -1, -1]))
    moved = np.median(np.abs(forecasts.changes[:, -1]))
    if moved > 0.2 and missed > 0.7 * moved:
        raise SwingupError(
            f"The logs don't move as a {fit.plant.name} does: the best fit misses the pole's angle "
            f"by {missed:.2g} rad, over a time in which it moves {moved:.2g} rad. Check --rig, "
            "and the columns and their units (--column)."
        )
