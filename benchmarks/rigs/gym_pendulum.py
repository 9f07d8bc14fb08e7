"""Gymnasium's Pendulum-v1. The action is the torque over its limit of 2 N·m."""

import math

TICK_S = 0.05


def next_state(s, a, p):
    theta, theta_dot = s
    gravity, mass, length = p
    theta_ddot = 1.5 * gravity / length * math.sin(theta) + 6.0 * a[0] / (mass * length**2)
    theta_dot = min(max(theta_dot + theta_ddot * TICK_S, -8.0), 8.0)
    return theta + theta_dot * TICK_S, theta_dot


def reward(s, a):
    angle = (s[0] + math.pi) % math.tau - math.pi
    return -(angle**2 + 0.1 * s[1] ** 2 + 0.004 * a[0] ** 2) / TICK_S
