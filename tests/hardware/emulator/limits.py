"""Loading an emulated chip: a host that answers every tick, while the encoders spin."""

import itertools
from typing import NamedTuple

from hardware import protocol
from hardware.greeting import hello
from tests.hardware.emulator.chip import Chip

SLICE_US = 250


class Load(NamedTuple):
    ticks: int
    late_answers: int
    jitter_us: int
    lost_counts: int
    flagged: int  # illegal steps that the board counted
    steps: int

    @property
    def holds(self):
        return not (self.late_answers or self.lost_counts or self.flagged)


def load_chip(spec, rates, seconds=0.5):
    """`rates` are the motor's and the pole's encoders' counts a second. Full action is held."""
    chip, splitter, body = Chip(spec), protocol.Splitter(), protocol.sample_body(2, 1)
    chip.run(2000)
    chip.feed(hello(0))
    samples = []
    for now_us in range(0, round(seconds * 1e6) + 40_000, SLICE_US):
        spun_s = min(max(now_us / 1e6 - 0.02, 0.0), seconds)
        chip.io.counts[:] = [round(rate * spun_s) for rate in rates]
        for piece in map(protocol.unframe, splitter.feed(chip.run(SLICE_US))):
            if len(piece) != body.size or (fields := body.unpack(piece)) in samples[-1:]:
                continue
            samples.append(fields)
            tick = fields[1] & 0xFFFF
            answer = protocol.command_body(1).pack(protocol.COMMAND, tick, protocol.FULL_ACTION)
            if not fields[3] & protocol.ARMED:
                answer = protocol.arm_body(2).pack(protocol.ARM, tick, fields[5], 0, 0, 0, 0, 0)
            chip.feed(protocol.frame(answer))
    chip.close()
    tick_us, last = round(spec.tick_s * 1e6), samples[-1]
    truth = chip.io.steps if spec.stepper else chip.io.counts[0], chip.io.counts[1]
    # A stepper is still running, and has gone on for up to two ticks since its last sample.
    leeway = (
        round(2 * spec.tick_s * spec.stepper.top_speed * spec.axes[0].counts_per_unit)
        if spec.stepper
        else 0
    )
    missing = round((seconds + 0.04) / spec.tick_s) - 1 - len(samples)
    return Load(
        len(samples),
        sum(fields[6] != 1 for fields in samples[4:]) + max(0, missing),
        max(abs(b[2] - a[2] - tick_us) for a, b in itertools.pairwise(samples[4:])),
        max(0, abs(truth[0] - last[8]) - leeway) + abs(truth[1] - last[9]),
        last[7],
        chip.io.steps,
    )
