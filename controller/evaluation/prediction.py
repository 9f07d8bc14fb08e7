"""Estimating a fixed policy's value from its episodes, as V(s) = θᵀφ(s).

A table is the case of one tiling, so each tabular method is its gradient method on that.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from controller.episodes.episode import Episode, returns, steady_tail
from controller.solvers.backup import design
from controller.value.descent import nudge
from controller.value.features import Features, Rows, dot
from hardware.errors import SwingupError
from sim.jit import Floats, Ints, kernel

MAX_UNSEEN = 0.5  # the most of a Monte Carlo return's weight that may lie beyond a cut
RIDGE = 1e-6  # of each feature's own weight; tilings depend on each other
BLOCK_CELLS = 250_000  # of Φ, that least squares holds at once


class Experience:
    """Episodes end to end, a row for each state. The step from row t leads to row t + 1."""

    def __init__(self, episodes: Sequence[Episode], features: Features, gamma: float) -> None:
        self.episodes, self.features, self.gamma = episodes, features, gamma
        self.states = np.concatenate([e.states for e in episodes])
        self.episode = np.repeat(np.arange(len(episodes)), [len(e.states) for e in episodes])
        self.steps = np.flatnonzero(np.diff(self.episode) == 0)
        self.rewards = np.zeros(len(self.episode))
        self.rewards[self.steps] = np.concatenate([e.rewards for e in episodes])
        # After a cut the next state still has its value. Only after an end is there none.
        self.discounts = np.full(len(self.episode), float(gamma))
        ends = np.cumsum([len(e.states) for e in episodes])
        self.discounts[ends[[e.terminated for e in episodes]] - 2] = 0.0

    @cached_property
    def phi(self) -> Rows:
        return self.features(self.states)

    def complete_returns(self) -> tuple[Ints, Floats]:
        """The rows whose return was mostly seen, and G at every row."""
        G, first, gamma = np.zeros(len(self.episode)), 0, self.gamma
        seen = np.zeros(len(G), dtype=bool)
        for _, rewards, terminated in self.episodes:
            rows, tail = slice(first, first + len(rewards)), 0.0
            seen[rows] = terminated or gamma ** np.arange(len(rewards), 0, -1) <= MAX_UNSEEN
            if not terminated:
                tail = steady_tail(rewards, gamma)
            G[rows], first = returns(rewards, gamma, tail), rows.stop + 1
        if not seen.any():
            raise SwingupError(
                "These runs were all cut off before most of any return was seen, so Monte Carlo "
                "has nothing to average. Record for longer, or use TD or least squares."
            )
        return np.flatnonzero(seen), G


@kernel
def _descend(
    theta: Floats,
    visits: Floats,
    indices: Ints,
    values: Floats,
    rows: Ints,
    rewards: Floats,
    discounts: Floats,
    step: float,
) -> None:
    for t in rows:
        target = rewards[t] + discounts[t] * dot(theta, indices[t + 1], values[t + 1])
        nudge(theta, visits, indices[t], values[t], target, step)


def _fit(
    data: Experience, passes: Iterable[Ints], rewards: Floats, discounts: Floats, step: float
) -> Floats:
    theta, visits = np.zeros((2, data.features.size))
    for rows in passes:
        _descend(
            theta, visits, data.phi.indices, data.phi.values, rows, rewards, discounts, float(step)
        )
    return theta


def first_visit_mc(data: Experience, step: float = 0.0, passes: int = 1) -> Floats:
    """Each cell's mean return from its first visit in each episode; or, with a step, a mean that
    forgets.
    """
    rows, G = data.complete_returns()
    visits = data.episode[rows] * data.features.size + data.phi.indices[rows, 0]
    _, firsts = np.unique(visits, return_index=True)
    return _fit(data, repeat(rows[np.sort(firsts)], passes), G, np.zeros_like(G), step)


def every_visit_mc(data: Experience, step: float = 0.0, passes: int = 1) -> Floats:
    """θ ← θ + α·(G − V(s))·φ(s) at every visit: gradient Monte Carlo."""
    rows, G = data.complete_returns()
    return _fit(data, repeat(rows, passes), G, np.zeros_like(G), step)


def td0(data: Experience, step: float, passes: int = 1) -> Floats:
    """θ ← θ + α·(R + γV(s′) − V(s))·φ(s), in the order that it happened: semi-gradient TD(0)."""
    return _fit(data, repeat(data.steps, passes), data.rewards, data.discounts, step)


def replay(data: Experience, step: float, passes: int = 1, seed: int = 0) -> Floats:
    """The update of `td0`, on steps drawn at random from all the experience."""
    random = np.random.default_rng(seed)
    rows = (random.choice(data.steps, len(data.steps)) for _ in range(passes))
    return _fit(data, rows, data.rewards, data.discounts, step)


def least_squares(data: Experience) -> Floats:
    """LSTD: the θ at which all those updates cancel, Φᵀ(Φ − γΦ′)·θ = ΦᵀR."""
    features = data.features
    A: Any = 0
    b, weights = np.zeros((2, features.size))
    block = max(BLOCK_CELLS // features.active, 1_000)
    for steps in np.split(data.steps, range(block, len(data.steps), block)):
        phi = design(features, data.states[steps[0] : steps[-1] + 2])
        now, following = phi[steps - steps[0]], phi[steps - steps[0] + 1]
        A = A + now.T @ (now - sparse.diags_array(data.discounts[steps]) @ following)
        b += now.T @ data.rewards[steps]
        weights += (phi * phi).sum(axis=0)
    used = np.flatnonzero(weights)
    system = sparse.csc_array(A)[used][:, used] + sparse.diags_array(RIDGE * weights[used])
    theta = np.zeros(features.size)
    theta[used] = spsolve(sparse.csc_array(system), b[used])
    return theta
