"""Control without a model: Monte Carlo and Sarsa, an episode at a time, on a linear Q."""

import random
from typing import NamedTuple

import numpy as np

from controller.episodes.episode import Environment, returns
from controller.value.descent import nudge
from controller.value.features import MAX_THETA_BYTES, Features, action_table, check_memory, dot
from controller.value.function import ValueFunction
from sim.jit import Floats, Ints, bound, call, kernel

GREEDY = -1


class Choice(NamedTuple):
    action: Floats
    value: float  # Q(s, a)
    indices: Ints  # φ(s, a)
    values: Floats


@kernel
def _choose(
    address: int, layout: Floats, theta: Floats, s: Floats, row: int, indices: Ints, values: Floats
) -> tuple[int, float]:
    """Write φ(s, a) for the action in `row`, or for the best one. Returns its row and Q."""
    call(address, (s, layout, indices, values))
    best = len(theta) // 2 if row == GREEDY else row  # ties go to the gentlest action
    top = dot(theta[best], indices, values)
    for other in range(len(theta) if row == GREEDY else 0):
        q = dot(theta[other], indices, values)
        if q > top:
            best, top = other, q
    for i in range(len(indices)):
        indices[i] += best * theta.shape[1]
    return best, top


class Q:
    """Q(s, a) = θ[a]ᵀφ(s), for each action at evenly spaced levels."""

    def __init__(self, features: Features, actions: int, levels: int, seed: int = 0) -> None:
        size = 8.0 * features.size * levels**actions
        check_memory("This Q", size, "Ask for a lower --order.", MAX_THETA_BYTES)
        self.features, self.levels = features, levels
        self.actions = action_table(actions, levels)
        self.theta = np.zeros((len(self.actions), features.size))
        self._flat, self._visits = self.theta.ravel(), np.zeros(self.theta.size)
        self._random = random.Random(seed)
        self._of = features.address, features.layout, self.theta
        indices, values = np.zeros(0, np.int64), np.zeros(0)
        self._choose = bound(_choose, *self._of, values, 0, indices, values)
        self._nudge = bound(nudge, values, values, indices, values, 0.0, 0.0)

    def fill(self, value: float) -> None:
        """Make Q this value everywhere."""
        if self.features.family in ("tiles", "grid"):
            self.theta[:] = value / self.features.copies
        else:
            self.theta[:], self.theta[:, 0] = 0.0, value  # the first feature is the constant

    def choose(self, state: Floats, epsilon: float = 0.0) -> Choice:
        """The best action; or, with probability epsilon, any."""
        explore = self._random.random() < epsilon
        row = self._random.randrange(len(self.actions)) if explore else GREEDY
        indices, values = np.empty(self.features.active, np.int64), np.empty(self.features.active)
        row, value = self._choose(
            *self._of, np.ascontiguousarray(state, float), row, indices, values
        )
        return Choice(self.actions[row], value, indices, values)

    def learn(self, choice: Choice, target: float, step: float) -> None:
        self._nudge(self._flat, self._visits, choice.indices, choice.values, target, step)

    def is_sound(self) -> bool:
        return bool(np.abs(self.theta).max() < 1e12)

    def function(self) -> ValueFunction:
        return self.features.function(self.theta, self.actions.shape[1], self.levels)


def sarsa(env: Environment, q: Q, epsilon: float, step: float) -> Floats:
    """One episode of semi-gradient Sarsa. Returns its rewards."""
    choice, rewards = q.choose(env.reset(), epsilon), []
    while True:
        state, reward, terminated, truncated = env.step(choice.action)
        following = q.choose(state, epsilon)
        q.learn(choice, reward + (0.0 if terminated else env.gamma * following.value), step)
        choice = following
        rewards.append(reward)
        if terminated or truncated:
            return np.array(rewards)


def monte_carlo(
    env: Environment,
    q: Q,
    epsilon: float,
    step: float,
    exploring_start: bool = False,
) -> Floats:
    """One episode of every-visit Monte Carlo control. Returns its rewards.

    An exploring start is any state and any action. Q stands in for what follows a cut.
    """
    first = env.reset(anywhere=exploring_start)
    choices, rewards = [q.choose(first, 1.0 if exploring_start else epsilon)], []
    terminated = truncated = False
    while not (terminated or truncated):
        state, reward, terminated, truncated = env.step(choices[-1].action)
        choices.append(q.choose(state, epsilon))
        rewards.append(reward)
    last = choices.pop()
    G = returns(np.array(rewards), env.gamma, 0.0 if terminated else last.value)
    for choice, target in zip(reversed(choices), G[::-1].tolist(), strict=True):
        q.learn(choice, target, step)
    return np.array(rewards)
