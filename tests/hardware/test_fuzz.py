"""A million hostile inputs for each frame parser, and the two boards against each other."""

import random
from contextlib import closing

import pytest

from hardware import protocol
from hardware.connect import connect
from hardware.firmware.sketch import SOURCES, config_header
from hardware.protocol import Info, frame, unframe
from hardware.rig import LinkError
from sim.board import BoardCore
from sim.rigfile import load_rig
from tests.hardware.boards import needs_gcc, simulated
from tests.hardware.emulator.chip import CORE, HERE, Chip, run_tool


def crc_table():
    table = []
    for byte in range(256):
        crc = byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ 0x1021 if crc & 0x8000 else crc << 1) & 0xFFFF
        table.append(crc)
    return table


TABLE = crc_table()


def passes_check(piece):
    """COBS and CRC-16 by the textbook, without the libraries."""
    plain, at = b"", 0
    while at < len(piece):
        code = piece[at]
        if at + code > len(piece):
            return False
        plain += piece[at + 1 : at + code]
        at += code
        plain += b"\0" * (code < 255 and at < len(piece))
    crc = 0xFFFF
    for byte in plain[:-2]:
        crc = (crc << 8 & 0xFFFF) ^ TABLE[crc >> 8 ^ byte]
    return len(plain) > 2 and crc.to_bytes(2) == plain[-2:]


def harmed(data, draw):
    at, harm = draw.getrandbits(16) % len(data), draw.getrandbits(3)
    if harm < 3:
        return data[:at] + bytes([data[at] ^ 1 << draw.getrandbits(3)]) + data[at + 1 :]
    if harm < 6:
        return data[:at] + draw.randbytes(harm - 3) + data[at + 1 :]
    return data[:at] if harm == 6 else draw.randbytes(draw.getrandbits(6))


@needs_gcc
@pytest.mark.parametrize("preset", ["cartpole", "cartpole-stepper"])
def test_the_c_parser_under_sanitizers(preset, tmp_path):
    (tmp_path / "config.h").write_text(config_header(load_rig(preset).spec))
    checks = "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"
    paths = "-I", tmp_path, "-I", SOURCES / "core", "-o", tmp_path / "fuzz"
    strict = "-std=c99", "-Wall", "-Wextra", "-Werror"
    run_tool("gcc", "-O2", *strict, *checks, *paths, HERE / "fuzz.c", *CORE)
    failing, failing_while_armed, obeyed = map(int, run_tool(tmp_path / "fuzz").split())
    assert failing > 500_000 and failing_while_armed > 50_000 and obeyed > 10_000


def test_the_python_parser_on_both_ends():
    rig = load_rig("cartpole")
    with simulated(rig) as address, closing(connect(rig.spec, address)) as connected:
        host = connected.board
    core = BoardCore(host.info, 0.05)
    core.arm(False, [])
    draw, splitter = random.Random(0), protocol.Splitter()
    bodies = [protocol.command_body(1).pack(protocol.COMMAND, 0, n * 300) for n in range(1, 100)]
    bodies += [unframe(core.sample()[:-1]), host.info.pack()] * 30
    bodies += [bytes([kind]) + draw.randbytes(n) for kind in b"HDACPisb" for n in range(0, 30, 2)]
    frames = [frame(body) for body in bodies]
    passed = 0
    for n in range(1_000_000):
        for piece in splitter.feed(harmed(frames[n % len(frames)], draw)):
            if body := unframe(piece):
                assert passes_check(piece)
                passed += 1
                core.receive(body)
                Info.unpack(body)
                try:
                    host._accept(body)
                except LinkError as error:
                    assert "rebooted" in str(error)
            elif n % 50 == 0:
                assert not passes_check(piece)
    assert passed > 100


def test_an_endless_frame_takes_bounded_memory():
    splitter = protocol.Splitter()
    for _ in range(1000):
        assert splitter.feed(b"x" * 10_000) == []
    runt, whole = splitter.feed(b"\0" + frame(b"ok"))
    assert len(runt) <= protocol.MAX_FRAME_BYTES and unframe(whole) == b"ok"


@needs_gcc
def test_the_c_core_and_the_python_board_agree_on_random_conversations():
    spec = load_rig("cartpole").spec
    chip, draw = Chip(spec, emulated=False), random.Random(3)
    sample_body = protocol.sample_body(2, 1)
    first = sample_body.unpack(unframe(chip.run(10_000)[:-1]))
    info = Info(0, 0, 1, 1, 10_000, 0, 0, 0, (1.0, 1.0), ("x", "theta"))
    core = BoardCore(info, 0.05, first_tick=first[1])
    epoch, faults = 0, set()
    for _ in range(30_000):
        tick = core.tick - draw.choice([0] * 12 + [1, 2, 11, -1]) & 0xFFFF
        bounds = first[8], draw.choice([0, 100, 200]), 0, 0
        choices = [
            protocol.command_body(1).pack(protocol.COMMAND, tick, draw.choice([-32768, 5, 900])),
            protocol.arm_body(2).pack(
                protocol.ARM, tick, epoch ^ (draw.random() < 0.2), draw.getrandbits(1), *bounds
            ),
            protocol.IDLE_BODY.pack(protocol.IDLE, tick),
            protocol.HELLO_BODY.pack(protocol.HELLO, draw.randrange(3), 7),
        ]
        for body in draw.choices(choices, [30, 4, 1, 1], k=draw.randrange(3)):
            chip.feed(frame(body))
            core.receive(body)
        chip.io.counts[0] = max(-300, min(300, chip.io.counts[0] + draw.randint(-9, 9)))
        chip.io.stop_pressed = core.stop_pressed = draw.random() < 0.01
        chip.io.switch_pressed = core.switch_pressed = draw.random() < 0.01
        core.begin_tick([protocol.signed(first[8] + chip.io.counts[0]), first[9]])
        sent = [body for body in map(unframe, chip.run(10_000).split(b"\0")) if body[:1] == b"s"]
        theirs, ours = sample_body.unpack(sent[0]), sample_body.unpack(unframe(core.sample()[:-1]))
        assert theirs[1:2] + theirs[3:] == ours[1:2] + ours[3:]
        assert len(sent) == 1 + bool(core.doubled_ticks)
        epoch = ours[5]
        faults.add(ours[4])
    assert faults == {0, 1, 2, 3, 4}
