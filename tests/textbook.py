"""Three problems from Sutton and Barto's Reinforcement Learning, second edition.

States are centred on 0, as features expect.
"""

import math
import random

import numpy as np

from controller.episodes.episode import Episode, Step
from controller.value.features import Features, Space

HIT, STICK = np.array([1.0]), np.array([-1.0])


def play(env, policy, first):
    states, rewards, over = [first], [], False
    while not over:
        state, reward, terminated, truncated = env.step(policy(states[-1]))
        states.append(state)
        rewards.append(reward)
        over = terminated or truncated
    return Episode(np.array(states), np.array(rewards), terminated)


class Blackjack:
    """Example 5.1, with an infinite deck."""

    gamma = 1.0
    table = Features("tiles", Space((5.0, 5.0, 1.0)), (10, 10, 2))

    def __init__(self, seed):
        self.random = random.Random(seed)

    @staticmethod
    def state(total, showing, usable_ace):
        return np.array([total - 16.5, showing - 5.5, usable_ace - 0.5])

    def deal(self, total, showing, usable_ace):
        self.total, self.showing, self.ace = total, showing, usable_ace
        return self.state(total, showing, usable_ace)

    def reset(self, anywhere=False):
        pick = self.random.randint
        return self.deal(pick(12, 21), pick(1, 10), pick(0, 1))

    def draw(self, total, ace):
        card = min(self.random.randint(1, 13), 10)
        total += card
        if card == 1 and total <= 11:
            total, ace = total + 10, True
        return (total - 10, False) if total > 21 and ace else (total, ace)

    def step(self, action):
        if action[0] > 0:
            self.total, self.ace = self.draw(self.total, self.ace)
            over = self.total > 21
            reward = -float(over)
        else:
            dealer, ace = (11, True) if self.showing == 1 else (self.showing, False)
            while dealer < 17:
                dealer, ace = self.draw(dealer, ace)
            over, reward = True, 1.0 if dealer > 21 else float(np.sign(self.total - dealer))
        return Step(self.state(self.total, self.showing, self.ace), reward, over, False)


WALK = Space((500.0,))


def walk_state(number):
    return np.reshape(number, (-1, 1)) - 500.5


def walk_values():
    """Example 9.1's exact solution, for the states 1 to 1000."""
    P, R = np.zeros((1000, 1000)), np.zeros(1000)
    for jump in (*range(-100, 0), *range(1, 101)):
        P += np.eye(1000, k=jump) / 200
        landing = np.arange(1000) + jump
        R += ((landing >= 1000) * 1.0 - (landing < 0)) / 200
    return np.linalg.solve(np.eye(1000) - P, R)


def walk(start, random):
    jumps = random.integers(1, 101, 2000) * random.choice((-1, 1), 2000)
    path = start + np.append(0, np.cumsum(jumps))
    path = path[: np.argmax((path < 1) | (path > 1000)) + 1]
    rewards = np.zeros(len(path) - 1)
    rewards[-1] = np.sign(path[-1] - 500)
    return Episode(walk_state(path), rewards, terminated=True)


class MountainCar:
    """Example 10.1, with its 8 tilings of 8 by 8."""

    gamma = 1.0
    tiles = Features("tiles", Space((0.85, 0.07)), 8, copies=8)

    def __init__(self, seed):
        self.random = random.Random(seed)

    def reset(self, anywhere=False):
        self.x, self.v = self.random.uniform(-0.6, -0.4), 0.0
        return np.array([self.x + 0.35, self.v])

    def step(self, action):
        self.v = min(max(self.v + 0.001 * action[0] - 0.0025 * math.cos(3 * self.x), -0.07), 0.07)
        self.x += self.v
        if self.x <= -1.2:
            self.x, self.v = -1.2, 0.0
        return Step(np.array([self.x + 0.35, self.v]), -1.0, self.x >= 0.5, False)
