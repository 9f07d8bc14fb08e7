"""The classical controller: pump the pole's energy, then catch it with LQR."""

import math

import numpy as np
from scipy.linalg import solve_discrete_are


def lqr(system, effort_cost, travel_cost):
    """K and P. Costs are relative to a lean of 0.1 rad, and travel is in units of the limit."""
    linear, weights = system.linearised(), np.zeros(system.state_count)
    A, B = np.array(linear.A), np.array(linear.B)
    weights[system.periodic] = 100.0
    weights += travel_cost / system.limits**2
    P = solve_discrete_are(A, B, np.diag(weights), [[effort_cost]])
    return np.linalg.solve(effort_cost + B.T @ P @ B, B.T @ P @ A)[0], P


def balancer(system, effort_cost, travel_cost, friction_share):
    """LQR, with that share of the dry friction cancelled."""
    K, p = lqr(system, effort_cost, travel_cost)[0].tolist(), system.model.parameters
    boost, speed = friction_share * p.get("dry", 0.0) / p["gain"], system.state_count // 2
    slip = 0.01 * system.task.extent[speed]

    def act(s):
        return boost * math.tanh(s[speed] / slip) - sum(k * x for k, x in zip(K, s, strict=True))

    return act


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


def swinger(system, settings):
    log_gain, surplus, lead, centring, braking, catch, amplitude, *log_costs = settings
    balance = balancer(system, *np.exp(log_costs), friction_share=1.0)
    omega, carried = math.sqrt(system.model.parameters["omega2"]), system.state_count == 4
    travel, _, top_speed, *_ = (*system.task.extent, 0.0)

    def act(s):
        theta, speed = (s[1], s[3] / omega) if carried else (s[0], s[1] / omega)
        if abs(theta) < catch:
            return balance(s)
        excess = speed**2 / 2 + math.cos(theta) - 1.0 - surplus
        direction = math.copysign(1.0, speed + lead * math.sin(theta))
        pump = amplitude * math.tanh(math.exp(log_gain) * excess) * direction
        if not carried:
            return -pump
        pump *= math.tanh(5.0 * math.cos(theta))
        return pump - centring * s[0] / travel - braking * s[2] / top_speed

    return act
