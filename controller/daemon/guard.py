"""The host's checks on every sample and every action. The board has the last word after them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hardware.rig import Fault, Sample
from hardware.spec import RigSpec
from sim.model import Model

# A reading is impossible if it strays from the last speed's path by JUMP of the axis's half range,
# plus what an acceleration of JOLT half ranges a second² would add.
JUMP, JOLT = 0.15, 150.0
COAST_S, COAST_TICKS = 0.05, 5  # impossible readings are borne for the longer of these
FORGIVENESS = 0.2  # of one bad tick, for each good one
# Drive above STRONG, summed over time, must have moved a sensor before it reaches STILL_BUDGET_S.
STRONG, STILL_BUDGET_S = 0.3, 0.2
# No raised pole rides this much of the half rail, for this long, without turning.
STILL_TRAVEL, STILL_S = 0.25, 0.3
MAX_AGE_S, MAX_AGE_TICKS, STALE_S = 0.025, 2.5, 0.5
OVERRUN_WINDOW_S, OVERRUN_WINDOW_TICKS, MAX_MISSED_SHARE = 2.0, 20, 0.3

BAD_ACTION = Fault(
    "bad_action",
    "The controller gave an action that is not a finite number. Train the policy again.",
)


def dead_zone_of(model: Model | None, stated: float, breakaway: float) -> float:
    """Calibration's breakaway includes dry friction, which a model's policy allows for itself."""
    if model is None:
        return max(stated, breakaway)
    gain = abs(model.parameters.get("gain", 0.0))
    friction_share = model.parameters.get("dry", 0.0) / gain if gain else 0.0
    return max(model.dead_zone, breakaway - friction_share)


def command_for(action: Sequence[float], dead_zone: float) -> list[float] | None:
    """Clip, and step over the motor's dead zone. None if any action is not finite."""
    command = []
    for a in action:
        if not -1.0 <= a <= 1.0:
            if not math.isfinite(a):
                return None
            a = math.copysign(1.0, a)
        if dead_zone and a:
            a = math.copysign(min(dead_zone + (1.0 - dead_zone) * abs(a), 1.0), a)
        command.append(a)
    return command


@dataclass(slots=True)
class _Sensor:
    """What one axis has lately read."""

    name: str
    hangs: bool
    reach: float  # half of its range
    position: float = math.nan  # the last believed
    speed: float = math.nan  # its change in a tick
    tick: int = 0
    still_s: float = 0.0  # since it last moved
    drive_s: float = 0.0  # strong drive in that time
    origin: float = 0.0  # where the driven axis was at that time's start


