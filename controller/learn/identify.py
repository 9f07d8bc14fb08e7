"""From logged motion to a model that is worth training on."""

import math
from collections.abc import Sequence

from controller.refit.motion import Trajectory
from controller.refit.physical import ESSENTIAL, fit_rig
from controller.refit.rough import Smoothed, rough_fit
from hardware.errors import SwingupError
from sim.model import Model
from sim.rigfile import RigFile


class WiringError(SwingupError):
    """No further attempt can help."""


def identify(rig: RigFile, trajectories: Sequence[Trajectory]) -> Model:
    """Raises, with the likely cause, if the motion doesn't pin the model down."""
    fit = fit_rig(rig, trajectories)
    if rough_fit(Smoothed(fit.motion), 0.0).lever < 0.0:
        raise WiringError(
            f"theta counts against {rig.plant.measured[0]}: it must grow as the upright pole leans "
            "the positive way. Swap its encoder's signal wires, or give theta the unit "
            '"-rad" in the rig file\'s [lines] table.'
        )
    if not fit.usable:
        vague = " or ".join(name for name in ESSENTIAL if name in fit.unidentified)
        raise SwingupError(
            f"The motion doesn't show the rig's {vague}. Check that it is a {rig.kind}, that the "
            "pole swings freely with nothing touching it, and the units of its positions."
        )
    return fit.model


def describe_model(model: Model) -> str:
    period_s = math.tau / math.sqrt(model.parameters["omega2"])
    return (
        f"The pole swings in {period_s:.2f} s. Gain {model.parameters['gain']:.3g}, dead zone "
        f"{model.dead_zone:.0%}, delay {model.delay_s * 1e3:.0f} ms."
    )
