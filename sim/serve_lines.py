"""A simulated board's conversation in lines, as someone's own firmware would hold it."""

import math

from hardware import protocol
from hardware.errors import SwingupError
from hardware.lines import PROBE
from hardware.protocol import FULL_ACTION
from sim.board_bench import Bench
from sim.serve_ports import Port


class LinesTalk:
    def __init__(self, bench: Bench, port: Port) -> None:
        if bench.spec.action_count != 1:
            raise SwingupError("A lines: board takes one action. Leave out --lines.")
        self._bench, self._port = bench, port
        self._splitter = protocol.Splitter(b"\n")
        self.address = f"lines:{port.address}"

    def speak(self) -> bool:
        core, spec = self._bench.core, self._bench.spec
        if "silence" in self._bench.active:
            return False
        positions = [
            n / axis.counts_per_unit for n, axis in zip(core.counts, spec.axes, strict=True)
        ]
        if "nan" in self._bench.active:
            positions[-1] = math.nan
        row = core.tick * spec.tick_s, *positions, core.levels[0] / FULL_ACTION
        self._port.send(",".join(f"{value:.6f}" for value in row).encode() + b"\r\n")
        return True

    def hear(self, data: bytes) -> list[bytes]:
        return self._splitter.feed(data)

    def obey(self, message: bytes) -> bool:
        core = self._bench.core
        try:
            level = round(max(-1.0, min(1.0, float(message))) * FULL_ACTION)
        except ValueError:
            return False
        if "silence" in self._bench.active:
            return False
        # The host's check of the timeout passes as homing, so that mishaps are timed from the run.
        probing = abs(level) <= round(PROBE * FULL_ACTION)
        if level and (not core.armed or (core.homing and not probing)):
            core.arm(probing, [])
        core.receive(protocol.command_body(1).pack(protocol.COMMAND, core.tick & 0xFFFF, level))
        return True
