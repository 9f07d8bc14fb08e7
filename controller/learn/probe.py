"""Exciting a rig whose strength is unknown, inside its limits.

The power starts at almost nothing, and grows only while the rig is slow. It is kept off the end
stops by counting work: whatever the motor's strength, an axis that was pushed with ∫u·dx can be
stopped within ∫u·dx / p by the power p, since friction can only help.
"""

import itertools
import math
from collections import deque

import numpy as np

from controller.daemon.realtime import undisturbed
from controller.daemon.session import Session
from controller.learn.parking import Drive, park
from controller.learn.rest import await_rest
from controller.learn.watch import SPEED_WINDOW_S, Watch, idle
from hardware.errors import SwingupError

PROBE_S = 2.3  # before parking
COAST_S = 0.3  # a free swing says much of the pole, and costs the motor nothing
FIRST_POWER, RAMP_S = 0.03, 1.5
RAMP_DOUBLING_S, DOUBLING_S = 0.15, 0.35  # of the power: before the rig has moved, and after
UNSEEN_DELAY_S = 0.03  # allowed for, beyond what the link shows
MEMORY_S = 0.5

# In units of the axis's reach, or of its reach a second.
STIRRED, BACKWARDS = 0.015, 0.05
HOME, BOUND = 0.25, 0.65
BRISK, FAST = 2.2, 3.3
WIDE_SWING_RAD, TOO_WIDE_RAD = 0.6, 0.8

# Each stroke's share of the power, and its seconds. Sharp edges show the delay; several levels
# and pauses tell dead zone, dry friction and drag apart.
# fmt: off
STROKES = (
    (1.0, 0.12), (1.0, 0.2), (0.6, 0.15), (0.0, 0.08), (1.0, 0.08), (1.0, 0.3), (0.35, 0.15),
    (1.0, 0.16), (0.0, 0.12), (0.75, 0.25), (1.0, 0.06), (0.5, 0.1), (1.0, 0.25), (0.2, 0.1),
)
# fmt: on


def probe(session: Session, seconds: float = PROBE_S) -> float:
    """Shake the rig for `seconds`, park it and disarm. Returns how long the motor was on."""
    play = await_rest(Watch(session))
    with undisturbed():
        session.arm()
        first_tick = session.ticks
        prober = _Prober(Watch(session))
        prober.shake(seconds - prober.stir(play))
        park(prober.watch, prober.drive(), prober.power)
    armed_s = (session.ticks - first_tick) * session.spec.tick_s
    idle(session, COAST_S)
    return armed_s


class _Prober:
    def __init__(self, watch: Watch) -> None:
        self.watch, self.session = watch, watch.session
        self.power = FIRST_POWER
        self._tick_s = self.session.spec.tick_s
        echo_s = self.session.rig.echo_ticks * self._tick_s
        self._lag_s = echo_s + UNSEEN_DELAY_S + SPEED_WINDOW_S / 2
        self._way = 1.0
        self._work = self._action = 0.0
        self._braking = 0.0  # the direction of the motion that is being stopped
        self._trace: list[tuple[float, float]] = []  # action, and position

    def _write(self, action: float) -> None:
        self.session.write([action])
        self._action = action
        self._trace.append((action, self.watch.position))

    def stir(self, play: float) -> float:
        """Push towards the centre, ever harder, until it moves by more than `play`, which it was
        moving by itself. Returns the seconds that this took.
        """
        watch, moved = self.watch, 0.0
        enough = max(STIRRED * watch.reach, 3.0 / watch.axis.counts_per_unit) + play
        for elapsed_s in watch.during(RAMP_S):
            if not elapsed_s:
                self._way = -math.copysign(1.0, watch.position)
            moved += self._way * watch.moved
            if moved > enough:
                self._work = self.power * moved
                return elapsed_s
            if moved < -BACKWARDS * watch.reach - play:
                raise SwingupError(
                    f"{watch.axis.name} moves against the action. Swap the motor's wires, or set "
                    "`action_scale = -1` in the rig file's [lines] table."
                )
            if moved > -enough:
                self.power = min(1.0, FIRST_POWER * 2.0 ** (elapsed_s / RAMP_DOUBLING_S))
            self._write(self._way * self.power)
        raise SwingupError(
            f"{watch.axis.name} hardly moved at {self.power:.0%} power. Check the motor's supply, "
            "that the rig runs freely, and the units of its positions."
        )

    def shake(self, seconds: float) -> None:
        watch = self.watch
        strokes = itertools.cycle(STROKES)
        level = ends_s = 0.0
        recent: deque[tuple[float, float]] = deque(maxlen=math.ceil(MEMORY_S / self._tick_s))
        for elapsed_s in watch.during(seconds):
            recent.append((abs(watch.speed) / watch.reach, abs(watch.swing)))
            speed, swing = map(max, zip(*recent, strict=True))
            if speed < BRISK and swing < WIDE_SWING_RAD:
                self.power = min(1.0, self.power * 2.0 ** (watch.step_s / DOUBLING_S))
            if elapsed_s >= ends_s:
                level, length_s = next(strokes)
                ends_s = elapsed_s + length_s
                self._way = self._next_way(swing) if level else self._way
            action = self._way * level * self.power
            if swing > TOO_WIDE_RAD and action * watch.swing_speed > 0.0:
                action = 0.0  # it would swing the pole wider still
            self._write(self._kept_inside(action))

    def _next_way(self, swing: float) -> float:
        watch = self.watch
        if watch.axis.hangs and swing < WIDE_SWING_RAD / 2:
            return math.copysign(1.0, watch.speed)  # a weak motor shows little without resonance
        if abs(watch.position) > HOME * watch.reach:
            return -math.copysign(1.0, watch.position)
        return -self._way

    def _kept_inside(self, action: float) -> float:
        watch = self.watch
        heading = math.copysign(1.0, watch.speed)
        self._work = max(0.0, self._work + self._action * watch.moved) if watch.speed else 0.0
        if watch.moved * watch.speed < 0.0:
            self._work = 0.0
        stopping = self._work / self.power + 2.0 * abs(watch.speed) * self._lag_s
        if watch.speed * self._braking <= 0.0:
            self._braking = 0.0
        if watch.speed and heading * watch.position + stopping > BOUND * watch.reach:
            self._braking, self._way = heading, -heading
        if self._braking:
            return -self._braking * self.power
        if heading * action > 0.0 and abs(watch.speed) > FAST * watch.reach:
            return 0.0
        return action

    def drive(self) -> Drive:
        """Good enough to park with, and quick enough to find between two ticks."""
        if stepper := self.session.spec.stepper:
            return Drive(stepper.acceleration, 0.0, 0.0, self._lag_s)
        action, position = np.array(self._trace).T
        n = max(1, round(self._lag_s / self._tick_s))
        step_s, triangle = n * self._tick_s, np.convolve(np.ones(n), np.ones(n)) / n**2
        change = (position[2 * n :] - 2 * position[n:-n] + position[: -2 * n]) / step_s**2
        speed = (position[2 * n :] - position[: -2 * n]) / (2 * step_s)
        fits = []
        for late in range(n + 1):
            pushed = np.convolve(np.roll(action, late), triangle, "valid")[: len(speed)]
            causes = np.column_stack([pushed, -speed])
            slopes = np.linalg.lstsq(causes, change)[0]
            fits.append((np.std(change - causes @ slopes), *slopes))
        _, gain, drag = min(fits)
        return Drive(max(gain, 1e-3), max(drag, 0.0), 0.0, self._lag_s)
