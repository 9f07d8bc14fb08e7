"""A plant's equations as compiled functions: f(s, a) and the reward."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import carray, float64

from sim.jit import POINTER, Floats, address_of, call, copy, inline, kernel, scratch
from sim.plant import Equations, Reward


class Dynamics(NamedTuple):
    """One model, in the form that kernels take."""

    step: int  # address of (s, a, p, dt), which moves s on by dt in place
    reward: int  # address of (s, a, weights)
    p: Floats
    weights: Floats
    max_step_s: float  # the longest accurate step; for a discrete plant, its tick


@cache
def runge_kutta_step(equations: Equations, states: int, actions: int, parameters: int) -> int:
    def step(s_at: Floats, a_at: Floats, p_at: Floats, dt: float) -> float:
        s, a, p = carray(s_at, states), carray(a_at, actions), carray(p_at, parameters)
        start, probe = scratch(states, np.float64), scratch(states, np.float64)
        copy(s, start)
        copy(s, probe)
        for weight, reach in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
            slope = equations(probe, a, p)
            for i in range(states):
                s[i] += weight * dt * slope[i]
                probe[i] = start[i] + reach * dt * slope[i]
        return 0.0

    return address_of(step, POINTER, POINTER, POINTER, float64)


@cache
def discrete_step(equations: Equations, states: int, actions: int, parameters: int) -> int:
    def tick(s_at: Floats, a_at: Floats, p_at: Floats, dt: float) -> float:
        s = carray(s_at, states)
        following = equations(s, carray(a_at, actions), carray(p_at, parameters))
        for i in range(states):
            s[i] = following[i]
        return 0.0

    return address_of(tick, POINTER, POINTER, POINTER, float64)


@cache
def linear_step(states: int, actions: int) -> int:
    """p holds the rows of [A B]."""

    def multiply(s: Floats, a: Floats, p_at: Floats, dt: float) -> float:
        matrix = carray(p_at, (states, states + actions))
        inputs = scratch(states + actions, np.float64)
        copy(carray(s, states), inputs)
        copy(carray(a, actions), inputs[states:])
        for i in range(states):
            total = 0.0
            for j in range(states + actions):
                total += matrix[i, j] * inputs[j]
            s[i] = total
        return 0.0

    return address_of(multiply, POINTER, POINTER, POINTER, float64)


@cache
def compiled_reward(reward: Reward, states: int, actions: int, weights: int) -> int:
    def plain_rate(s: Floats, a: Floats, w: Floats) -> float:
        return reward(carray(s, states), carray(a, actions))

    def rate(s: Floats, a: Floats, w: Floats) -> float:
        return reward(carray(s, states), carray(a, actions), carray(w, weights))

    return address_of(rate if weights else plain_rate, POINTER, POINTER, POINTER)


@inline
def advance(f: Dynamics, s: Floats, a: Floats, duration_s: float) -> None:
    """s ← f(s, a), with `a` held for `duration_s`. Angles are left unwrapped."""
    steps = int(duration_s / f.max_step_s + 0.999)
    for _ in range(steps):
        call(f.step, (s, a, f.p, duration_s / steps))


@inline
def reward_rate(f: Dynamics, s: Floats, a: Floats) -> float:
    return call(f.reward, (s, a, f.weights))


@kernel
def advance_each(f: Dynamics, states: Floats, actions: Floats, duration_s: float) -> None:
    for row in range(len(states)):
        advance(f, states[row], actions[row], duration_s)


@kernel
def reward_each(f: Dynamics, states: Floats, actions: Floats, rates: Floats) -> None:
    for row in range(len(states)):
        rates[row] = reward_rate(f, states[row], actions[row])
