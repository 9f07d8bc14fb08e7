"""The physical fit of a log whose units, zeros, directions and drive may be anyone's."""

import math

from controller.refit.motion import Motion
from controller.refit.physical import Draft, PhysicalFit, draft_fit, finished
from controller.refit.recording import Recording
from controller.refit.scales import in_si_units
from hardware.errors import SwingupError
from sim.mechanics import GRAVITY, wrap
from sim.plants import PLANTS

LEAST_OMEGA2 = 2.0


def fit_foreign(recording: Recording, drive_is_known: bool, notes: list[str]) -> PhysicalFit:
    """Each conclusion goes into `notes`."""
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
    motion = in_si_units(plant, Motion.of(runs, recording.tick_s), recording, notes)
    foreign = not recording.conventional
    draft = draft_fit(plant, motion, {}, foreign)
    fit = finished(draft if drive_is_known else _with_likelier_drive(draft, motion, notes))
    if fit.values["omega2"] < LEAST_OMEGA2 and "omega2" not in fit.unidentified:
        raise SwingupError(
            f"The best fit is a pole of ω² = {fit.values['omega2']:.2g}, which would be "
            f"{GRAVITY / fit.values['omega2']:.0f} m long. State the units, as in "
            "--column time=COLUMN:ms --column x=COLUMN:cm --column theta=COLUMN:deg."
        )
    if foreign:
        notes.extend(_conventions(fit))
    return fit


def _with_likelier_drive(dc: Draft, motion: Motion, notes: list[str]) -> Draft:
    """A stepper's carrier has no drag, and its speed has a limit that a DC motor's model lacks."""
    start = dc.start
    drags = start.values.get("drag", math.inf) > 0.3 * math.sqrt(start.values["omega2"])
    if drags or not start.driven:
        return dc
    stepper = draft_fit(PLANTS[f"{start.plant.name}-stepper"], motion, {}, dc.foreign)
    if stepper.cost_per_row > dc.cost_per_row + 10.0 / len(start.motion):
        return dc
    notes.append("The action sets an acceleration, so the drive was taken to be a stepper.")
    return stepper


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
            "The models are in true metres; check the log's scale."
        )
    return notes
