"""The Bellman equation's exact solution, where s′ = As + Ba and the cost is sᵀQs + aᵀRa.

There V(s) = −sᵀPs, where P solves the Riccati equation, and the argmax is a = −Ks. That holds for
a linear plant everywhere, and for a pole close to upright, where no grid is fine enough.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_discrete_are

from controller.solvers.disturbances import noise_over_hold
from controller.value.function import ValueFunction
from controller.value.near_goal import NOWHERE, near_goal
from hardware.errors import SwingupError
from sim.jit import Floats
from sim.mechanics import SETTLING_S
from sim.plants import PLANTS
from sim.system import System

TRAVEL = 5e-4  # a pole's cost is θ² + TRAVEL·(x/limit)² + R·a²
# R is set so that the pole is righted at about this many times ω. Any quicker, and the motor
# chases the encoder's counts for almost no less wobble.
QUICKNESS = 3.2
# How far it reaches: a lean, θ̇ over ω, and shares of the carrier's travel and top speed.
LEAN_RAD, SWING, TRAVEL_SHARE, SPEED_SHARE = 0.03, 0.05, 0.15, 0.25


def _solution(A: Floats, B: Floats, Q: Floats, R: Floats) -> tuple[Floats, Floats]:
    P = np.asarray(solve_discrete_are(A, B, Q, R), dtype=float)
    return P, np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A).astype(float)


def solve_near_goal(system: System) -> Floats:
    """Only for the built-in poles. Any other plant has its own reward, which stands everywhere."""
    if system.rig.kind not in PLANTS or system.model.linear:
        return NOWHERE
    linear, p, extent = system.linearised(), system.model.parameters, system.task.extent
    A, B, omega = np.array(linear.A), np.array(linear.B), math.sqrt(p["omega2"])
    Q = np.diag(system.periodic + TRAVEL / system.limits**2)
    R = (B[-1:] / system.tick_s / (QUICKNESS * omega) ** 2) ** 2
    try:
        _, K = _solution(A, B, Q, R)
    except np.linalg.LinAlgError:  # the motor can't hold it, as the trial will explain
        return NOWHERE

    # Dry friction is cancelled in the direction that the driven axis is about to move.
    soon = np.linalg.matrix_power(A - B @ K, round(SETTLING_S / system.tick_s))
    slide = soon[system.state_count // 2] / SETTLING_S / p["gain"]
    radii = [LEAN_RAD, SWING * omega]
    if system.state_count == 4:
        radii = [TRAVEL_SHARE * extent[0], radii[0], SPEED_SHARE * extent[2], radii[1]]
    return near_goal(K, radii, system.periodic, slide, abs(p.get("dry", 0.0) / p["gain"]))


def solve(system: System, progress: Callable[[float], None] = lambda done: None) -> ValueFunction:
    """A linear plant's V, on quadratic features."""
    from controller.value.scales import features_for  # poles train sooner without it

    if system.rig.kind != "linear":
        raise SwingupError("The method riccati needs a linear plant. Choose another --method.")
    task, n = system.task, system.state_count
    s, a = np.hsplit(np.eye(n + system.action_count), [n])
    A, B = np.hsplit(math.sqrt(task.gamma) * system.step(s, a, task.hold_s).T, [n])
    Q, R = map(np.diag, np.split(np.multiply(task.weights, task.hold_s), [n]))
    try:
        P, K = _solution(A, B, Q, R)
    except (np.linalg.LinAlgError, ValueError):
        raise SwingupError(
            f"No policy can hold {system.rig.name} at its goal: it has a growing motion that the "
            "actions don't reach. Check A and B, and give each action a cost."
        ) from None
    from_noise = task.gamma / (1.0 - task.gamma) * np.diag(P) @ noise_over_hold(system) ** 2
    products = ((2.0 - np.eye(n)) * P * np.outer(task.extent, task.extent))[np.triu_indices(n)]
    theta = -np.concatenate([[from_noise], np.zeros(n), products])
    function = features_for(system, "polynomial").function(theta)
    return function if task.levels else replace(function, near=near_goal(K))
