"""A pole on a cart, driven by a DC motor or a stepper."""

import math
from dataclasses import replace

from pydantic import NonNegativeFloat, PositiveFloat

from sim.jit import Floats, inline
from sim.mechanics import GRAVITY, after_dry_friction, within_top_speed
from sim.plant import Parameters, Plant, Task
from sim.plants.swing import Pole, carried_pole_reward, carried_pole_task, dc_carrier_task


class CartPolePhysics(Pole):
    cart_mass_kg: PositiveFloat
    motor_force_n: PositiveFloat  # at full action
    cart_friction_n_s_per_m: NonNegativeFloat  # with the motor's back-EMF
    cart_dry_friction_n: NonNegativeFloat

    def lumped(self) -> dict[str, float]:
        mass = self.cart_mass_kg + self.pole_mass_kg
        return super().lumped() | {
            "gain": self.motor_force_n / mass,
            "drag": self.cart_friction_n_s_per_m / mass,
            "dry": self.cart_dry_friction_n / mass,
            "coupling": self.moment / mass,
        }


@inline
def dc_equations(s: Floats, a: Floats, p: Floats) -> tuple[float, float, float, float]:
    """With M the total mass, gain, drag and dry are forces over M, and coupling is m·l/M.

    ẍ + coupling·(θ̈ cos θ − θ̇² sin θ) = gain·a − drag·ẋ − dry·sign ẋ
    θ̈ = ω²·(sin θ − ẍ cos θ / g) − damping·θ̇
    """
    _, theta, x_dot, theta_dot = s
    omega2, damping, gain, drag, dry, coupling = p
    sin, cos = math.sin(theta), math.cos(theta)
    falling = omega2 * sin - damping * theta_dot
    lever = omega2 * cos / GRAVITY
    force = gain * a[0] - drag * x_dot + coupling * (theta_dot**2 * sin - falling * cos)
    mass = 1.0 - coupling * cos * lever
    x_ddot = after_dry_friction(force / mass, x_dot, dry / mass)
    return x_dot, theta_dot, x_ddot, falling - lever * x_ddot


@inline
def stepper_equations(s: Floats, a: Floats, p: Floats) -> tuple[float, float, float, float]:
    """The action is the cart's acceleration, and the pole can't push back."""
    _, theta, x_dot, theta_dot = s
    omega2, damping, gain, top_speed = p
    x_ddot = within_top_speed(gain * a[0], x_dot, top_speed)
    falling = omega2 * (math.sin(theta) - x_ddot * math.cos(theta) / GRAVITY)
    return x_dot, theta_dot, x_ddot, falling - damping * theta_dot


def dc_task(p: Parameters, limits: Parameters) -> Task:
    return dc_carrier_task(p, limits["x"])


def stepper_task(p: Parameters, limits: Parameters) -> Task:
    return carried_pole_task(p["omega2"], limits["x"], p["top_speed"])


CARTPOLE = Plant(
    name="cartpole",
    states=("x", "theta", "x_dot", "theta_dot"),
    measured=("x", "theta"),
    angles=("theta",),
    limited=("x",),
    parameters=("omega2", "damping", "gain", "drag", "dry", "coupling"),
    equations=dc_equations,
    reward=carried_pole_reward,
    task=dc_task,
    physics=CartPolePhysics,
)

CARTPOLE_STEPPER = replace(
    CARTPOLE,
    name="cartpole-stepper",
    drive="stepper",
    parameters=("omega2", "damping", "gain", "top_speed"),
    equations=stepper_equations,
    task=stepper_task,
    physics=Pole,
)
