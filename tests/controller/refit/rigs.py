"""Simulated motion with known answers."""

import numpy as np

from controller.refit.motion import Trajectory
from sim.rigfile import load_rig, rig_from_dict
from sim.system import System
from sim.world import World


def system_of(preset, physics=None, **changes):
    data = load_rig(preset).to_dict() | changes
    data["physics"] = data["physics"] | (physics or {})
    return System(rig_from_dict(data, preset))


def record(system, answer, seconds, seed, start=None, lag=0.0):
    """Run `answer(time, readings)` against the simulated world, through the model's delay.

    Each tick, the motor keeps the share `lag` of its last force.
    """
    world, force = World(system, seed, start), np.zeros(1)
    ticks = round(seconds / system.tick_s)
    time_s = np.arange(ticks) * system.tick_s
    positions, actions = np.empty((ticks, len(world.readings))), np.empty((ticks, 1))
    delay = round(system.model.delay_ticks)
    for k in range(ticks):
        positions[k] = world.readings
        actions[k] = np.clip(answer(time_s[k], positions[k]), -1, 1)
        force = lag * force + (1 - lag) * (actions[k - delay] if k >= delay else 0.0)
        world.step(force)
    return Trajectory(time_s, positions, actions)


def probe(system, seconds, seed, strength=0.4, lag=0.0):
    """Random steps near hanging, with a pull to the centre of the rail."""
    random = np.random.default_rng(seed)
    levels = strength * random.uniform(0.4, 1, 10_000) * np.resize([1, -1], 10_000)
    ends = np.cumsum(random.uniform(0.06, 0.25, 10_000))
    last = [0.0]

    def answer(time_s, readings):
        speed, last[0] = (readings[0] - last[0]) / system.tick_s, readings[0]
        pull = (readings[0] + 0.4 * speed * (system.plant.drive == "stepper")) / system.limits[0]
        return levels[np.searchsorted(ends, time_s)] - pull

    return record(system, answer, seconds, seed, lag=lag)


def balance(system, seconds, seed):
    """LQR on a Kalman filter's prediction, with no dither: the action follows from the readings."""
    from scipy.linalg import solve_discrete_are

    linear = system.linearised()
    A, B = np.array(linear.A), np.array(linear.B)
    n, m = len(A), len(A) // 2
    cost = np.diag([*(3 / np.minimum(system.limits[:m], 0.5)) ** 2, *[0.01] * m])
    X = solve_discrete_are(A, B, cost, np.eye(1))
    K = np.linalg.solve(1 + B.T @ X @ B, B.T @ X @ A)
    C, R = np.eye(m, n), np.diag(system.count_sizes**2 / 12)
    P = solve_discrete_are(A.T, C.T, np.diag(np.square(system.model.process_noise) + 1e-9), R)
    L = P @ C.T @ np.linalg.inv(C @ P @ C.T + R)
    estimate, sent = np.zeros(n), np.zeros(1)

    def answer(time_s, readings):
        estimate[:] = A @ (estimate + L @ (readings - estimate[:m])) + B @ sent
        sent[:] = np.clip(-K @ estimate, -1, 1)
        return sent

    return record(system, answer, seconds, seed, start=np.zeros(n))
