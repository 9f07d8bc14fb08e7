"""The control loop."""

import math
from typing import NamedTuple

from controller.daemon.drift import Drift
from controller.daemon.progress import Outcome, Progress
from controller.daemon.realtime import undisturbed
from controller.daemon.session import Session
from controller.daemon.target import Target, shifted
from controller.estimation.estimator import Estimator
from controller.policy.policy import Policy
from hardware.errors import SwingupError
from hardware.rig import Fault

LOST_TRACK = Fault(
    "estimate_lost",
    "The state's estimate is no longer finite. Refit the model, and train again.",
)


class Loaded(NamedTuple):
    """A policy with all its slow preparation done."""

    policy: Policy
    data: bytes
    model: dict[str, object]

    @classmethod
    def of(cls, policy: Policy) -> "Loaded":
        # Compile now what the estimator and the drift watch will call.
        Estimator(policy.system)
        policy.system.step(policy.system.task.start, 0.0)
        return cls(policy, policy.to_bytes(), policy.system.model.model_dump(mode="json"))


class Loop:
    """One policy on one session. It estimates and decides whether or not the rig is armed."""

    def __init__(self, session: Session, loaded: Loaded) -> None:
        self.session = session
        self.target = Target(loaded.policy.system)
        self.progress = Progress(loaded.policy.system)
        self.state: list[float] = []
        self.value = math.nan
        self._tick: int | None = None
        self._take(loaded)
        self.restart()
        session.log.on_part = self._want_checkpoint

    def tick(self) -> None:
        session, estimator, target = self.session, self.estimator, self.target

        # 1. Read.
        sample = session.read()
        # 2. Estimate, and predict through the delay.
        step = 1 if self._tick is None else sample.tick - self._tick
        estimator.update(sample.positions, sample.applied, step)
        # 3. Decide: argmax V(f(s, a)).
        action, value, reward = self.policy.decide(shifted(estimator.ahead, target.offset))
        # 4. Guard, and 5. write.
        state = estimator.state.tolist()
        command = session.write(action, state, reward, value, target.offset)

        # The answer is on its way, and the rest waits for nobody.
        estimator.commit(command)
        self._tick = sample.tick
        self.state, self.value = state, value
        if session.armed:
            if math.isnan(value):
                raise session.trip(LOST_TRACK)
            self.progress.add(state, step)
            self.drift.add(state, sample.applied, step, estimator.surprise)
        if target.wanted or target.offset:
            target.advance(state[0], session.armed and self.progress.holding)
        if self._checkpoint_due:
            self._checkpoint()

    def begin(self) -> None:
        """Call this once the session has been armed."""
        self.progress = Progress(self.policy.system)
        self.target.offset = 0.0
        self._watch_afresh()
        self.restart()

    def restart(self) -> None:
        """Forget the estimate, since the board's clock or zero may have changed."""
        self.estimator = self._new_estimator()
        self._tick = None
        self._checkpoint()

    def swap(self, loaded: Loaded) -> None:
        """Change policy between two ticks, and keep the estimate."""
        self._take(loaded)
        previous, self.estimator = self.estimator, self._new_estimator()
        self.estimator.adopt(previous)
        self._checkpoint()

    def _take(self, loaded: Loaded) -> None:
        self.policy = loaded.policy
        self.session.use_model(self.policy.system.model)
        self._watch_afresh()
        self.session.log.policy(loaded.data, loaded.model)

    def _watch_afresh(self) -> None:
        self.drift = Drift(self.policy.system, self.session.rig.echo_ticks, self.session.dead_zone)

    def _new_estimator(self) -> Estimator:
        rig = self.session.rig
        settings = rig.echo_ticks, rig.delay_ticks, self.session.dead_zone
        return Estimator(self.policy.system, *settings)

    def _want_checkpoint(self) -> None:
        self._checkpoint_due = True

    def _checkpoint(self) -> None:
        """Log all that `replay` needs to start from here."""
        self._checkpoint_due = False
        settings, memory = self.estimator.settings, self.estimator.memory()
        self.session.log.event("estimator", settings=settings, tick=self._tick, memory=memory)


def ticks_in(seconds: float, tick_s: float) -> float:
    if not seconds > 0.0:
        raise SwingupError(f"A run must last more than 0 seconds, not {seconds:g}.")
    return seconds / tick_s - 1e-6


def balance(
    session: Session, policy: Policy, seconds: float, enough_s: float = math.inf
) -> Outcome:
    """Arm if need be, and run `policy` for `seconds` of the board's time, or until it has stayed
    at the goal for `enough_s`. Then stop. A fault raises FaultError.

    Call it disarmed unless the policy has run in this process: preparing one can take seconds.
    """
    tick_s = policy.system.tick_s
    ticks, enough_ticks = ticks_in(seconds, tick_s), ticks_in(enough_s, tick_s)
    loop = Loop(session, Loaded.of(policy))
    with undisturbed():
        session.arm()
        loop.begin()
        while loop.progress.ticks < ticks and loop.progress.ticks_up < enough_ticks:
            loop.tick()
        session.stop()
    return loop.progress.outcome()
