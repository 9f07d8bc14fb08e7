"""The host's side of the framed protocol: samples in, answers out, and arming."""

import math
import statistics
import time
from collections.abc import Sequence
from contextlib import suppress

from hardware import protocol
from hardware.errors import SwingupError
from hardware.greeting import CONNECT_TIMEOUT_S, check_board, greet, hello
from hardware.limits import clipped
from hardware.links import SILENCE_S, Link
from hardware.protocol import (
    ARMED,
    COMMAND,
    FULL_ACTION,
    GREETED,
    HALF,
    MASK,
    SAMPLE,
    frame,
    signed,
    unframe,
)
from hardware.rig import LinkError, Sample
from hardware.spec import RigSpec

TIMING_TICKS = 12
MAX_REPEATS = 3  # of one command, while the next sample is overdue
LOSSY_TICKS = 1000  # after a loss, answers go out twice for this long
ARMING_S = 1.0
TICK, TIME, FLAGS, FAULT, EPOCH, LAG, ERRORS, COUNTS = range(1, 9)  # a sample's fields


class Board:
    """A greeted board. Positions are `(count − origin)·scale + offset` on each axis."""

    def __init__(self, link: Link, spec: RigSpec, timeout_s: float = CONNECT_TIMEOUT_S) -> None:
        self.link, self.spec = link, spec
        self.info = greet(link, timeout_s)
        check_board(self.info, spec, link.address)
        self.calibrated = bool(self.info.flags & protocol.CALIBRATED)
        self.can_push = bool(self.info.flags & protocol.CAN_PUSH)
        self.mapping = [(0, 1.0 / counts, 0.0) for counts in self.info.counts_per_unit]
        self.motor_sign = 1
        self.echo_ticks = self.delay_ticks = self.info.delay_ticks

        axes = len(spec.axes)
        sample_body = protocol.sample_body(axes, spec.action_count)
        self._sample_size, self._unpack_sample = sample_body.size, sample_body.unpack
        self._pack_command = protocol.command_body(spec.action_count).pack
        self._splitter = protocol.Splitter()
        self._fields: tuple[int, ...] = ()  # of the newest sample
        self._tick = self._time_us = self._lossy_until = 0
        self._driving = False
        self._answered = True
        self._command = b""
        self._unread: Sample | None = None
        self._time_link()
        if not self.calibrated:
            self.count_from_here()

    @property
    def counts(self) -> tuple[int, ...]:
        return self._fields[COUNTS : COUNTS + len(self.mapping)]

    @property
    def switch_pressed(self) -> bool:
        return bool(self._fields[FLAGS] & protocol.SWITCH_PRESSED)

    @property
    def fault_code(self) -> int:
        return self._fields[FAULT]

    @property
    def encoder_errors(self) -> int:
        return self._fields[ERRORS]

    @property
    def age_s(self) -> float:
        late_ticks = self._fields[LAG] - self.echo_ticks
        return late_ticks * self.spec.tick_s if late_ticks > 0 and self._driving else 0.0

    def count_from_here(self) -> None:
        """Forget all signs and origins. The rig file's resolutions hold, not the firmware's."""
        self.motor_sign = 1
        self.mapping = [
            (count, 1.0 / axis.counts_per_unit, 0.0)
            for count, axis in zip(self.counts, self.spec.axes, strict=True)
        ]

    def read(self) -> Sample:
        if sample := self._unread:
            self._unread = None
            return sample
        if not self._answered and not self._driving:
            self._idle()
        deadline = 0.0
        repeats = 0
        while True:
            data = self.link.receive()
            for piece in reversed(self._splitter.feed(data)):
                if sample := self._accept(unframe(piece)):
                    return sample
            deadline = deadline or time.monotonic() + SILENCE_S + self.spec.tick_s
            if time.monotonic() > deadline:
                raise self._silent()
            if not data and self._driving and self._answered and repeats < MAX_REPEATS:
                self.link.send(self._command)  # the sample was lost; this host is still alive
                repeats += 1

    def _silent(self) -> LinkError:
        return LinkError(f"The board at {self.link.address} fell silent. {self.link.advice}")

    def _accept(self, body: bytes) -> Sample | None:
        """The sample in `body`, if it holds a new one."""
        if len(body) != self._sample_size or body[0] != SAMPLE:
            return None
        fields = self._unpack_sample(body)
        flags = fields[FLAGS]
        step = (fields[TICK] - self._tick) & MASK
        if step != 1 or not flags & GREETED or not self._fields:
            if not self._follow(fields, step):
                return None
        else:
            self._tick += 1
            self._time_us += (fields[TIME] - self._time_us) & MASK
        if fields[LAG] > self.echo_ticks and self._driving:
            self._lossy_until = self._tick + LOSSY_TICKS
        self._fields, self._answered = fields, False
        positions: tuple[float, ...] = ()
        at = COUNTS
        for origin, scale, offset in self.mapping:
            positions += ((((fields[at] - origin + HALF) & MASK) - HALF) * scale + offset,)
            at += 1
        applied: tuple[float, ...] = ()
        for level in fields[at:]:
            applied += (level * self.motor_sign / FULL_ACTION,)
        fault = protocol.fault_of(fields[FAULT]) if fields[FAULT] else None
        values = self._tick, self._time_us / 1e6, positions, applied, flags & ARMED != 0, fault
        return tuple.__new__(Sample, values)  # much quicker than calling Sample

    def _follow(self, fields: tuple[int, ...], step: int) -> bool:
        """Move the clocks to a sample that is not simply the next. Returns False for a copy."""
        if not self._fields:
            self._tick, self._time_us = fields[TICK], fields[TIME]
            return True
        if step >= HALF or not fields[FLAGS] & GREETED:
            raise LinkError(
                f"The board at {self.link.address} rebooted, and lost its homing. Check that the "
                "motor has a power supply of its own, and that the USB cable is sound."
            )
        if step:
            self._tick += step
            expected_us = self._time_us + step * self.info.tick_us
            self._time_us = expected_us + signed(fields[TIME] - expected_us)
        return step > 0

    def write(self, action: Sequence[float]) -> None:
        if not self._driving:
            self._idle()
            return
        levels: tuple[int, ...] = ()
        for a in action:
            level = a if -1.0 <= a <= 1.0 else self._clipped(a)
            levels += (round(level * FULL_ACTION) * self.motor_sign,)
        data = frame(self._pack_command(COMMAND, self._tick & 0xFFFF, *levels))
        self._command = data + data if self._tick < self._lossy_until else data
        self._answered = True
        self.link.send(self._command)

    def _clipped(self, action: float) -> float:
        if not math.isfinite(action):
            self.disarm()
        return clipped(action)

    def _answer(self, body: bytes, prefix: bytes = b"") -> None:
        self._answered, self._unread = True, None
        self.link.send(prefix + 2 * frame(body))

    def _idle(self, prefix: bytes = b"") -> None:
        self._answer(protocol.IDLE_BODY.pack(protocol.IDLE, self._tick & 0xFFFF), prefix)

    def _time_link(self) -> None:
        """Measure the round trip by the wall clock, and in the board's ticks."""
        trips_s: list[float] = []
        lags: list[int] = []
        ticks: list[int] = []
        sent_at: dict[int, float] = {}
        deadline = time.monotonic() + 2 * SILENCE_S + 2 * TIMING_TICKS * self.spec.tick_s
        self.link.send(hello(0))  # a board in lockstep repeats its sample for this
        while len(ticks) < TIMING_TICKS:
            bodies = [unframe(piece) for piece in self._splitter.feed(self.link.receive())]
            if (now := time.monotonic()) > deadline:
                raise self._silent()
            for body in bodies:
                if len(body) > 2 and body[0] == protocol.INFO and body[2] in sent_at:
                    trips_s.append(now - sent_at.pop(body[2]))
            if any(map(self._accept, reversed(bodies))):
                ticks.append(self._tick)
                lags.append(self._fields[LAG])
                sent_at[len(ticks)] = time.monotonic()
                self._idle(hello(len(ticks)))
        # A busy computer only ever adds to these, so the low ones tell of the link.
        self.round_trip_s = sorted(trips_s or [0.0])[len(trips_s) // 4]
        usual_lag = statistics.median_low(sorted(lags)[: TIMING_TICKS // 2])
        if self.round_trip_s > self.spec.tick_s / 2 and usual_lag < 255:
            self.echo_ticks = self.delay_ticks = max(self.info.delay_ticks, usual_lag)
        self._share_answered = (len(ticks) - 1) / (ticks[-1] - ticks[0])

    def check_round_trip(self) -> None:
        """A steady delay can be predicted through. Samples that come in bunches can't."""
        bunched = self.round_trip_s > max(self.spec.tick_s, 0.004) and self._share_answered < 0.8
        # Between arming and the first command, a round trip passes with the timeout running.
        longest_s = max(self.spec.board.timeout_s - 2 * self.spec.tick_s, self.spec.tick_s)
        if bunched or (self.round_trip_s > longest_s and self.echo_ticks > self.info.delay_ticks):
            raise SwingupError(
                f"A round trip to {self.link.address} takes {self.round_trip_s * 1000:.0f} ms, "
                f"too long for a tick of {self.spec.tick_s * 1000:g} ms. On an FTDI adapter, set "
                "the latency timer to 1 ms (on Linux, write 1 to /sys/bus/usb-serial/devices/"
                "ttyUSB0/latency_timer). Otherwise use a direct cable, or a longer tick_s."
            )

    def arm(self, reaches: Sequence[float | None], homing: bool = False) -> None:
        """Enable the drive. The board stops it if an axis gets beyond its reach from zero."""
        self.check_round_trip()
        bounds = []
        for reach, (origin, scale, offset) in zip(reaches, self.mapping, strict=True):
            counts = min(max(1, round(reach / abs(scale))), HALF - 1) if reach else 0
            bounds += [signed(origin - round(offset / scale)), counts]
        pack = protocol.arm_body(len(reaches)).pack
        self._driving = False
        if self._answered:
            self.read()
        for _ in range(max(20, round(ARMING_S / self.spec.tick_s))):
            # The epoch counts armings and stops, so a late copy of this can't undo a later fault.
            epoch = self._fields[EPOCH]
            flags = protocol.HOMING * homing
            self._answer(pack(protocol.ARM, self._tick & 0xFFFF, epoch, flags, *bounds))
            sample = self.read()
            changes = (self._fields[EPOCH] - epoch) & 0xFF
            if sample.armed and changes:
                self._driving, self._unread = True, sample
                return
            if sample.fault and changes > 1 and self.fault_code != protocol.COMMAND_TIMEOUT:
                raise SwingupError(sample.fault.message)
        self.disarm()
        raise LinkError(f"The board at {self.link.address} did not arm. {self.link.advice}")

    def disarm(self) -> None:
        self._driving = False
        with suppress(LinkError):
            self._idle()

    def push(self, axis: int, speed: float) -> None:
        if not self.can_push:
            raise SwingupError("Only a simulator can be pushed. Push a real pole by hand.")
        if not (0 <= axis < len(self.mapping) and abs(speed) < 1e6):
            raise SwingupError(f"Can't push axis {axis} by {speed}. Check the axis and the speed.")
        raw_speed = speed * math.copysign(1.0, self.mapping[axis][1])
        self.link.send(frame(protocol.PUSH_BODY.pack(protocol.PUSH, axis, raw_speed)))
