"""The DeepMind Control Suite's cartpole-swingup, with that task's smooth reward."""

import math

TICK_S = 0.01


def dynamics(s, a, p):
    _, theta, x_dot, theta_dot = s
    mass, moment, inertia, force, drag, damping = p
    sin, cos = math.sin(theta), math.cos(theta)
    push = force * a[0] - drag * x_dot + moment * theta_dot**2 * sin
    twist = moment * 9.81 * sin - damping * theta_dot
    determinant = mass * inertia - (moment * cos) ** 2
    x_ddot = (inertia * push - moment * cos * twist) / determinant
    return x_dot, theta_dot, x_ddot, (mass * twist - moment * cos * push) / determinant


def nearness(value, margin):
    """1 at zero, and 0.1 at the margin."""
    return math.exp(-math.log(10.0) * (value / margin) ** 2)


def reward(s, a):
    x, theta, _, theta_dot = s
    upright = (1.0 + math.cos(theta)) / 2
    centred = (1.0 + nearness(x, 2.0)) / 2
    calm = (1.0 + nearness(theta_dot, 5.0)) / 2
    gentle = 1.0 - a[0] ** 2 / 5
    # These equations have no end stops, so the policy must keep clear of the real ones.
    return (upright * centred * calm * gentle - 100.0 * max(abs(x) - 1.7, 0.0) ** 2) / TICK_S
