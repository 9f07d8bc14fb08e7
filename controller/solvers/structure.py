"""Shortcuts that a system allows, found by probing its equations."""

from typing import NamedTuple

import numpy as np

from hardware.errors import SwingupError
from sim.system import System

PROBES = 200


class Structure(NamedTuple):
    free_state: int | None  # a state that motion doesn't depend on
    mirrored: bool  # f(−s, −a) = −f(s, a), and the reward is the same
    charges_effort: bool  # the reward depends on the action


def structure_of(system: System) -> Structure:
    random = np.random.default_rng(0)
    extent = np.array(system.task.extent)
    s = random.uniform(-extent, extent, (PROBES, system.state_count))
    a = random.uniform(-1.0, 1.0, (PROBES, system.action_count))
    motion, reward = system.step(s, a) - s, system.reward(s, a)
    if not (np.isfinite(motion).all() and np.isfinite(reward).all()):
        raise SwingupError(
            f"The equations or reward of {system.rig.name} give NaN or infinity within its range. "
            "Check the plant and its parameters."
        )

    def is_free(state: int) -> bool:
        centred = np.where(np.arange(system.state_count) == state, 0.0, s)
        return np.allclose(system.step(centred, a) - centred, motion, atol=1e-10)

    free = (i for i in range(system.state_count) if not system.periodic[i] and is_free(i))
    return Structure(
        free_state=next(free, None) if system.state_count > 2 else None,
        mirrored=np.allclose(system.wrapped(system.step(-s, -a) + s + motion), 0.0, atol=1e-10)
        and np.allclose(system.reward(-s, -a), reward),
        charges_effort=not np.allclose(system.reward(s, 0.0), reward, atol=1e-12),
    )
