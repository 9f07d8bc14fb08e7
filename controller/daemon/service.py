"""The daemon: the loop with its states, its commands and its recovery."""

import gc
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from enum import StrEnum
from typing import Any

from controller.daemon import drift, systemd
from controller.daemon.client import PATIENT_S, PROMPT_S, headline
from controller.daemon.console import Console
from controller.daemon.interrupts import Interrupted, Interrupts
from controller.daemon.loop import Loaded, Loop
from controller.daemon.realtime import undisturbed
from controller.daemon.session import RECONNECT_ATTEMPT_S, FaultError
from controller.view.link import ViewerLink
from hardware.errors import SwingupError
from hardware.rig import Fault, LinkError

CHORES_S = 0.2
RETRY_PAUSE_S = 0.2
GARBAGE_WHILE_DISARMED, GARBAGE_WHILE_ARMED = 700, 200_000  # objects that start a collection


class State(StrEnum):
    CONNECTED = "connected"
    PREPARING = "preparing"
    ARMED = "armed"
    FAULTED = "faulted"
    RECONNECTING = "reconnecting"


class Daemon:
    """`serve` runs the loop. Other threads may call `between_ticks`, `halt` and `status`."""

    def __init__(
        self, loop: Loop, name: str, policy: str, console: Console, viewer: ViewerLink | None
    ) -> None:
        self.loop, self.session = loop, loop.session
        self.name, self.policy_name = name, policy
        self._console, self._viewer = console, viewer
        self._jobs: deque[tuple[Callable[[], None], Future[None]]] = deque()
        self._waiting_state: State | None = None  # while the loop's thread is away from the loop
        self._asked = Interrupts()
        self._ended = threading.Event()
        self._realtime = False
        self._warned: set[str] = set()
        self._said: Fault | None = None
        self.last_outcome = loop.progress.outcome()
        self.session.waiting = lambda: self._asked.allowed(moving=self.state == State.PREPARING)

    @property
    def state(self) -> State:
        if self._waiting_state:
            return self._waiting_state
        if self.session.armed:
            return State.ARMED
        return State.FAULTED if self.session.fault else State.CONNECTED

    def serve(self, ticks: float, arm: bool, reconnect_s: float) -> None:
        """Run until told to end, or for `ticks`. A run of finite length ends at its first fault."""
        session, timed = self.session, math.isfinite(ticks)
        try:
            with self._asked.handling_signals(), undisturbed() as self._realtime:
                systemd.notify("READY=1")
                if arm:
                    with suppress(Interrupted):
                        self._prepare_and_arm()
                while session.ticks < ticks and not self._asked.leaving:
                    try:
                        self._run(ticks)
                    except FaultError:
                        if timed:
                            raise
                    except LinkError as error:
                        self._reconnect(error, reconnect_s)
                systemd.notify("STOPPING=1")
                self.last_outcome = self.loop.progress.outcome()
                if not session.armed:
                    self.last_outcome = self.last_outcome._replace(balanced=False)
                with suppress(SwingupError):  # the run is over, and the drive safe either way
                    session.stop()
        finally:
            self._ended.set()
            self._refuse_jobs("The daemon has ended.")

    def _run(self, ticks: float) -> None:
        session, tick, jobs, clock = self.session, self.loop.tick, self._jobs, time.perf_counter
        chores_at = 0.0
        while session.ticks < ticks and not self._asked.leaving:
            tick()
            if jobs:
                self._do_job()
                chores_at = 0.0
            elif (now := clock()) >= chores_at:
                chores_at = now + CHORES_S
                self._do_chores()

    # Commands. These run in the loop's thread, between two ticks.

    def arm(self) -> None:
        try:
            self._prepare_and_arm()
        except Interrupted:
            raise SwingupError("Arming was broken off by a stop.") from None

    def swap(self, loaded: Loaded, name: str) -> None:
        self.loop.swap(loaded)
        self.policy_name = name
        self._console.say(f"Loaded {name}.")

    def move_target(self, position: float) -> None:
        self.loop.target.move_to(position)
        self.session.log.event("target", f"The target is {position:+g}.", position=position)

    def _stop(self) -> None:
        if self.session.armed:
            self.session.stop()
            self._console.say("Stopped. `swingup arm` starts again.")

    def _prepare_and_arm(self) -> None:
        if self.session.armed:
            return
        with self._away(State.PREPARING), systemd.patient_watchdog():
            self.session.arm(lambda step: self._console.say(f"{step}..."))
        self.loop.begin()
        self._console.say("Armed.")

    # These are for other threads.

    def between_ticks(self, job: Callable[[], None]) -> None:
        """Have the loop do `job`, and wait for that."""
        if self.state == State.RECONNECTING:
            raise SwingupError("The link is down. Try again once `swingup status` says connected.")
        done: Future[None] = Future()
        self._jobs.append((job, done))
        if self._ended.is_set():
            self._refuse_jobs("The daemon has ended.")
        done.result(PATIENT_S)

    def halt(self, leave: bool) -> None:
        """Stop the motor, even in the middle of homing, and with `leave` end the daemon too."""
        if leave:
            self._asked.leaving = True
            self._asked.wake()
            self._ended.wait(PROMPT_S)
            return
        self._asked.halting = True
        self._asked.wake()
        with suppress(SwingupError):  # a fault, a lost link or the end has stopped the motor
            self.between_ticks(self._stop)
        self._asked.halting = False

    def status(self) -> dict[str, Any]:
        loop, session, plant = self.loop, self.session, self.session.rig_file.plant
        outcome, state = loop.progress.outcome(), self.state
        return outcome._asdict() | {
            "name": self.name,
            "pid": os.getpid(),
            "state": state.value,
            "armed": session.armed,
            "balanced": session.armed and loop.progress.holding,
            "fault": session.fault._asdict() if session.fault else None,
            "warnings": self._warnings(),
            "rig": session.rig_file.name,
            "address": session.address,
            "policy": self.policy_name,
            "log": str((session.log.parts or [session.log.path])[-1]),
            "log_problem": session.log.problem,
            "page": self._viewer.url if self._viewer else None,
            "positions": dict(zip(plant.measured, map(_finite, loop.state), strict=False)),
            "angles": plant.angles,
            "value": _finite(loop.value),
            "target": loop.target.wanted,
            "target_reach": loop.target.reach,
            "can_push": session.rig.can_push,
            "drift": round(loop.drift.level, 3),
            "omega2_ratio": _finite(round(loop.estimator.omega2_ratio, 3)),
            "refit_advised": loop.drift.changed,
            "realtime": self._realtime,
            "timing": session.timing.summary(),
        }

    # The rest is the loop's own.

    def _do_job(self) -> None:
        job, done = self._jobs.popleft()
        try:
            job()
        except BaseException as error:
            done.set_exception(error)
            if isinstance(error, FaultError | LinkError) or not isinstance(error, SwingupError):
                raise
        else:
            done.set_result(None)

    def _refuse_jobs(self, reason: str) -> None:
        with suppress(IndexError):
            while True:
                self._jobs.popleft()[1].set_exception(SwingupError(reason))

    def _warnings(self) -> list[str]:
        found = (
            self.session.log.problem,
            drift.ADVICE if self.loop.drift.changed else None,
            self._viewer.failure if self._viewer else None,
        )
        return [warning for warning in found if warning]

    def _do_chores(self) -> None:
        status, fault = self.status(), self.session.fault
        if fault and fault is not self._said:
            self._said = fault
            self._console.say(f"Fault {fault.name}. {fault.message} Then `swingup arm`.")
        for warning in set(status["warnings"]) - self._warned:
            self._warned.add(warning)
            self._console.say(f"Warning: {warning}")
            self.session.log.event("warning", warning)
        self._console.show(status)
        if self._viewer:
            self._viewer.show(status)
        systemd.notify("WATCHDOG=1", f"STATUS={headline(status)}")
        if gc.get_count()[0] > (GARBAGE_WHILE_ARMED if status["armed"] else GARBAGE_WHILE_DISARMED):
            gc.collect()

    def _reconnect(self, error: LinkError, patience_s: float) -> None:
        if patience_s <= 0.0:
            raise error
        self._said = self.session.fault
        limit = f" for {patience_s:g} s" if math.isfinite(patience_s) else ""
        self._console.say(f"The link is lost. {error} Trying to reconnect{limit}.")
        deadline = time.monotonic() + patience_s
        with suppress(Interrupted), self._away(State.RECONNECTING):
            while not self._asked.leaving:
                self._refuse_jobs("The link is down.")
                try:
                    left_s = max(deadline - time.monotonic(), RETRY_PAUSE_S)
                    self.session.reconnect(min(left_s, RECONNECT_ATTEMPT_S))
                except SwingupError:
                    if time.monotonic() > deadline:
                        raise LinkError(
                            f"{error} It did not come back within {patience_s:g} s; "
                            "--reconnect waits longer."
                        ) from None
                    self._do_chores()
                    self.session.log.flush()
                    time.sleep(RETRY_PAUSE_S)
                else:
                    self.loop.restart()
                    self._console.say("Connected again, and disarmed. `swingup arm` starts again.")
                    return

    @contextmanager
    def _away(self, state: State) -> Iterator[None]:
        self._waiting_state = state
        try:
            self._do_chores()
            yield
        finally:
            self._waiting_state = None


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
