"""Episodes in this process, with the simulator's noise, delay and encoders."""

import numpy as np

from controller.episodes.fence import Fence, is_crossed
from controller.episodes.rig import RigEpisodes
from controller.estimation.estimator import simulated_filter
from controller.estimation.kalman import PRIOR, STARTED, Filter, observe
from controller.value.scales import space_of
from sim.jit import Floats, bound, inline, kernel, scratch
from sim.system import System
from sim.world import Nature, draw_start, live_one_tick, nature_of


def twin_of(system: System) -> tuple[Nature, Filter]:
    return nature_of(system)._replace(dead_zone=0.0), simulated_filter(system)


def place(estimator: Filter, state: Floats) -> None:
    """Make the estimator sure of `state`, with no answers on their way."""
    estimator.z[:] = estimator.sent[:] = estimator.status[:] = 0.0
    estimator.z[: len(state)] = estimator.ahead[:] = state
    estimator.P[:] = np.diag(estimator.constants[PRIOR])
    estimator.P[: len(state)] = 0.0
    estimator.status[STARTED] = 1.0


@inline
def answer_and_sense(
    nature: Nature, estimator: Filter, s: Floats, a: Floats, draws: Floats
) -> bool:
    """One tick of the true state s and of its estimate. Returns whether a stop was touched."""
    readings, due = scratch(len(nature.count_sizes), np.float64), scratch(len(a), np.float64)
    whole, late = int(estimator.delay_ticks), estimator.delay_ticks % 1.0
    for j in range(len(a)):
        # The estimator remembers the answers that are still on their way.
        newer = estimator.sent[whole - 1, j] if whole else a[j]
        due[j] = (1.0 - late) * newer + late * estimator.sent[whole, j]
    touched = live_one_tick(nature, s, due, draws, readings)
    observe(estimator, a, readings, a, 1)
    return touched


@kernel
def _hold(
    nature: Nature, estimator: Filter, fence: Fence, s: Floats, a: Floats, draws: Floats
) -> bool:
    for tick in range(len(draws)):
        touched = answer_and_sense(nature, estimator, s, a, draws[tick])
        if touched or is_crossed(fence, estimator.ahead):
            return True
    return False


class SimulatedEpisodes(RigEpisodes):
    def __init__(self, system: System, seconds: float | None = None, seed: int = 0) -> None:
        super().__init__(system, seconds)
        self.random = np.random.default_rng(seed)
        nature, self._filter = twin_of(system)
        self._true = np.zeros(system.state_count)
        self._draws = np.zeros((self.hold_ticks, system.state_count + len(system.count_sizes)))
        self._world = nature, self._filter, self.fence, self._true
        self._compiled_hold = bound(_hold, *self._world, self._true, self._draws)

    def _begin(self, anywhere: bool) -> Floats:
        if anywhere:
            self._true[:] = space_of(self.system).sample(1, self.random)[0]
        else:
            self._true[:] = self.system.wrapped(draw_start(self.system, self.random))
        place(self._filter, self._true)
        return self._true

    def _hold(self, action: Floats, rate: float) -> tuple[Floats, bool]:
        self.random.standard_normal(out=self._draws)
        return self._filter.ahead, self._compiled_hold(*self._world, action, self._draws)
