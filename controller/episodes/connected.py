"""Episodes through the hardware layer, under the guards and the log of a `run`."""

import math
from collections.abc import Sequence
from contextlib import suppress

from controller.daemon.guard import STRONG
from controller.daemon.progress import Outcome, Progress
from controller.daemon.session import FaultError, Session
from controller.episodes.fence import is_crossed
from controller.episodes.resting import calming_rule, is_at_rest
from controller.episodes.rig import RigEpisodes
from controller.estimation.estimator import Estimator
from controller.policy.policy import Policy
from hardware.errors import SwingupError
from sim.jit import Floats, bound, kernel
from sim.system import System

HOST_WAS_LATE = "command_timeout"  # the one fault that a new episode may clear
WATCH_TICKS = 5  # to see the speeds
SETTLING_S = 30.0
STALL_S, RELEASE_S = 0.4, 0.5

_is_crossed = kernel(is_crossed)


class ConnectedEpisodes(RigEpisodes):
    """Each episode starts from rest, and ends at rest with the motor disarmed.

    Within one, each step must follow the last promptly, or the board makes itself safe.
    """

    def __init__(self, system: System, session: Session, seconds: float | None = None) -> None:
        super().__init__(system, seconds)
        self.session = session
        session.use_model(system.model)
        self._estimator = Estimator(system)  # compiled now, while nothing is armed
        self._is_crossed = bound(_is_crossed, self.fence, self._estimator.ahead)
        self._position, self._stalled_s = math.nan, 0.0
        self._idle = [0.0] * system.action_count
        self._calming = calming_rule(system, self.fence)

    def run(self, policy: Policy, seconds: float, enough_s: float) -> Outcome:
        """From rest, decide each tick as the daemon does, until at the goal for `enough_s`."""
        self.reset()
        self._steps_left, tick_s, progress = 0, self.system.tick_s, Progress(self.system)
        while progress.ticks * tick_s < seconds and progress.ticks_up * tick_s < enough_s:
            action, value, rate = policy.decide(self._estimator.ahead)
            if self._tick(action, rate, value) or self._stalled_s > STALL_S:
                progress.ticks_up = 0
                break
            progress.add(self._estimator.state.tolist(), self.session.step)
        self._end()
        return progress.outcome()._replace(balanced=progress.ticks_up * tick_s >= enough_s)

    def _begin(self, anywhere: bool) -> Floats:
        session = self.session
        if anywhere:
            raise SwingupError("Only a simulation can start anywhere. Leave out the address.")
        with suppress(FaultError):
            if session.armed:
                self._end()
        if session.fault and session.fault.name != HOST_WAS_LATE:
            raise FaultError(session.fault)
        session.arm()
        link = session.rig.echo_ticks, session.rig.delay_ticks, session.dead_zone
        self._estimator = Estimator(self.system, *link)
        self._sense()
        for _ in range(WATCH_TICKS):
            self._tick(self._idle)
        self._settle()
        if self._is_crossed(self.fence, self._estimator.ahead):
            session.stop()
            raise SwingupError(
                "The rig is outside its range, so no episode can start. Move it back."
            )
        session.log.event("episode", "An episode began.")
        return self._estimator.ahead

    def _hold(self, action: Floats, rate: float) -> tuple[Floats, bool]:
        held, until, crossed = action.tolist(), self.session.ticks + self.hold_ticks, False
        while self.session.ticks < until and not crossed:
            crossed = self._tick(held, rate)
        return self._estimator.ahead.copy(), crossed

    def _end(self) -> None:
        self._settle()
        self.session.stop()

    def _settle(self) -> None:
        until = self.session.ticks + SETTLING_S / self.system.tick_s
        ahead = self._estimator.ahead
        while self._calming and self.session.ticks < until and not is_at_rest(self.system, ahead):
            self._tick(self._calming(ahead))

    def _sense(self) -> None:
        sample = self.session.read()
        if sample.positions[0] != self._position:
            self._position, self._stalled_s = sample.positions[0], 0.0
        self._estimator.update(sample.positions, sample.applied, self.session.step)

    def _tick(
        self, action: Sequence[float], rate: float = math.nan, value: float = math.nan
    ) -> bool:
        """Answer the last sample and take the next. Returns whether the fence is crossed."""
        estimator = self._estimator
        if self.system.periodic[0] and (abs(action[0]) > STRONG or self._stalled_s > STALL_S):
            # A learner may lean a pendulum on its motor, which the guard would take for a dead
            # encoder. Let go once: a healthy one then moves, and a dead one still trips the guard.
            self._stalled_s += self.session.step * self.system.tick_s
            if STALL_S < self._stalled_s < STALL_S + RELEASE_S:
                action = self._idle
        estimator.commit(self.session.write(action, estimator.state.tolist(), rate, value))
        self._sense()
        return self._is_crossed(self.fence, estimator.ahead)
