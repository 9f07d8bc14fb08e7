"""From log files to models: read, choose the method that the data call for, fit and check."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from controller.logs.reader import is_log, read_log
from controller.refit import report as sections
from controller.refit.columns import parse_flags
from controller.refit.daemon_logs import recording_of
from controller.refit.fitfile import FitFile
from controller.refit.forecast import Forecasts, linear_held_out, physical_held_out
from controller.refit.foreign_logs import read_foreign
from controller.refit.linear import LinearFit, fit_linear
from controller.refit.motion import Motion
from controller.refit.physical import PhysicalFit, fit_physical, fit_rig
from controller.refit.recording import Recording, joined
from controller.refit.scales import in_si_units
from hardware.errors import SwingupError
from sim.mechanics import wrap
from sim.model import Linear, Model
from sim.plants import PLANTS
from sim.rigfile import RigFile


@dataclass(frozen=True)
class Refit:
    file: FitFile
    physical: PhysicalFit | None
    held_out: Forecasts | None

    @property
    def report(self) -> sections.Report:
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
            physical = _physical_fit(recording, rig, notes)
            forecasts = physical_held_out(physical)
            _check_explained(physical, forecasts)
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
        forecasts = linear_held_out(whole, recording.states, timed) if known else None
    return Refit(_fit_file(recording, physical, direct, forecasts, notes), physical, forecasts)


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
        return fit_linear(whole), whole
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


def _physical_fit(recording: Recording, rig: RigFile | None, notes: list[str]) -> PhysicalFit:
    if recording.rig:
        return fit_rig(recording.rig, recording.trajectories)
    plant = recording.plant
    assert plant is not None
    if recording.tick_s is None:
        raise SwingupError(
            "The log doesn't say how far apart its rows are. Add --column time=COLUMN:UNIT, "
            "with a unit such as ms, or --tick SECONDS."
        )
    if not 1e-5 <= recording.tick_s <= 0.25:
        raise SwingupError(
            f"The rows are {recording.tick_s:g} s apart, and a pole's motion needs 0.00001 to "
            "0.25 s. Check the time's unit, as in --column time=COLUMN:ms."
        )
    axes = len(plant.measured)
    runs = [run._replace(positions=run.positions[:, :axes]) for run in recording.trajectories]
    motion = in_si_units(Motion.of(runs, recording.tick_s), recording, notes)
    foreign = not recording.conventional
    fit = fit_physical(plant, motion, foreign=foreign)
    # A stepper's carrier has no drag, and its speed has a limit that a DC motor's model lacks.
    if rig is None and fit.driven and fit.values.get("drag", math.inf) < 1.0:
        stepper = fit_physical(PLANTS[f"{plant.name}-stepper"], motion, foreign=foreign)
        if stepper.cost_per_row < fit.cost_per_row + 10.0 / len(fit.motion):
            notes.append("The action sets an acceleration, so the drive was taken to be a stepper.")
            fit = stepper
    if foreign:
        notes.extend(_conventions(fit))
    return fit


def _conventions(fit: PhysicalFit) -> list[str]:
    """What the motion showed of the log's zeros and directions."""
    if "omega2" in fit.unidentified:
        return []
    upright = math.degrees(wrap(fit.values["offset.theta"] * fit.angle_sign))
    if min(abs(upright), 180 - abs(upright)) < 10:
        zero = (
            f"The log's angle is 0 when the pole {'is upright' if abs(upright) < 10 else 'hangs'}"
        )
    else:
        zero = f"The log's angle is {upright:.1f}° when the pole is upright"
    carrier = fit.plant.measured[0]
    toward = "a positive action" if carrier == "theta" else f"a lean toward +{carrier}"
    turn = "falls" if fit.angle_sign < 0 else "grows"
    notes = [
        f"{zero}, and {turn} with {toward}." if fit.driven or carrier != "theta" else f"{zero}."
    ]
    if fit.action_sign < 0:
        notes.append(f"A positive action in the log pushes toward −{carrier}, so it was negated.")
    if abs((scale := fit.values.get("scale.x", 1.0)) - 1.0) > 0.01:
        notes.append(
            f"From how the cart swings the pole, x reads {scale:.3f} for each true metre. "
            "The models are in true metres."
        )
    return notes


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


