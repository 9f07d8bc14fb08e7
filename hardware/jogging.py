"""Gentle moves of the driven axis, in the board's own counts and signs."""

import math
from collections import deque
from collections.abc import Iterator

from hardware.board import Board
from hardware.errors import SwingupError
from hardware.rig import Fault

SPEED = 0.5  # limits a second
SPEED_WINDOW_S = 0.04
SEARCH_REACH = 2.5  # limits: with no end by then, stop before an arm winds up its cable
RAMP_PER_S = 0.15
JOLT = 0.04  # radians; draughts move a hanging pole less than this
STALL_S = 0.6
MOVE_TIMEOUT_S = 40.0
DEAD_ENCODER = (
    "The pole swings, but the motor's encoder does not count. Check its power, and both of its "
    "signal wires (board.motor_encoder_pins)."
)


class Jog:
    """Positions here are relative to the start, in SI, and count as the encoders do."""

    def __init__(self, board: Board) -> None:
        self.board, self.spec = board, board.spec
        self.axis = self.spec.axes[0]
        self.speed_limit = SPEED * (self.axis.limit or 1.0)
        self.motor_sign, self.breakaway = 1, 0.0
        self._cruising_power = 0.0  # that last kept a DC motor at `speed_limit`
        self.trace: list[tuple[float, ...]] = []  # time, then positions
        self._recent: deque[tuple[float, float]] = deque(
            maxlen=1 + max(1, round(SPEED_WINDOW_S / self.spec.tick_s))
        )
        self._armed = False
        board.disarm()
        board.read()
        board.count_from_here()
        self.origins = board.counts
        self.step(0.0)

    def step(self, action: float) -> None:
        self.board.write([action])
        sample = self.board.read()
        if self._armed and not sample.armed:
            raise self._stopped(sample.fault)
        self.time_s, self.positions = sample.time_s, sample.positions
        self.position = sample.positions[0]
        self.trace.append((sample.time_s, *sample.positions))
        self._recent.append((sample.time_s, self.position))

    def _stopped(self, fault: Fault | None) -> SwingupError:
        if fault and fault.name == "position_limit":
            return SwingupError(
                f"{self.axis.name} found no end within {SEARCH_REACH:g} times its limit. Check the "
                "rig file's limit and counts, and any limit switches. For a rig without end "
                'stops, set `homing = "none"` under [board].'
            )
        return SwingupError(fault.message if fault else "The board disarmed itself. Try again.")

    def during(self, seconds: float) -> Iterator[float]:
        """The board's time since this began, at each step until `seconds` are up."""
        start = self.time_s
        while (elapsed := self.time_s - start) < seconds:
            yield elapsed

    @property
    def speed(self) -> float:
        then_s, then = self._recent[0]
        return (self.position - then) / max(self.time_s - then_s, self.spec.tick_s)

    @property
    def play(self) -> float:
        """How far the axis has moved each way in the last second."""
        recent = [row[1] for row in self.trace[-round(1.0 / self.spec.tick_s) :]]
        return (max(recent) - min(recent)) / 2

    def arm(self) -> None:
        # A rig that is not homed this way must start at its centre, so its limit holds already.
        reach = SEARCH_REACH if self.spec.board.homing == "ends" else 2.0
        others = [None] * (len(self.spec.axes) - 1)
        self.board.arm([self.axis.limit and reach * self.axis.limit, *others], homing=True)
        self.board.read()
        self._armed = True

    def disarm(self) -> None:
        self._armed = False
        self.board.disarm()

    def halt(self, seconds: float = 0.3) -> None:
        for _ in self.during(seconds):
            self.step(self._stepper_action(0.0) if self.spec.stepper else 0.0)

    def _stepper_action(self, speed: float) -> float:
        assert self.spec.stepper
        power = self.spec.board.calibration_power
        response_s = 3 * (SPEED_WINDOW_S / 2 + self.board.echo_ticks * self.spec.tick_s)
        action = (speed - self.speed) / (self.spec.stepper.acceleration * response_s)
        return max(-power, min(power, action))

    def cruise(self, speed: float) -> None:
        """Aim at a speed for one tick, with what `move_to` has learnt of the motor."""
        share = max(-1.0, min(1.0, speed / self.speed_limit))
        if self.spec.stepper:
            self.step(self._stepper_action(share * self.speed_limit))
        else:
            power = math.copysign(self.breakaway, share) * (1.0 - abs(share))
            self.drive(power + share * self._cruising_power, share - self.speed / self.speed_limit)

    def drive(self, power: float, shortfall: float = 0.0) -> None:
        """Power a DC motor for one tick, with a little more for a `shortfall` of speed."""
        cap = self.spec.board.calibration_power
        self.step(self.motor_sign * max(-cap, min(cap, power + 0.1 * shortfall)))

    def break_away(self, direction: int, play: float, swing: float) -> tuple[int, float] | None:
        """Raise a DC motor's power until it moves. Returns which way, and at what power.

        `play` and `swing` are how far the axis and the pole were moving by themselves.
        """
        count = 1.0 / self.axis.counts_per_unit
        far = max(0.015 * (self.axis.limit or math.pi), 8 * count) + 4 * play
        start = self.position
        stirred_s, still = math.inf, True
        for elapsed_s in self.during(self.spec.board.calibration_power / RAMP_PER_S):
            self.step(direction * RAMP_PER_S * elapsed_s)
            moved = self.position - start
            still &= abs(moved) < 2.5 * count
            if still and abs(self.positions[-1]) > 2 * swing + JOLT and not self.axis.hangs:
                raise SwingupError(DEAD_ENCODER)
            stirred_s = min(stirred_s, elapsed_s) if abs(moved) > far / 4 else math.inf
            if abs(moved) > far:
                self.halt()
                # Under a rising power the distance grows about as time squared.
                began_s = max(0.0, 2 * stirred_s - elapsed_s)
                return (1 if moved > 0 else -1), RAMP_PER_S * began_s
        self.halt(0.1)
        return None

    def move_to(self, target: float) -> bool:
        """Go to `target`, which may be infinite. Returns False if something ends the move early."""
        direction = math.copysign(1.0, target - self.position)
        close = 0.01 * self.speed_limit / SPEED
        cap, power = self.spec.board.calibration_power, self.breakaway
        furthest, progress_s = direction * self.position, 0.0
        was_pressed = self.board.switch_pressed
        for elapsed_s in self.during(MOVE_TIMEOUT_S):
            left = direction * (target - self.position)
            if left < close:
                return True
            # A switch that is being left may bounce.
            if self.board.switch_pressed and not was_pressed:
                return False
            if direction * self.position > furthest + close:
                furthest, progress_s = direction * self.position, elapsed_s
                was_pressed &= self.board.switch_pressed or progress_s < 0.5
            elif elapsed_s - progress_s > STALL_S and (
                progress_s or power >= cap or self.spec.stepper
            ):
                return False
            wanted = min(self.speed_limit, 3.0 * left + 0.1 * self.speed_limit)
            if self.spec.stepper:
                self.step(
                    self._stepper_action(direction * min(wanted, self.spec.stepper.top_speed))
                )
            else:
                shortfall = (wanted - direction * self.speed) / self.speed_limit
                power = max(0.0, min(cap, power + 0.5 * shortfall * self.spec.tick_s))
                if wanted == self.speed_limit and abs(shortfall) < 0.3:
                    self._cruising_power = power
                self.drive(direction * power, direction * shortfall)
        raise SwingupError(
            f"{self.axis.name} did not arrive in {MOVE_TIMEOUT_S:g} s. Check that it runs freely, "
            "and the counts in the rig file; or raise board.calibration_power."
        )