class SampleGuard:
    """Needs no model. Make a new one whenever the rig is armed."""

    def __init__(self, spec: RigSpec, dead_zone: float, delay_s: float) -> None:
        tick_s = self._tick_s = spec.tick_s
        self.suspect = False  # the last sample held an impossible reading
        driven = spec.axes[0]
        # Only of a pole and its carrier is it known that the motor must move them.
        swings = spec.action_count == 1 and any(axis.hangs for axis in spec.axes)
        # A weak motor holds a pendulum still for a moment at the top of each swing.
        budget_s = STILL_BUDGET_S * (3 if driven.hangs else 1) + delay_s
        self._budget_s = budget_s if swings else math.inf
        self._sensors = [
            _Sensor(axis.name, axis.hangs, math.pi if axis.hangs else axis.limit or math.inf)
            for axis in spec.axes
        ]
        self._travel = STILL_TRAVEL * (driven.limit or math.inf)
        self._strong = dead_zone + (1.0 - dead_zone) * STRONG
        self._coast_ticks = max(COAST_TICKS, COAST_S / tick_s)
        self._max_age_s = max(MAX_AGE_S, MAX_AGE_TICKS * tick_s)
        self._window_ticks = max(OVERRUN_WINDOW_TICKS, OVERRUN_WINDOW_S / tick_s)
        self._doubt = 0.0
        self._stale = self._ticks = self._answered = 0

    def check(self, sample: Sample, step: int, age_s: float) -> Fault | None:
        """`step` is the number of ticks since the last sample."""
        tick, _, positions, applied, _, _ = sample
        if not math.isfinite(sum(positions) + sum(applied)):
            return self._not_a_number(positions)
        self.suspect = False
        elapsed_s = step * self._tick_s
        allowance = JUMP + JOLT * elapsed_s * elapsed_s
        for index, sensor in enumerate(self._sensors):
            position = positions[index]
            ticks = tick - sensor.tick or 1
            moved = position - sensor.position
            stray = moved - sensor.speed * ticks
            if sensor.hangs:
                stray = math.remainder(stray, math.tau)
            if abs(stray) > allowance * sensor.reach:
                self.suspect = True
                self._doubt += 1.0
                if self._doubt > self._coast_ticks:
                    return self._jumping(sensor)
                continue
            if moved:
                sensor.still_s, sensor.drive_s, sensor.origin = 0.0, 0.0, positions[0]
            elif self._is_frozen(sensor, positions[0], abs(applied[0]), elapsed_s):
                return self._frozen(sensor)
            if stray == stray:
                sensor.speed += stray / ticks
            else:  # the first two samples, which have no speed to go by
                sensor.speed = (math.remainder(moved, math.tau) if sensor.hangs else moved) / ticks
            sensor.position, sensor.tick = position, tick
        if self._doubt and not self.suspect:
            self._doubt = max(self._doubt - FORGIVENESS, 0.0)

        self._stale = self._stale + max(step, 1) if age_s > self._max_age_s or step < 1 else 0
        if self._stale > 1 and self._stale * self._tick_s >= STALE_S:
            return self._too_old(age_s)
        self._ticks += step
        self._answered += 1
        return self._check_overruns() if self._ticks >= self._window_ticks else None

    def _is_frozen(self, sensor: _Sensor, carrier: float, drive: float, elapsed_s: float) -> bool:
        sensor.still_s += elapsed_s
        if drive > self._strong:
            sensor.drive_s += (drive - self._strong) * elapsed_s
        return sensor.drive_s > self._budget_s or (
            sensor.still_s > STILL_S
            and abs(carrier - sensor.origin) > self._travel
            and sensor.hangs
            and math.cos(sensor.position) > -0.9
        )

    def _check_overruns(self) -> Fault | None:
        share = self._answered / self._ticks
        self._ticks = self._answered = 0
        if share >= 1.0 - MAX_MISSED_SHARE:
            return None
        return Fault(
            "overrun",
            f"The loop ran at {share / self._tick_s:.0f} Hz, not {1 / self._tick_s:.0f} Hz. Close "
            "other programs, check the link, or lengthen tick_s and train again.",
        )

    def _not_a_number(self, positions: Sequence[float]) -> Fault:
        self.suspect = True
        pairs = zip(self._sensors, positions, strict=True)
        name = next((s.name for s, p in pairs if not math.isfinite(p)), "the applied action")
        return Fault(
            "sensor_nan", f"The board's reading of {name} is not a number. Check what it sends."
        )

    @staticmethod
    def _jumping(sensor: _Sensor) -> Fault:
        return Fault(
            "sensor_jump",
            f"The readings of {sensor.name} jump farther than the rig can move. Check the sensor's "
            "coupling and cable, and keep the cable away from the motor's.",
        )

    def _frozen(self, sensor: _Sensor) -> Fault:
        motor = ", that the motor has power, and that nothing jams it"
        return Fault(
            "sensor_frozen",
            f"The reading of {sensor.name} stayed the same while the motor was driven. Check "
            f"the sensor's cable and coupling{motor if sensor is self._sensors[0] else ''}.",
        )

    @staticmethod
    def _too_old(age_s: float) -> Fault:
        return Fault(
            "stale_samples",
            f"Samples arrive {age_s * 1e3:.0f} ms late, or repeat. Check the link: "
            "use a cable with no hub, or a higher baud rate.",
        )
