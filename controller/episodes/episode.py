"""Episodes and their returns. One that was cut off is not one that ended."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from sim.jit import Floats, kernel


class Step(NamedTuple):
    state: Floats
    reward: float
    terminated: bool  # nothing follows
    truncated: bool  # more would have followed


class Environment(Protocol):
    gamma: float  # the discount over one step

    def reset(self, anywhere: bool = False) -> Floats:
        """The first state: the usual one, or with `anywhere` any that there is."""

    def step(self, action: Floats) -> Step: ...


class Episode(NamedTuple):
    states: Floats  # one more than the rewards
    rewards: Floats
    terminated: bool


@kernel
def _accumulate(G: Floats, gamma: float, following: float) -> None:
    for t in range(len(G) - 1, -1, -1):
        following = G[t] = G[t] + gamma * following


def returns(rewards: Floats, gamma: float, tail: float) -> Floats:
    """G[t] = R[t] + γ·G[t + 1]. `tail` is the value after the last step: 0 only if it ended."""
    G = np.array(rewards, dtype=float)
    _accumulate(G, float(gamma), float(tail))
    return G


def steady_tail(rewards: Floats, gamma: float) -> float:
    """The value after a cut, if things went on as they did just before it."""
    if gamma >= 1.0:
        return 0.0
    recent = rewards[-math.ceil(min(0.5 / (1.0 - gamma), len(rewards) / 4)) :]
    return float(recent.mean()) / (1.0 - gamma)
