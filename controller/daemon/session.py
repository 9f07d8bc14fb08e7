"""A connected rig with its guard and its log: the one way in which anything drives a motor."""

import math
import random
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from time import perf_counter
from typing import Self

from controller.daemon.guard import BAD_ACTION, SampleGuard, command_for, dead_zone_of
from controller.daemon.timing import Timing
from controller.logs.writer import LogWriter, Rotation
from hardware.connect import connect
from hardware.errors import SwingupError
from hardware.rig import Fault, LinkError, Rig, Sample
from sim.model import Model
from sim.rigfile import RigFile

RAMP_S = 0.1  # for an ordinary stop from full action
RECONNECT_ATTEMPT_S = 4.0  # an Arduino reboots when its port is opened
MAX_PUSH = 20.0  # m/s or rad/s

DISARMED = Fault("disarmed", "The board disarmed itself. Check its power, and arm it again.")


class FaultError(SwingupError):
    """The drive has been made safe. The session is still open, and can be armed again."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(f"Stopped by the fault {fault.name}. {fault.message}")
        self.fault = fault


class Session:
    """Answer each `read` with one `write`, promptly while armed:

        with Session(rig_file, address) as session:
            session.arm()
            for _ in range(100):
                sample = session.read()
                session.write([0.2])

    Either may raise FaultError or LinkError; the drive is safe by then. Leaving the block ramps
    the motor down and finishes the log, and raises if the log lost anything.
    """

    def __init__(
        self,
        rig_file: RigFile,
        address: str,
        log: Path | None = None,
        model: Model | None = None,
        *,
        rotation: Rotation | None = None,
        dither: float = 0.0,
        seed: int = 0,
    ) -> None:
        """`log` is a new file or a folder. `dither` adds ± that much to each action, at random."""
        if not 0.0 <= dither <= 1.0:
            raise SwingupError(f"The dither must be between 0 and 1, not {dither}.")
        self.rig_file, self.spec, self.address = rig_file, rig_file.spec, address
        self.armed = False
        self.fault: Fault | None = None  # the latest, until the next `arm`
        self.step = 1  # ticks from the sample before the last to the last
        self.ticks = 0  # of the board, that this session has seen pass
        self.timing = Timing()
        # Entered around homing and reconnecting: the long waits that are safe to break off.
        self.waiting: Callable[[], AbstractContextManager[None]] = nullcontext
        self._dither, self._random = dither, random.Random(seed)
        self._idle = [0.0] * self.spec.action_count
        self._no_estimate = [math.nan] * len(rig_file.plant.states)
        self._action: Sequence[float] = self._idle
        self._unanswered: Sample | None = None
        self._last_tick: int | None = None
        self._read_at = 0.0
        self.log = LogWriter(log, rig_file, rotation)
        try:
            self.rig: Rig = connect(self.spec, address)
            try:
                self.log.open(address=address, dither=dither, seed=seed, **self._link())
            except BaseException:
                self.rig.close()
                raise
        except BaseException:
            self.log.close()
            raise
        self.use_model(model)
        self._guard = self._new_guard()
        self.log.event("connected", f"Connected to {address}.", **self._link())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(gently=kind in (None, KeyboardInterrupt, SystemExit))
        if kind is None and self.log.failure:
            raise SwingupError(f"The log has gaps. {self.log.failure}")

    @property
    def suspect(self) -> bool:
        """Whether the last sample held a reading that the rig can't have moved to."""
        return self._guard.suspect

    def use_model(self, model: Model | None) -> None:
        """Set `dead_zone`, which `write` compensates, from a model and the calibration."""
        self._model = model
        self.dead_zone = dead_zone_of(model, self.rig_file.dead_zone, self.rig.breakaway)

    def arm(self, progress: Callable[[str], None] = lambda step: None) -> None:
        """Home and zero if needed, which may move the rig, and then enable the drive."""
        if self.armed:
            return
        try:
            self._answer_idly()
            self.log.hand_over()
            with self.waiting():
                self.rig.prepare(progress)
            self.use_model(self._model)
            self._guard = self._new_guard()
            self.rig.arm()
        except LinkError as error:
            self._lose_link(error)
            raise
        except BaseException:
            self.rig.disarm()
            raise
        self.armed, self.fault, self._last_tick = True, None, None
        self.log.event("armed", "Armed.", dead_zone=self.dead_zone)

    def read(self) -> Sample:
        """The newest sample, checked."""
        try:
            if self._unanswered:
                self.write(self._idle)
            sample = self._unanswered = self.rig.read()
        except LinkError as error:
            self._lose_link(error)
            raise
        self._read_at = perf_counter()
        step = self.step = 1 if self._last_tick is None else sample.tick - self._last_tick
        self._last_tick = sample.tick
        self.ticks += step
        if self.armed:
            if step > 1:
                self.timing.missed += step - 1
            if sample.fault or not sample.armed:
                raise self.trip(sample.fault or DISARMED)
            if fault := self._guard.check(sample, step, self.rig.age_s):
                raise self.trip(fault)
        return sample

    def write(
        self,
        action: Sequence[float],
        estimate: Sequence[float] | None = None,
        reward: float = math.nan,
        value: float = math.nan,
        target: float = 0.0,
    ) -> Sequence[float]:
        """Guard, send and log the answer to the last sample. Returns the command that was sent,
        which is 0 unless armed. The arguments after `action` are only logged.
        """
        sample, dither, command = self._unanswered, self._idle, self._idle
        if sample is None or len(action) != len(command):
            raise ValueError(f"Answer each read with one write of {len(command)} action(s).")
        if self.armed:
            wanted = action
            if self._dither:
                dither = [self._random.choice((-self._dither, self._dither)) for _ in action]
                wanted = [a + d for a, d in zip(action, dither, strict=True)]
            guarded = command_for(wanted, self.dead_zone)
            if guarded is None:
                raise self.trip(BAD_ACTION)
            command, self._action = guarded, action
        self._unanswered = None
        try:
            self.rig.write(command)
        except LinkError as error:
            self._lose_link(error)
            raise
        now = perf_counter()
        latency_s = now - self._read_at
        self.timing.add(latency_s)
        # fmt: off
        self.log.tick(
            now, sample.tick, sample.time_s, *sample.positions, *sample.applied,
            *(self._no_estimate if estimate is None else estimate), *action, *dither, *command,
            reward, value, target, latency_s, self.armed, self._guard.suspect,
        )
        # fmt: on
        return command

    def trip(self, fault: Fault) -> FaultError:
        """Cut the drive at once and record why. Returns the error to raise."""
        self.armed, self.fault = False, fault
        self.rig.disarm()
        self._answer_idly()
        self._guard.suspect = False
        self.log.event("fault", fault.message, fault=fault.name)
        return FaultError(fault)

    def stop(self) -> None:
        """An ordinary stop: ramp the motor down, and disarm."""
        if not self.armed:
            return
        action = command_for(self._action, 0.0) or self._idle
        # A stepper's action is an acceleration, and its board ramps the speed down itself.
        level = 0.0 if self.spec.stepper else max(map(abs, action))
        steps = math.ceil(level * RAMP_S / self.spec.tick_s)
        try:
            for left in reversed(range(1, steps)):
                if not self._unanswered:
                    self.read()
                self.write([a * left / steps for a in action])
        finally:
            self.armed, self._action, self._guard.suspect = False, self._idle, False
            self.rig.disarm()
        self._answer_idly()
        self.log.event("stopped", "Stopped.")

    def push(self, axis: str, speed: float) -> None:
        """Add to an axis's speed, on a simulated board."""
        names = [known.name for known in self.spec.axes]
        if not self.rig.can_push:
            raise SwingupError("This board can't be pushed from here. Use a finger.")
        if axis not in names or not abs(speed) <= MAX_PUSH:
            raise SwingupError(f"Push one of {', '.join(names)}, by at most {MAX_PUSH:g}.")
        self.rig.push(names.index(axis), speed)
        self.log.event("push", f"Pushed {axis} by {speed:+g}.", axis=axis, speed=speed)

    def reconnect(self, timeout_s: float = RECONNECT_ATTEMPT_S) -> None:
        """After a LinkError, try once to connect again. The rig stays disarmed."""
        self.rig.close()
        with self.waiting():
            self.rig = connect(self.spec, self.address, timeout_s)
        self._last_tick = None
        self.log.header |= self._link()
        self.log.event("connected", f"Connected to {self.address} again.", **self._link())

    def close(self, gently: bool = True) -> None:
        try:
            if gently:
                with suppress(SwingupError):
                    self.stop()
        finally:
            self.armed = False
            self.rig.close()
            self.log.close()

    def _link(self) -> dict[str, float]:
        names = ("echo_ticks", "delay_ticks", "round_trip_s", "breakaway")
        return {name: getattr(self.rig, name) for name in names}

    def _new_guard(self) -> SampleGuard:
        delay_s = self._model.delay_s if self._model else self.rig_file.delay_s or 0.0
        return SampleGuard(self.spec, self.dead_zone, delay_s)

    def _answer_idly(self) -> None:
        if self._unanswered:
            self.write(self._idle)

    def _lose_link(self, error: LinkError) -> None:
        self.armed, self._unanswered, self._guard.suspect = False, None, False
        self.rig.disarm()
        self.fault = Fault("link_lost", str(error))
        self.log.event("fault", str(error), fault="link_lost")
