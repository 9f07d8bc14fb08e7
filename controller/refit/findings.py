"""The fits of one refit, gathered into its model file and report."""

import numpy as np

from controller.refit import report as sections
from controller.refit.advice import advice_for
from controller.refit.fitfile import FitFile
from controller.refit.forecast import Forecasts
from controller.refit.linear import LinearFit
from controller.refit.physical import MOST_ROWS, PhysicalFit
from controller.refit.recording import Recording
from sim.model import Linear, Model


def _direct_caveats(fit: LinearFit, linear: sections.Report, recording: Recording) -> list[str]:
    notes = []
    if fit.left_out:
        notes.append(f"Left out {fit.left_out} steps that look like resets or glitches.")
    if fit.lag_is_doubtful and linear["B"] and not recording.conventional:
        notes.append(
            f"A delay of {fit.lag} ticks was assumed, though others fit as well, and would "
            "give another A and B. Record with random dither added to the action."
        )
    if not fit.white and linear["A"]:
        notes.append(
            "Earlier samples help to predict the next, as with noisy sensors, so A and B come "
            "from instrumental variables. They hold only if the plant is linear."
        )
    return notes


def _physical_caveats(fit: PhysicalFit, samples: int) -> list[str]:
    notes = []
    if samples > MOST_ROWS:
        notes.append(
            f"The fit used {len(fit.motion):,} of the samples: the liveliest, and others "
            "from all over."
        )
    if np.any(fit.model_covariance):
        notes.append(
            "The rig does something that the model doesn't, such as lag in its motor or sensors. "
            "The stated errors were widened for that, and may still be too small."
        )
    elif fit.misfit:
        notes.append(
            "The prediction errors follow a pattern, so the rig does something that the model "
            "doesn't. The true errors may be several times those stated."
        )
    if "delay_s" not in fit.unidentified and fit.values["delay_s"] == 0.0 and fit.foreign:
        notes.append(
            "Each action takes effect at its own row. If the log has the action as applied, and "
            "not as chosen, the loop's delay doesn't show in it."
        )
    return notes


def fit_file(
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
        notes += _direct_caveats(direct, linear, recording)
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
        notes += _physical_caveats(physical, report["samples"])
    if physical and not {"delay_s", "gain"} & set(physical.unidentified):
        report |= {
            "delay_s": physical.values["delay_s"],
            "delay_error_s": physical.errors["delay_s"],
        }
    report |= {"unidentified": advice_for(recording, report, direct), "notes": notes}
    return FitFile(
        plant=report["plant"],
        states=recording.states,
        physical=physical.model if physical and physical.usable else None,
        linear=linear_model,
        # A foreign log with no delay most likely has the action as applied.
        delay_is_known=report["delay_s"] is not None
        and (report["delay_s"] > 0.0 or recording.conventional),
        report=report,
    )