def _advice(
    recording: Recording, report: sections.Report, direct: LinearFit | None
) -> dict[str, str]:
    """For each quantity that is missing, why, or what to record."""
    physical, linear = report["physical"] or {}, report["linear"]
    missing = [name for name, value in physical.items() if value is None]
    missing += ["delay_s"] * (report["delay_s"] is None)
    advice = {name: sections.ADVICE[name] for name in missing}
    actions = np.concatenate([run.actions for run in recording.trajectories])
    undriven = True
    if not recording.actions:
        cause = (
            "An action column is needed: record the motor's command, or name it with "
            "--column action=COLUMN."
        )
    elif np.any(np.ptp(actions, axis=0) == 0.0):
        cause = (
            "The action never varies in these logs. Record the command that drives the motor, "
            "and vary it."
        )
    elif direct and direct.tangled:
        cause = (
            "The action or a state follows exactly from the others, so their effects can't be told "
            "apart. Record with random dither added to the action."
        )
    else:
        undriven = False
        cause = (
            "The motion shows too little of it. Record wider motion, with random steps or dither "
            "added to the action (`swingup run --dither 0.1`)."
        )
    if undriven:
        advice |= {
            name: cause for name in advice if name not in ("omega2", "damping", "angle_offset")
        }
    if recording.tick_s is None:
        advice["delay_s"] = "Give the seconds between rows with --tick."
    return {name: cause for name in "AB" if linear[name] is None} | advice


def _fit_file(
    recording: Recording,
    physical: PhysicalFit | None,
    direct: LinearFit | None,
    forecasts: Forecasts | None,
    notes: list[str],
) -> FitFile:
    tick_s, plant = recording.tick_s, physical.plant if physical else recording.plant
    report: sections.Report = {
        "plant": plant.name if plant else None,
        "states": list(recording.states),
        "actions": list(recording.actions),
        "tick_s": tick_s,
        "samples": sum(len(run.time_s) for run in recording.trajectories),
        "trajectories": len(recording.trajectories),
        "physical": physical and sections.physical_section(physical),
        "delay_s": None,
        "delay_error_s": None,
        "held_out": forecasts and sections.held_out_section(forecasts, tick_s),
    }
    linear_model = None
    if direct:
        report["linear"] = linear = sections.direct_section(direct, tick_s)
        if direct.left_out:
            notes.append(f"Left out {direct.left_out} steps that look like resets or glitches.")
        if not direct.white:
            notes.append(
                "Earlier samples help to predict the next, as with noisy sensors, so A and B come "
                "from instrumental variables. They hold only if the plant is linear."
            )
        if linear["A"] and linear["B"] and tick_s:
            report["delay_s"] = direct.lag * tick_s
            linear_model = Model(
                tick_s=tick_s,
                delay_s=report["delay_s"],
                parameters={},
                linear=Linear(A=linear["A"], B=linear["B"]),
                process_noise=linear["sigma_by_state"],
                sensor_noise=linear["sensor_noise"],
            )
    elif physical:
        report["linear"] = sections.linearised_section(physical)
    if physical and not {"delay_s", "gain"} & set(physical.unidentified):
        report |= {
            "delay_s": physical.values["delay_s"],
            "delay_error_s": physical.errors["delay_s"],
        }
    report |= {"unidentified": _advice(recording, report, direct), "notes": notes}
    return FitFile(
        plant=report["plant"],
        states=recording.states,
        physical=physical.model if physical and physical.usable else None,
        linear=linear_model,
        delay_is_known=report["delay_s"] is not None,
        report=report,
    )
