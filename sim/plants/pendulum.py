"""A pole with a torque-limited motor at its pivot."""

import math

from pydantic import NonNegativeFloat, PositiveFloat

from sim.jit import Floats, inline
from sim.mechanics import after_dry_friction
from sim.plant import Parameters, Plant, Task
from sim.plants.swing import HOLD, HORIZON, UPRIGHT_RAD, Pole


class PendulumPhysics(Pole):
    motor_torque_n_m: PositiveFloat  # at full action
    pivot_dry_friction_n_m: NonNegativeFloat

    def lumped(self) -> dict[str, float]:
        return super().lumped() | {
            "gain": self.motor_torque_n_m / self.pivot_inertia,
            "dry": self.pivot_dry_friction_n_m / self.pivot_inertia,
        }


@inline
def equations(s: Floats, a: Floats, p: Floats) -> tuple[float, float]:
    """θ̈ = ω² sin θ + gain·a − damping·θ̇ − dry·sign θ̇, with every torque divided by J."""
    theta, theta_dot = s
    omega2, damping, gain, dry = p
    theta_ddot = omega2 * math.sin(theta) + gain * a[0] - damping * theta_dot
    return theta_dot, after_dry_friction(theta_ddot, theta_dot, dry)


@inline
def reward(s: Floats, a: Floats) -> float:
    """0 when upright, and about −1 when down."""
    fall = 1.0 - math.cos(s[0])
    return -fall / (fall + 0.1)


def task(p: Parameters, limits: Parameters) -> Task:
    omega = math.sqrt(p["omega2"])
    return Task(
        extent=(math.pi, 2.6 * omega),
        detail=(0.6, 0.8 * omega),
        start=(math.pi, 0.0),
        start_spread=(0.02, 0.0),
        tolerance=(UPRIGHT_RAD, omega),
        hold_s=HOLD / omega,
        horizon_s=HORIZON / omega,
    )


PENDULUM = Plant(
    name="pendulum",
    states=("theta", "theta_dot"),
    measured=("theta",),
    angles=("theta",),
    parameters=("omega2", "damping", "gain", "dry"),
    equations=equations,
    reward=reward,
    task=task,
    physics=PendulumPhysics,
)
