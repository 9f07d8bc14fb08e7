"""What follows from a system's own scales: its space, its features and its range of reward."""

import math

import numpy as np

from controller.value.features import Features, Space
from sim.system import System

FAMILY_NAMES = ("polynomial", "fourier", "tiles")
TILINGS = 8
FOURIER_BUDGET, TILE_BUDGET = 200, 20_000


def space_of(system: System) -> Space:
    task = system.task
    turns = system.periodic & (np.array(task.extent) >= math.pi)
    return Space(task.extent, task.detail, turns.tolist())


def usual_family(system: System) -> str:
    return "polynomial" if system.rig.kind == "linear" else "tiles"


def features_for(system: System, family: str, order: int | None = None) -> Features:
    space, root = space_of(system), 1 / system.state_count
    if family == "polynomial":
        return Features(family, space, order or 2)
    if family == "fourier":
        return Features(family, space, order or max(int(FOURIER_BUDGET**root) // 2 * 2, 1))
    return Features(family, space, order or int(np.clip(TILE_BUDGET**root, 2, 16)), TILINGS)


def reward_range(system: System) -> tuple[float, float]:
    """The worst and best reward of one hold, within the task's ranges."""
    random, extent = np.random.default_rng(0), np.array(system.task.extent)
    s = random.uniform(-extent, extent, (2000, system.state_count))
    a = random.uniform(-1.0, 1.0, (2000, system.action_count))
    s[0] = a[0] = 0.0
    rewards = system.reward(s, a) * system.task.hold_s
    return float(rewards.min()), float(rewards.max())
