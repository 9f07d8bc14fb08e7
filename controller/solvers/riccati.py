"""The Bellman equation's exact solution close to upright, where no grid is fine enough.

There the motion is s′ = As + Ba and the cost is θ² + TRAVEL·(x/limit)² + R·a². So V(s) = −sᵀPs,
where P solves the Riccati equation, and the argmax is a = −Ks.
"""

import math

import numpy as np
from scipy.linalg import solve_discrete_are

from controller.value.near_goal import NOWHERE, near_goal
from sim.jit import Floats
from sim.mechanics import SETTLING_S
from sim.plants import PLANTS
from sim.system import System

TRAVEL = 5e-4
# R is set so that the pole is righted at about this many times ω. Any quicker, and the motor
# chases the encoder's counts for almost no less wobble.
QUICKNESS = 3.2
# How far it reaches: a lean, θ̇ over ω, and shares of the carrier's travel and top speed.
LEAN_RAD, SWING, TRAVEL_SHARE, SPEED_SHARE = 0.03, 0.05, 0.15, 0.25


def solve_near_goal(system: System) -> Floats:
    """Only for the built-in plants. Any other has a reward of its own, which stands everywhere."""
    if system.rig.kind not in PLANTS or system.model.linear:
        return NOWHERE
    linear, p, extent = system.linearised(), system.model.parameters, system.task.extent
    A, B, omega = np.array(linear.A), np.array(linear.B), math.sqrt(p["omega2"])
    Q = np.diag(system.periodic + TRAVEL / system.limits**2)
    R = (B[-1:] / system.tick_s / (QUICKNESS * omega) ** 2) ** 2
    try:
        P = solve_discrete_are(A, B, Q, R)
        K = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
    except np.linalg.LinAlgError:  # the motor can't hold it, as the trial will explain
        return NOWHERE

    # Dry friction is cancelled in the direction that the driven axis is about to move.
    soon = np.linalg.matrix_power(A - B @ K, round(SETTLING_S / system.tick_s))
    slide = soon[system.state_count // 2] / SETTLING_S / p["gain"]
    radii = [LEAN_RAD, SWING * omega]
    if system.state_count == 4:
        radii = [TRAVEL_SHARE * extent[0], radii[0], SPEED_SHARE * extent[2], radii[1]]
    return near_goal(K[0], slide, abs(p.get("dry", 0.0) / p["gain"]), np.array(radii))
