"""Gymnasium's CartPole-v1, whose motor only pushes left or right at full force."""

import math

TICK_S = 0.02


def next_state(s, a, p):
    x, theta, x_dot, theta_dot = s
    cart_mass, pole_mass, half_length, force = p
    sin, cos = math.sin(theta), math.cos(theta)
    mass = cart_mass + pole_mass
    push = (force * a[0] + pole_mass * half_length * theta_dot**2 * sin) / mass
    theta_ddot = (9.8 * sin - cos * push) / (half_length * (4 / 3 - pole_mass * cos**2 / mass))
    x_ddot = push - pole_mass * half_length * theta_ddot * cos / mass
    return (
        x + x_dot * TICK_S,
        theta + theta_dot * TICK_S,
        x_dot + x_ddot * TICK_S,
        theta_dot + theta_ddot * TICK_S,
    )


def reward(s, a):
    return -((s[0] / 2.4) ** 2 + (s[1] / 0.21) ** 2)
