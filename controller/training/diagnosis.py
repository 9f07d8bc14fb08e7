"""Why a policy failed its trial, in words."""

import math

from controller.training.trial import Trial
from sim.plants import PLANTS
from sim.system import System


def explain(system: System, trial: Trial) -> str:
    """The likely cause, and what to change."""
    model = system.model
    omega = math.sqrt(abs(model.parameters.get("omega2", 0.0)))
    if omega * (model.delay_s + system.tick_s) > 0.8:
        return (
            f"The pole's lean grows e-fold in {1e3 / omega:.0f} ms, too fast for a delay of "
            f"{1e3 * model.delay_s:.0f} ms and a tick of {1e3 * system.tick_s:.0f} ms. "
            "Shorten them, or use a longer pole."
        )
    if trial.stops_hit > trial.runs - trial.successes - trial.stops_hit:
        return (
            f"It hit an end stop in {trial.stops_hit} runs: the travel is too short for this "
            "motor and pole, or the noise too large. Check the limit and the units."
        )
    if trial.reached < trial.runs / 2:
        if not system.periodic.any():
            return "It did not reach the goal. Check the reward, the ranges and the motor."
        rail = "for the rail" if system.rig.limits else "for the friction"
        return (
            f"The pole did not come up within {trial.seconds:.0f} s: the motor is too weak {rail}. "
            "Check its force or torque, the friction, the masses and the limit."
        )
    declared = "" if system.rig.kind in PLANTS else " Or widen the states' `tolerance`."
    return (
        "It reached the goal but could not hold it: the noise, delay or encoder steps are too "
        f"large for this motor. Check them, and its strength.{declared}"
    )
