"""The Bellman backup over tabulated outcomes, for the grid and for sampled states."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from controller.value.features import Features, action_table
from sim.jit import Floats
from sim.system import System

Expectation = Callable[[Any], Floats]  # from V's parameters to the mean of V(s′) after one action
Move = tuple[Floats, Expectation]  # that action's reward at each state, and its expectation


def _action_levels(system: System) -> int:
    return system.task.levels or (5 if system.action_count == 1 else 3)


def action_count(system: System) -> int:
    return int(_action_levels(system) ** system.action_count)


def actions_to_try(system: System) -> Floats:
    return action_table(system.action_count, _action_levels(system))


def draw_kicks(sigma: Floats, count: int, random: np.random.Generator) -> Floats:
    """Disturbances of s′, in opposite pairs so that they add no drift, and of exactly size sigma.

    All states and actions share them, so chance never decides which action looks best.
    """
    half = random.standard_normal((count // 2, len(sigma)))
    if len(half) >= len(sigma):
        half = np.linalg.qr(half).Q  # enough to leave the states uncorrelated, too
    draws = np.concatenate([half, -half, np.zeros((count % 2, len(sigma)))])
    return np.asarray(draws / (draws.std(axis=0) + 1e-300) * sigma)


def outcomes(system: System, s: Floats, a: Floats, kicks: Floats) -> tuple[Floats, Floats]:
    """r(s, a)·h for each state, and s′ for each kick and state."""
    hold_s = system.task.hold_s
    return system.reward(s, a) * hold_s, system.step(s, a, hold_s) + kicks[:, None]


def design(features: Features, states: Floats) -> Any:
    """The matrix whose rows are φ(s): sparse, unless every feature is active."""
    indices, values = features(states)
    if features.active == features.size:
        return values
    starts = np.arange(len(indices) + 1, dtype=np.int32) * features.active
    parts = values.ravel(), indices.ravel().astype(np.int32), starts
    return sparse.csr_array(parts, shape=(len(indices), features.size))


def linear_expectation(phi: Callable[[Floats], Any], following: Floats) -> Expectation:
    """The mean of θᵀφ(s′) is θᵀ times the mean of φ(s′), which is worked out once."""
    mean = phi(following[0])
    for states in following[1:]:
        mean = mean + phi(states)
    mean /= len(following)
    return lambda theta: mean @ theta


def back_up(moves: list[Move], gamma: float, parameters: Any) -> Floats:
    """y = max over a of r(s, a)·h + γ·mean over s′ of V(s′)."""
    returns: Iterator[Floats] = (reward + gamma * mean(parameters) for reward, mean in moves)
    best = next(returns)
    for other in returns:
        np.maximum(best, other, out=best)
    return best


def typical_cost(moves: list[Move]) -> float:
    """How far a usual step's reward falls short of the best."""
    rewards = np.array([reward for reward, _ in moves])
    return float(rewards.max() - rewards.mean())


def still_to_come(change: Floats, gamma: float) -> float:
    """Once every value changes alike, the remaining iterations only add this."""
    return float(np.mean(change)) * gamma / (1.0 - gamma)
