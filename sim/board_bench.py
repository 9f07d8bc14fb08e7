"""The simulated rig on its bench: a board's core, wired to the world, with mishaps."""

import math
import random
import zlib

import numpy as np

from hardware import protocol
from hardware.errors import SwingupError
from hardware.greeting import step_settings
from hardware.protocol import FULL_ACTION, HALF, MASK
from sim.board import BoardCore
from sim.board_options import BoardOptions, parse_mishap
from sim.board_truth import TruthRecorder
from sim.system import System
from sim.world import World

JUMP = 1.5  # radians or metres
SWITCH_AT = 0.98  # of the limit, on a stepper rig, which can't home without switches


def start_state(system: System, start: str | tuple[float, ...] | None) -> list[float] | None:
    """None is the plant's usual start, with its random spread."""
    if start is None or str(start).lower() == "hanging":
        return None
    if str(start).lower() == "upright":
        return [0.0] * system.state_count
    try:
        state = [float(part) for part in (start.split(",") if isinstance(start, str) else start)]
    except ValueError:
        state = []
    if len(state) != system.state_count or not np.all(np.abs(state) < system.limits + 1e-9):
        raise SwingupError(
            f"--start {start}: write hanging, upright, or {','.join(system.plant.states)} as "
            "numbers within the rig's limits."
        )
    return state


class Bench:
    def __init__(self, system: System, options: BoardOptions) -> None:
        self.spec = spec = system.rig.spec
        names = tuple(axis.name for axis in spec.axes)
        calibrated = (
            options.lines or options.calibrated or (options.calibrated is None and not options.pty)
        )
        if unknown := set(options.backwards) - {"motor", *names}:
            raise SwingupError(f"--backwards {unknown.pop()}: use motor, {', '.join(names)}.")
        if options.backwards and calibrated:
            raise SwingupError("--backwards needs a board that is not calibrated. Add --pty.")
        self._calibrated = calibrated
        self._mishaps = [parse_mishap(text) for text in options.faults]
        if not options.lines and any(mishap.kind == "nan" for mishap in self._mishaps):
            raise SwingupError("--fault nan: frames carry whole numbers. Add --lines.")
        self.world = World(system, options.seed, start_state(system, options.start))
        self.truth = TruthRecorder(system.state_count, system.action_count, options.truth_every)
        self._recording = options.truth is not None

        delay = max(1.0, system.model.delay_ticks)
        self._late_share = delay % 1.0
        info = protocol.Info(
            0,
            protocol.CAN_PUSH | protocol.CALIBRATED * calibrated,
            spec.action_count,
            int(delay),
            round(spec.tick_s * 1e6),
            zlib.crc32(repr(("simulated", spec.axes, sorted(options.backwards))).encode()),
            *step_settings(spec),
            tuple(axis.counts_per_unit for axis in spec.axes),
            names,
        )
        self.core = BoardCore(info, spec.board.timeout_s, options.first_tick)
        self._per_level = (-1.0 if "motor" in options.backwards else 1.0) / FULL_ACTION
        self._scales = [
            axis.counts_per_unit * (-1 if axis.name in options.backwards else 1)
            for axis in spec.axes
        ]
        self._origins = [0] * len(names)
        self._switched = not calibrated and spec.stepper and spec.board.limit_switch_pins
        self._ticks = options.first_tick
        self._first_armed_tick: int | None = None
        self._previous = [0.0] * spec.action_count
        self._random = random.Random(options.seed)
        self.active = {mishap.kind for mishap in self._mishaps if mishap.is_on(-1.0)}
        # A hand holds whatever would fall, until the drive takes over.
        poles = self.world.state[system.periodic]
        self._held = not (len(poles) and np.all(np.cos(poles) < 0.0))
        self._start_counting()

    def _start_counting(self) -> None:
        """Real encoders count from wherever they are at power-on."""
        if not self._calibrated:
            self._origins = [0] * len(self._origins)
            self._origins = self._counts()
        self.core.counts = self._counts()

    def _counts(self) -> list[int]:
        readings = zip(self.world.readings.tolist(), self._scales, self._origins, strict=False)
        try:
            return [((round(x * k) - origin + HALF) & MASK) - HALF for x, k, origin in readings]
        except (OverflowError, ValueError):  # an unstable plant, long left to itself
            return list(self.core.counts)

    @property
    def moving_by_itself(self) -> bool:
        return self.core.armed or any(self.core.levels)

    def push(self, axis: int, speed: float) -> None:
        """Add to an axis's speed, or to the state itself where every state is measured."""
        axes, state = len(self._scales), self.world.state
        if axis < axes and math.isfinite(speed):
            index = axes + axis if len(state) == 2 * axes else axis
            state[index] += speed if self._scales[axis] > 0 else -speed

    def step(self) -> None:
        """Live through one tick, and begin the next."""
        core, world = self.core, self.world
        applied = action = [level * self._per_level for level in core.levels]
        if self._late_share and core.armed:
            pairs = zip(applied, self._previous, strict=True)
            action = [now + self._late_share * (before - now) for now, before in pairs]
        self._previous = applied
        if self._recording:
            self.truth.record(self._ticks * self.spec.tick_s, core.armed, applied, world.state)
        if core.armed:
            self._held &= core.homing and self._calibrated
            if self._first_armed_tick is None and not core.homing:
                self._first_armed_tick = self._ticks
        if not self._held:
            world.step(core.rest if "stall" in self.active else action, disturbed=core.armed)
        if self._recording:
            self.truth.record_stops(world.ticks_at_stop, core.armed and not core.homing)
        self._ticks += 1
        counts = self._counts()
        if self._mishaps:
            self._suffer(counts)
        if self.spec.stepper:
            self._begin_stepper_tick(counts, self.spec.stepper.acceleration)
        else:
            self.core.begin_tick(counts)

    def _begin_stepper_tick(self, counts: list[int], acceleration: float) -> None:
        """Zero acceleration is not a stop, so a stepper that is not armed brakes."""
        core, limit = self.core, self.spec.axes[0].limit
        position, speed = self.world.state[[0, len(counts)]].tolist()
        core.switch_pressed = bool(self._switched and limit and abs(position) >= SWITCH_AT * limit)
        core.begin_tick(counts, round(speed * abs(speed) / (2 * acceleration) * self._scales[0]))
        if not core.armed:
            braking = max(-1.0, min(1.0, -speed / (acceleration * self.spec.tick_s)))
            core.levels = (round(braking / self._per_level),)
            if not core.levels[0]:
                self.world.state[len(counts)] = 0.0

    def _suffer(self, counts: list[int]) -> None:
        time_s = -1.0
        if self._first_armed_tick is not None:
            time_s = (self._ticks - self._first_armed_tick) * self.spec.tick_s
        before, self.active = self.active, {m.kind for m in self._mishaps if m.is_on(time_s)}
        if "reboot" in self.active - before:
            self.core = BoardCore(self.core.info, self.spec.board.timeout_s)
            self._start_counting()
            counts[:] = self.core.counts
        self.core.stop_pressed = "button" in self.active
        if "jump" in self.active:
            counts[-1] = protocol.signed(counts[-1] + round(JUMP * self._scales[-1]))
        if "miscount" in self.active:
            self.core.encoder_errors += 1
            self._origins[-1] += self._random.choice((-2, 2))
        if "freeze" in self.active:
            counts[-1] = self.core.counts[-1]
        if "freeze-motor" in self.active:
            counts[0] = self.core.counts[0]
