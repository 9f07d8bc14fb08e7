"""The rotary pendulum: a pole on the end of an arm, driven by a DC motor or a stepper.

The pole is taken as slender: it has no inertia about its own length.
"""

import math
from dataclasses import replace

from pydantic import NonNegativeFloat, PositiveFloat

from sim.jit import Floats, inline
from sim.mechanics import after_dry_friction, within_top_speed
from sim.plant import Parameters, Plant, Task
from sim.plants.swing import Pole, carried_pole_reward, carried_pole_task, dc_carrier_task


class PoleOnArm(Pole):
    arm_length_m: PositiveFloat

    def lumped(self) -> dict[str, float]:
        return super().lumped() | {"lever": self.moment * self.arm_length_m / self.pivot_inertia}


class FurutaPhysics(PoleOnArm):
    arm_inertia_kg_m2: PositiveFloat  # about the motor's shaft, without the pole
    motor_torque_n_m: PositiveFloat  # at full action
    arm_friction_n_m_s: NonNegativeFloat  # with the motor's back-EMF
    arm_dry_friction_n_m: NonNegativeFloat

    def lumped(self) -> dict[str, float]:
        inertia = self.arm_inertia_kg_m2 + self.pole_mass_kg * self.arm_length_m**2
        return super().lumped() | {
            "gain": self.motor_torque_n_m / inertia,
            "drag": self.arm_friction_n_m_s / inertia,
            "dry": self.arm_dry_friction_n_m / inertia,
            "coupling": self.pivot_inertia / inertia,
        }


@inline
def dc_equations(s: Floats, a: Floats, p: Floats) -> tuple[float, float, float, float]:
    """α is the arm's angle and L its length; lever is m·l·L/J, and coupling is J over the arm's.

    α̈ + coupling·(α̈ sin²θ + α̇θ̇ sin 2θ + lever·(θ̈ cos θ − θ̇² sin θ))
        = gain·a − drag·α̇ − dry·sign α̇
    θ̈ = (ω² + α̇² cos θ) sin θ − lever·α̈ cos θ − damping·θ̇
    """
    _, theta, arm_dot, theta_dot = s
    omega2, damping, lever, gain, drag, dry, coupling = p
    sin, cos = math.sin(theta), math.cos(theta)
    falling = (omega2 + arm_dot**2 * cos) * sin - damping * theta_dot
    reaction = lever * (theta_dot**2 * sin - falling * cos) - 2.0 * arm_dot * theta_dot * sin * cos
    torque = gain * a[0] - drag * arm_dot + coupling * reaction
    inertia = 1.0 + coupling * (sin**2 - (lever * cos) ** 2)
    arm_ddot = after_dry_friction(torque / inertia, arm_dot, dry / inertia)
    return arm_dot, theta_dot, arm_ddot, falling - lever * cos * arm_ddot


@inline
def stepper_equations(s: Floats, a: Floats, p: Floats) -> tuple[float, float, float, float]:
    """The action is the arm's acceleration, and the pole can't push back."""
    _, theta, arm_dot, theta_dot = s
    omega2, damping, lever, gain, top_speed = p
    sin, cos = math.sin(theta), math.cos(theta)
    arm_ddot = within_top_speed(gain * a[0], arm_dot, top_speed)
    falling = (omega2 + arm_dot**2 * cos) * sin - damping * theta_dot
    return arm_dot, theta_dot, arm_ddot, falling - lever * cos * arm_ddot


def dc_task(p: Parameters, limits: Parameters) -> Task:
    return dc_carrier_task(p, limits["arm"])


def stepper_task(p: Parameters, limits: Parameters) -> Task:
    return carried_pole_task(p["omega2"], limits["arm"], p["top_speed"])


FURUTA = Plant(
    name="furuta",
    states=("arm", "theta", "arm_dot", "theta_dot"),
    measured=("arm", "theta"),
    angles=("theta",),
    limited=("arm",),
    parameters=("omega2", "damping", "lever", "gain", "drag", "dry", "coupling"),
    equations=dc_equations,
    reward=carried_pole_reward,
    task=dc_task,
    physics=FurutaPhysics,
)

FURUTA_STEPPER = replace(
    FURUTA,
    name="furuta-stepper",
    drive="stepper",
    parameters=("omega2", "damping", "lever", "gain", "top_speed"),
    equations=stepper_equations,
    task=stepper_task,
    physics=PoleOnArm,
)
