"""Why a quantity is missing from a refit, and what to record to get it."""

import numpy as np

from controller.refit.linear import LinearFit
from controller.refit.recording import Recording
from controller.refit.report import Report

_STEPS = "Record steps of the action, of several sizes and in both directions."
_SWINGS = "Record the pole swinging freely for ten seconds or more."
_SLOW = "Record small actions, and let the motor coast to a stop from speed."
ADVICE = {
    "omega2": _SWINGS,
    "damping": _SWINGS,
    "gain": _STEPS,
    "drag": _STEPS,
    "lever": "Record the arm moving back and forth under the hanging pole.",
    "coupling": "Record wide swings of the pole, as in a swing-up.",
    "dry": _SLOW,
    "dead_zone": _SLOW,
    "breakaway": _SLOW,
    "top_speed": "Record the motor at its top speed, or state it in the rig file.",
    "angle_offset": "Record the pole hanging, or swinging about there.",
    "delay_s": "Record an action that changes often, in the middle of a run.",
}


def advice_for(recording: Recording, report: Report, direct: LinearFit | None) -> dict[str, str]:
    """For each quantity that is missing, why, or what to record."""
    physical, linear = report["physical"] or {}, report["linear"]
    missing = [name for name, value in physical.items() if value is None and name in ADVICE]
    missing += ["delay_s"] * (report["delay_s"] is None)
    advice = {name: ADVICE[name] for name in missing}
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
            "The motion shows too little of it. Record a swing-up, or random steps or dither "
            "added to the action (`swingup run --dither 0.1`)."
        )
    if undriven:
        advice |= {
            name: cause for name in advice if name not in ("omega2", "damping", "angle_offset")
        }
    if recording.tick_s is None:
        advice["delay_s"] = "Give the seconds between rows with --tick."
    return {name: cause for name in "AB" if linear[name] is None} | advice
