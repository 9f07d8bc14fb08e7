"""A rig whose own firmware prints a line each tick, and reads one number back."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from hardware import protocol
from hardware.errors import SwingupError
from hardware.limits import TRAVEL_USED, Fence, clipped
from hardware.line_format import LineFormat
from hardware.links import SILENCE_S, Link
from hardware.rig import Fault, LinkError, Sample
from hardware.spec import RigSpec

PROBE = 0.02
MAX_TIMEOUT_S = 0.25
MAX_ECHO_S = 0.5
TICK_TOLERANCE = 0.1
CLOCK_WRAPS_S = (2**32 / 1e6, 2**32 / 1e3)  # of Arduino's micros() and millis()
BRAKING_S = 0.1
MAX_BACKLOG_BYTES = 2000
UNREADABLE = b"? " * 500  # spoils the line that it begins


class LinesRig:
    """Such a board only times out, so arming, limits and latched faults are kept here."""

    breakaway = age_s = 0.0
    can_push = False

    def __init__(self, link: Link, spec: RigSpec, timeout_s: float) -> None:
        self._link, self._spec, self._format = link, spec, LineFormat(spec)
        self._splitter = protocol.Splitter(b"\n")
        self._row: list[float] = []
        self._tick = 0
        self._wraps_s = self._speed = self._taken_at = self._sent_at_s = 0.0
        self._steps_s: deque[float] = deque(maxlen=16)
        self._armed = self._driven = False
        self._answered_tick = 0
        self._fault: Fault | None = None
        self._fences: list[tuple[int, Fence]] = []
        try:
            self._await_lines(timeout_s)
            self._check_tick()
            self._timeout_s = max(self._check_timeout(), spec.board.timeout_s, 2 * spec.tick_s)
            # An echo can only come late, so the quickest of a few is the true one.
            self.echo_ticks = min(self._echo(action) for action in (-PROBE, PROBE, -PROBE))
            self._echo(0.0)
        except BaseException:
            with suppress(LinkError):
                self._send(0.0)
            raise
        # `applied` may be of the tick just ended, and then it is a tick behind the motor.
        self.delay_ticks = self.echo_ticks - 1
        self.round_trip_s = self.echo_ticks * spec.tick_s

    def _await_lines(self, timeout_s: float) -> None:
        start = time.monotonic()
        nudge_after_s = 0.1
        heard = b""
        while (waited_s := time.monotonic() - start) < timeout_s:
            data = self._link.receive()
            # The first line may have lost its beginning.
            whole = data if b"\n" in heard else data.partition(b"\n")[2]
            if self._take(whole):
                return
            heard = (heard + data)[-protocol.MAX_FRAME_BYTES :]
            if waited_s > nudge_after_s or b"\n" in data:
                self._send(0.0)  # the board may be waiting for an answer to a line that is gone
                nudge_after_s = 2 * waited_s + 0.1
        if not heard:
            raise LinkError(f"No line came from {self._link.address}. {self._link.advice}")
        example = heard.split(b"\n")[-2:][0][:60].strip()
        printed = (
            repr(example.decode()) if example.isascii() and b"\0" not in example else "no text"
        )
        raise LinkError(
            f"{self._link.address} prints {printed}, and should print "
            f"{','.join(self._format.columns)}. Check the baud and the columns in the rig file's "
            "[lines] table; for swingup's own firmware, leave out `lines:`."
        )

    def _check_tick(self) -> None:
        while len(self._steps_s) < 16:
            self._send(0.0)
            self._next()
        found_s = statistics.fmean(sorted(self._steps_s)[4:12])
        if abs(found_s / self._spec.tick_s - 1.0) > TICK_TOLERANCE:
            raise SwingupError(
                f"The board's tick is {found_s:.4g} s by its time column, and the rig's is "
                f"{self._spec.tick_s:g} s. Correct tick_s; or, if the time is not in seconds, add "
                '`units = { time = "ms" }` or "us" to the rig file\'s [lines] table.'
            )

    def _echo(self, action: float) -> int:
        """Send `action` until `applied` shows it. Returns the ticks that this took."""
        first = self._tick
        while (self._tick - first) * self._spec.tick_s <= max(MAX_ECHO_S, 4 * self._spec.tick_s):
            self._send(action)
            self._sent_at_s = self._row[0]
            self._next()
            if abs(self._row[-1] - action) <= PROBE / 2:
                return self._tick - first
        raise SwingupError(
            f"The board was sent {action:g}, and its `applied` column says {self._row[-1]:g}. It "
            "must print the action that it applies, to two decimals or more, so that its command "
            "timeout can be checked. See also lines.columns and lines.action_scale."
        )

    def _check_timeout(self) -> float:
        """Send a tiny action and fall silent. Returns how long the board took to drop it."""
        self._echo(0.0)
        self._echo(PROBE)
        with suppress(LinkError):
            while (silent_s := self._row[0] - self._sent_at_s) <= MAX_TIMEOUT_S + 1e-6:
                if abs(self._row[-1]) < PROBE / 20:
                    self._echo(0.0)
                    return silent_s
                self._next(every_line=True)
        raise SwingupError(
            f"The board at {self._link.address} has no command timeout: `applied` was not back at "
            f"0 within {MAX_TIMEOUT_S} s of the last command, so the motor would run on if this "
            "program died. Make the firmware stop the motor, and go on printing, after 50 ms "
            "without a command; `swingup firmware --lines` writes an example."
        )

    def _take(self, data: bytes, until_zero: bool = False) -> bool:
        """Follow the board's clock through the lines in `data`. Returns whether there were any."""
        before = self._tick
        for row in filter(None, map(self._format.parse, self._splitter.feed(data))):
            row[0] += self._wraps_s
            step_s = row[0] - self._row[0] if self._row else self._spec.tick_s
            if step_s < 0.0:
                unread_s = time.monotonic() - self._taken_at + SILENCE_S
                wrap_s = next((w for w in CLOCK_WRAPS_S if 0.0 < step_s + w < unread_s), None)
                if wrap_s is None:
                    raise LinkError(
                        f"The clock of the board at {self._link.address} ran backwards, so it has "
                        "rebooted. Check that the motor has a power supply of its own."
                    )
                self._wraps_s += wrap_s
                row[0] += wrap_s
                step_s += wrap_s
            if self._row and step_s:
                self._speed = (row[1] - self._row[1]) / step_s
            self._steps_s.append(step_s)
            self._tick += max(1, round(step_s / self._spec.tick_s))
            self._row = row
            if until_zero and abs(row[-1]) < PROBE / 20:
                break
        if self._tick != before:
            self._taken_at = time.monotonic()
        return self._tick != before

    def _receive(self) -> bytes:
        """A backlog may have overflowed, and so end in old lines, or in half of one."""
        data = self._link.receive()
        if len(data) > MAX_BACKLOG_BYTES:
            self._splitter.feed(b"\n" + UNREADABLE)
            return b""
        return data

    def _next(self, every_line: bool = False) -> None:
        deadline = time.monotonic() + SILENCE_S + self._spec.tick_s
        while not self._take(self._receive(), every_line):
            if time.monotonic() > deadline:
                raise LinkError(f"{self._link.address} stopped printing. {self._link.advice}")

    def _send(self, action: float) -> None:
        # To a board that waits for each answer, a second one answers its next line.
        self._answered_tick = self._tick + (self._answered_tick >= self._tick)
        self._link.send(self._format.answer(action))

    def read(self) -> Sample:
        if not self._armed:
            self._idle()
        previous_s = self._row[0]
        self._next()
        row = self._row
        if self._armed:
            # The board resumes with the next number that it gets, so its timeout is latched here.
            if self._driven and row[0] - previous_s > self._timeout_s + 1e-6:
                self._latch(protocol.COMMAND_TIMEOUT)
            for column, fence in self._fences:
                if fence.is_crossed(row[column]):
                    self._latch(protocol.POSITION_LIMIT)
            self._driven = True
        return Sample(self._tick, row[0], tuple(row[1:-1]), (row[-1],), self._armed, self._fault)

    def _latch(self, code: int) -> None:
        self.disarm()
        self._fault = protocol.FAULTS[code]

    def write(self, action: Sequence[float]) -> None:
        late = time.monotonic() - self._taken_at > MAX_TIMEOUT_S + self._spec.tick_s
        if self._armed and self._driven and late:
            self._latch(protocol.COMMAND_TIMEOUT)
        if not self._armed:
            self._idle()
            return
        if not math.isfinite(action[0]):
            self.disarm()
        self._send(clipped(action[0]))

    def _idle(self) -> None:
        if self._answered_tick < self._tick:
            self._send(self._safe_action())

    def _safe_action(self) -> float:
        """Zero acceleration would leave a stepper running."""
        if self._spec.stepper is None or not math.isfinite(self._speed):
            return 0.0
        return clipped(-self._speed / (self._spec.stepper.acceleration * BRAKING_S))

    def prepare(self, progress: Callable[[str], None] = lambda _: None) -> None:
        """The board's own firmware homes and zeroes it."""

    def arm(self) -> None:
        if self._answered_tick > self._tick:
            self._next()
        self._idle()
        limits = enumerate((axis.limit for axis in self._spec.axes), start=1)
        self._fences = [(column, Fence(TRAVEL_USED * limit)) for column, limit in limits if limit]
        self._armed, self._fault = True, None
        self._driven = False  # until the next sample

    def disarm(self) -> None:
        if self._armed:
            self._armed = False
            with suppress(LinkError):
                self._send(self._safe_action())

    def push(self, axis: int, speed: float) -> None:
        raise SwingupError("A lines: board can't be pushed from here. Push the pole by hand.")

    def close(self) -> None:
        self.disarm()
        self._link.close()
