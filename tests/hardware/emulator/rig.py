"""A chip with simulated physics on its pins, served on a pty by a thread."""

import random
import threading
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from hardware import protocol
from sim.board_options import parse_mishap
from sim.rigfile import rig_from_dict
from sim.serve_ports import PtyPort
from sim.system import System
from sim.world import World
from tests.hardware.emulator.chip import Chip

SLICE_S = 0.001
PATIENCE_S = 1.0  # time stands still this long for an answer, so a busy machine fails no test
STIFF = 1e5  # an acceleration that lets the carriage follow its steps


class Moment(NamedTuple):
    time_s: float
    drive: float  # the bridge's duty, or the stepper's speed
    state: tuple


class EmulatedRig:
    def __init__(self, rig, port, emulated, lines, backwards, loss, faults, seed):
        self.spec, self.address = rig.spec, port.address
        self._port, self._kind, self._loss = port, (emulated, lines), loss
        system = System(rig_from_dict(rig.to_dict() | {"tick_s": SLICE_S, "delay_s": 0.0}, "rig"))
        if self.spec.stepper:
            system = system.with_parameters(gain=STIFF, top_speed=STIFF)
        self.world = World(system, seed)
        self._motor_sign = -1 if "motor" in backwards else 1
        self._scales = [
            axis.counts_per_unit * (-1 if axis.name in backwards else 1) for axis in self.spec.axes
        ]
        self._mishaps = [parse_mishap(text) for text in faults]
        self._random = random.Random(seed)
        self.chip = Chip(self.spec, *self._kind, self._counts())
        self.history = []
        self.time_s = self.last_answer_s = 0.0
        self.first_armed_s = None
        self.sample = None  # the newest one's fields
        self.lost = self.carried = 0
        self._body = protocol.sample_body(len(self.spec.axes), 1)
        delimiter = b"\n" if lines else b"\0"
        self._up, self._down = protocol.Splitter(delimiter), protocol.Splitter(delimiter)
        self._delimiter = delimiter
        self._host_present = self._delivered = False
        self._active = set()
        self._steps = 0
        self.stopping = False
        self.thread = threading.Thread(target=self.serve, daemon=True)

    @property
    def armed(self):
        return bool(self.sample and self.sample[3] & protocol.ARMED)

    def _counts(self):
        counts = [round(x * k) for x, k in zip(self.world.readings, self._scales, strict=True)]
        return counts[0], counts[-1]

    def _over_wire(self, piece):
        """The piece as it arrives: whole, with a bit flipped, or not at all."""
        data = bytearray(piece + self._delimiter)
        self.carried += 1
        if "silence" in self._active:
            return b""
        if self._random.random() < self._loss:
            self.lost += 1
            data[self._random.randrange(len(piece))] ^= 1 << self._random.randrange(8)
            return bytes(data) * self._random.randrange(2)
        return bytes(data)

    def _hear(self, wait_s):
        """Returns whether the newest sample was answered."""
        answered = False
        for piece in filter(None, self._down.feed(self._port.receive(wait_s))):
            self.chip.feed(self._over_wire(piece))
            body = protocol.unframe(piece)
            answer = self._kind[1] or (body and body[0] in b"ACD")
            if answer:
                self._host_present, self.last_answer_s = True, self.time_s
                tick = self.sample and self.sample[1] & 0xFFFF
                answered |= self._kind[1] or int.from_bytes(body[1:3], "little") == tick
            if body[:1] == b"A" and not body[4] and self.first_armed_s is None:
                self.first_armed_s = self.time_s
        return answered

    def _speak(self, data):
        """Returns whether a new sample reached the host."""
        fresh, out = False, b""
        for piece in self._up.feed(data):
            out += (arrived := self._over_wire(piece))
            body = protocol.unframe(piece)
            if len(body) == self._body.size and body[0] == protocol.SAMPLE:
                before, self.sample = self.sample, self._body.unpack(body)
                self._delivered = before == self.sample and self._delivered
                fresh |= arrived[:-1] == piece and not self._delivered
                self._delivered |= fresh
        if out:
            self._port.send(out)
        return fresh or bool(out and self._kind[1])

    def _move(self):
        io, state, axis = self.chip.io, self.world.state, self.spec.axes[0]
        drive = action = io.duty * self._motor_sign
        if self.spec.stepper:
            drive = (io.steps - self._steps) * self._motor_sign / axis.counts_per_unit / SLICE_S
            action, self._steps = (drive - state[2]) / SLICE_S / STIFF, io.steps
            io.switch_pressed = bool(abs(state[0]) >= 0.98 * axis.limit)
        self.world.step([action], disturbed=self.armed)
        io.counts[:] = self._counts()
        self.history.append(Moment(self.time_s, drive, tuple(state.tolist())))

    def _suffer(self):
        since_s = -1.0 if self.first_armed_s is None else self.time_s - self.first_armed_s
        before, self._active = self._active, {m.kind for m in self._mishaps if m.is_on(since_s)}
        if "reboot" in self._active - before:
            self.chip.close()
            self.chip, self._steps = Chip(self.spec, *self._kind, self._counts()), 0
        self.chip.io.stop_pressed = "button" in self._active

    def serve(self):
        while not self.stopping:
            self._suffer()
            self._move()
            fresh = self._speak(self.chip.run(round(SLICE_S * 1e6)))
            self.time_s += SLICE_S
            if not self._host_present:
                self._hear(SLICE_S)
            elif fresh:
                deadline = time.monotonic() + PATIENCE_S
                while not self._hear(0.05) and self._host_present and not self.stopping:
                    self._host_present = time.monotonic() < deadline

    def pause(self):
        self.stopping = True
        self.thread.join()

    def wait_until(self, condition, seconds=120.0):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the emulated rig never got there"
            time.sleep(0.01)


@contextmanager
def emulated_rig(rig, emulated=True, lines=False, backwards=(), loss=0.0, faults=(), seed=0):
    with ExitStack() as stack:
        bench = EmulatedRig(rig, PtyPort(stack), emulated, lines, backwards, loss, faults, seed)
        bench.thread.start()
        try:
            yield bench
        finally:
            bench.pause()
            bench.chip.close()
