"""The classical controller: pump the pole's energy, then catch it with LQR.

It is compiled, so that tuning can afford tens of thousands of runs.
"""

import math

import numpy as np
from numba import njit
from scipy.linalg import solve_discrete_are

# What the tuner may choose, in the order that `swinger` takes them.
BOUNDS = {
    "log gain": (0.0, 5.0),
    "energy surplus": (-0.1, 0.4),
    "phase lead": (-0.5, 1.5),
    "centring": (0.0, 3.0),
    "braking": (-1.0, 1.5),
    "catch angle": (0.1, 0.9),
    "amplitude": (0.3, 3.0),
    "log effort cost": (-2.0, 4.0),
    "log travel cost": (-2.0, 3.0),
}


def lqr(system, effort_cost, travel_cost):
    """K and P. Costs are relative to a lean of 0.1 rad, and travel is in units of the limit."""
    linear, weights = system.linearised(), np.zeros(system.state_count)
    A, B = np.array(linear.A), np.array(linear.B)
    weights[system.periodic] = 100.0
    weights += travel_cost / system.limits**2
    P = solve_discrete_are(A, B, np.diag(weights), [[effort_cost]])
    return np.linalg.solve(effort_cost + B.T @ P @ B, B.T @ P @ A)[0], P


@njit
def _balance(s, settings):
    K, boost, slip = settings
    action = boost * math.tanh(s[len(s) // 2] / slip)
    for i in range(len(s)):
        action -= K[i] * s[i]
    return action


def balancer(system, effort_cost, travel_cost, friction_share):
    """LQR, with that share of the dry friction cancelled, as a function and its settings."""
    p, slip = system.model.parameters, 0.01 * system.task.extent[system.state_count // 2]
    boost = friction_share * p.get("dry", 0.0) / p["gain"]
    return _balance, (lqr(system, effort_cost, travel_cost)[0], boost, slip)


@njit
def _swing(s, settings):
    (log_gain, surplus, lead, centring, braking, catch, amplitude), omega, extent, top = settings
    theta, speed = s[len(s) // 2 - 1], s[-1] / omega
    if abs(theta) < catch:
        return _balance(s, top)
    excess = speed**2 / 2 + math.cos(theta) - 1.0 - surplus
    direction = math.copysign(1.0, speed + lead * math.sin(theta))
    pump = amplitude * math.tanh(math.exp(log_gain) * excess) * direction
    if len(s) == 2:
        return -pump
    pump *= math.tanh(5.0 * math.cos(theta))
    return pump - centring * s[0] / extent[0] - braking * s[2] / extent[2]


def swinger(system, settings):
    _, top = balancer(system, *np.exp(settings[-2:]), friction_share=1.0)
    omega = math.sqrt(system.model.parameters["omega2"])
    return _swing, (tuple(settings[:-2]), omega, np.array(system.task.extent), top)
