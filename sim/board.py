"""The simulated board's logic: what the firmware's C core does, for any number of axes."""

from collections import deque
from collections.abc import Sequence

from hardware import protocol
from hardware.limits import Fence
from hardware.protocol import ARM, COMMAND, HELLO, IDLE, MASK, Info, frame, signed

MAX_ENCODER_ERRORS = 16  # in one arming
DOUBLED_TICKS = 255  # after an answer is missed, samples go out twice for this long


class BoardCore:
    """Frames, arming, the command timeout, limits and latched faults, with no physics."""

    def __init__(self, info: Info, timeout_s: float, first_tick: int = 0) -> None:
        self.info = info
        axes, tick_s = len(info.axis_names), info.tick_us / 1e6
        self._sample_body = protocol.sample_body(axes, info.action_count)
        self._arm_body = protocol.arm_body(axes)
        self._command_body = protocol.command_body(info.action_count)
        self._timeout_ticks = protocol.timeout_ticks(timeout_s, tick_s)
        self._max_age_ticks = protocol.timeout_ticks(protocol.MAX_ANSWER_AGE_S, tick_s)
        self.tick = first_tick
        self.greeted = self.armed = self.homing = False
        self.fault = self.doubled_ticks = 0
        self.switch_pressed = self.stop_pressed = False
        self.encoder_errors = self._errors_at_arming = 0
        self.counts: Sequence[int] = [0] * axes
        self.rest = (0,) * info.action_count
        self.levels = self._wanted = self.rest
        self._waiting = deque([self.rest] * (info.delay_ticks - 1))
        self._fences: list[tuple[int, int, Fence]] = []  # with each one's axis and centre
        self._epoch = self._silent_ticks = 0
        self._answered_tick = first_tick - 255

    def receive(self, body: bytes) -> bytes:
        """Act on a checked frame. Returns any reply."""
        kind, size = body[0], len(body)
        if kind == COMMAND and size == self._command_body.size:
            fields = self._command_body.unpack(body)
            if self._note_answer(fields[1]) and self.armed:
                self._wanted, self._silent_ticks = fields[2:], 0
                if -32768 in self._wanted:
                    self._wanted = tuple(max(-protocol.FULL_ACTION, n) for n in self._wanted)
        elif kind == IDLE and size == protocol.IDLE_BODY.size:
            self._note_answer(protocol.IDLE_BODY.unpack(body)[1])
            self._stop(0)
        elif kind == ARM and size == self._arm_body.size:
            _, tick, epoch, flags, *bounds = self._arm_body.unpack(body)
            if self._note_answer(tick) and self.greeted and epoch == self._epoch:
                self.arm(bool(flags & protocol.HOMING), bounds)
        elif kind == HELLO and size == protocol.HELLO_BODY.size:
            self.greeted |= body[1] == protocol.VERSION
            return frame(self.info._replace(nonce=body[2]).pack())
        return b""

    def _note_answer(self, tick: int) -> bool:
        """Whether an answer is recent, and no older than the last one."""
        age = (self.tick - tick) & 0xFFFF
        if age > self._max_age_ticks or self.tick - age < self._answered_tick:
            return False
        self._answered_tick = self.tick - age
        return True

    def arm(self, homing: bool, bounds: list[int]) -> None:
        self.armed, self.homing, self.fault = True, homing, 0
        self._epoch = (self._epoch + 1) & 0xFF
        self._wanted, self._silent_ticks = self.rest, 0
        self._errors_at_arming = self.encoder_errors
        pairs = enumerate(zip(bounds[::2], bounds[1::2], strict=True))
        self._fences = [(axis, centre, Fence(reach)) for axis, (centre, reach) in pairs if reach]

    def _stop(self, fault: int) -> None:
        if self.armed:
            self.armed, self.fault = False, fault
            self._epoch = (self._epoch + 1) & 0xFF
            self.levels = self._wanted = self.rest
            self._waiting = deque([self.rest] * len(self._waiting))

    def _beyond_limits(self, braking_counts: int) -> bool:
        for axis, centre, fence in self._fences:
            position = signed(self.counts[axis] - centre) + (braking_counts if axis == 0 else 0)
            if fence.is_crossed(position):
                return True
        return False

    def begin_tick(self, counts: Sequence[int], braking_counts: int = 0) -> None:
        """Check everything, and set `levels`. A stepper needs `braking_counts` to stop."""
        self.tick += 1
        self.counts = counts
        if self.doubled_ticks:
            self.doubled_ticks -= 1
        if not self.armed:
            return
        self._silent_ticks += 1
        if self._silent_ticks > 1:
            self.doubled_ticks = DOUBLED_TICKS
        if self.stop_pressed:
            self._stop(protocol.STOP_BUTTON)
        elif self.switch_pressed and not self.homing:
            self._stop(protocol.LIMIT_SWITCH)
        elif self._beyond_limits(braking_counts):
            self._stop(protocol.POSITION_LIMIT)
        elif self.encoder_errors - self._errors_at_arming >= MAX_ENCODER_ERRORS:
            self._stop(protocol.ENCODER)
        elif self._silent_ticks >= self._timeout_ticks:
            self._stop(protocol.COMMAND_TIMEOUT)
        else:
            self._waiting.append(self._wanted)
            self.levels = self._waiting.popleft()

    def sample(self) -> bytes:
        lag = self.tick - self._answered_tick + len(self._waiting)
        body = self._sample_body.pack(
            protocol.SAMPLE,
            self.tick & MASK,
            self.tick * self.info.tick_us & MASK,
            self.greeted | self.armed << 1 | self.switch_pressed << 2,
            self.fault,
            self._epoch,
            lag if lag < 255 else 255,
            self.encoder_errors & 0xFFFF,
            *self.counts,
            *self.levels,
        )
        return frame(body)
