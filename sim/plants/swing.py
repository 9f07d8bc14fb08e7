"""The job that the pole-carrying plants share: swing up, balance, and keep off the end stops."""

import math

from pydantic import NonNegativeFloat, PositiveFloat

from sim.jit import Floats, inline
from sim.mechanics import GRAVITY
from sim.plant import Parameters, Physics, Task

UPRIGHT_RAD = math.radians(10)
# In units of 1/ω. With a shorter horizon, the policy puts off small corrections and sways.
HOLD, HORIZON = 0.36, 45.0


class Pole(Physics):
    pole_mass_kg: PositiveFloat
    pole_centre_m: PositiveFloat  # from the pivot to the centre of mass
    pole_inertia_kg_m2: NonNegativeFloat  # about the centre of mass
    pivot_friction_n_m_s: NonNegativeFloat

    @property
    def moment(self) -> float:
        """m·l"""
        return self.pole_mass_kg * self.pole_centre_m

    @property
    def pivot_inertia(self) -> float:
        """J, about the pivot."""
        return self.pole_inertia_kg_m2 + self.moment * self.pole_centre_m

    def lumped(self) -> dict[str, float]:
        return {
            "omega2": self.moment * GRAVITY / self.pivot_inertia,
            "damping": self.pivot_friction_n_m_s / self.pivot_inertia,
        }


@inline
def carried_pole_reward(s: Floats, a: Floats, weights: Floats) -> float:
    """0 when upright and centred, about −1 when down, and far worse near an end stop."""
    travel: float = abs(s[0]) / weights[0]
    fall = 1.0 - math.cos(s[1])
    return -(fall / (fall + 0.1) + 0.04 * travel**2 + 800.0 * max(travel - 0.85, 0.0) ** 2)


def carried_pole_task(omega2: float, limit: float, top_speed: float) -> Task:
    """For a pole on a cart or an arm, which moves within ±limit at up to `top_speed`."""
    omega = math.sqrt(omega2)
    return Task(
        extent=(limit, math.pi, top_speed, 2.6 * omega),
        detail=(limit, 0.6, top_speed, 0.8 * omega),
        start=(0.0, math.pi, 0.0, 0.0),
        start_spread=(0.03 * limit, 0.02, 0.0, 0.0),
        tolerance=(limit, UPRIGHT_RAD, 2.0 * top_speed, omega),
        weights=(limit,),
        hold_s=HOLD / omega,
        horizon_s=HORIZON / omega,
    )


def dc_carrier_task(p: Parameters, limit: float) -> Task:
    # Just short of the speed at which drag matches the motor, or that half the travel allows.
    top_speed = 0.88 * min(p["gain"] / max(p["drag"], 1e-9), math.sqrt(2.0 * p["gain"] * limit))
    task = carried_pole_task(p["omega2"], limit, top_speed)
    # A strong motor would cross much of the travel in one hold.
    hold_s = min(task.hold_s, HOLD * math.sqrt(limit / p["gain"]))
    return task.model_copy(update={"hold_s": hold_s})
