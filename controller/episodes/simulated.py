"""Episodes in this process, with the simulator's noise, delay and encoders."""

import numpy as np

from controller.episodes.fence import Fence, is_crossed
from controller.episodes.rig import RigEpisodes
from controller.estimation.estimator import new_filter
from controller.estimation.kalman import STARTED, Filter, observe
from controller.value.scales import space_of
from sim.jit import Floats, bound, copy, kernel, scratch
from sim.system import System
from sim.world import Nature, draw_start, live_one_tick, nature_of


@kernel
def _hold(
    nature: Nature, estimator: Filter, fence: Fence, s: Floats, a: Floats, draws: Floats
) -> bool:
    readings, due = scratch(len(nature.count_sizes), np.float64), scratch(len(a), np.float64)
    whole, late = int(estimator.delay_ticks), estimator.delay_ticks % 1.0
    for tick in range(len(draws)):
        # The estimator remembers the answers that are still on their way.
        copy(estimator.sent[whole - 1] if whole else a, due)
        for j in range(len(a)):
            due[j] += late * (estimator.sent[whole, j] - due[j])
        touched = live_one_tick(nature, s, due, draws[tick], readings)
        observe(estimator, a, readings, a, 1)
        if touched or is_crossed(fence, estimator.ahead):
            return True
    return False


class SimulatedEpisodes(RigEpisodes):
    def __init__(self, system: System, seconds: float | None = None, seed: int = 0) -> None:
        super().__init__(system, seconds)
        self.random = np.random.default_rng(seed)
        # The daemon's guard cancels the dead zone, so neither side has one here.
        self._nature = nature_of(system)._replace(dead_zone=0.0)
        self._filter = new_filter(system, echo_ticks=1, delay_ticks=0)._replace(dead_zone=0.0)
        self._true = np.zeros(system.state_count)
        self._draws = np.zeros((self.hold_ticks, system.state_count + len(system.count_sizes)))
        self._world = self._nature, self._filter, self.fence, self._true
        self._compiled_hold = bound(_hold, *self._world, self._true, self._draws)

    def _begin(self, anywhere: bool) -> Floats:
        self._true[:] = draw_start(self.system, self.random)
        if anywhere:
            self._true[:] = space_of(self.system).sample(1, self.random)[0]
        estimator = self._filter
        estimator.z[:] = estimator.P[:] = estimator.sent[:] = estimator.status[:] = 0.0
        estimator.z[: len(self._true)] = state = self.system.wrapped(self._true)
        estimator.status[STARTED] = 1.0
        return state

    def _hold(self, action: Floats, rate: float) -> tuple[Floats, bool]:
        self.random.standard_normal(out=self._draws)
        return self._filter.ahead, self._compiled_hold(*self._world, action, self._draws)
