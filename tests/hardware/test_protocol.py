"""Frames, and the example bytes in the docs."""

import re
from binascii import crc_hqx
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from hardware import protocol
from hardware.protocol import Info, frame, unframe
from sim.board import BoardCore

PAGE = (Path(__file__).parents[2] / "docs/protocol.md").read_text()
EXAMPLES = {
    name: (bytes.fromhex(body), bytes.fromhex(wire))
    for name, body, wire in re.findall(r"^\| (\w+).* \| `([\w ]+)` \| `([\w ]+)` \|$", PAGE, re.M)
}


def test_the_documented_bodies_make_the_documented_frames():
    assert len(EXAMPLES) == 6
    assert f"{crc_hqx(b'123456789', 0xFFFF):#06X}".replace("X", "x") in PAGE
    for body, wire in EXAMPLES.values():
        assert frame(body) == wire


def test_a_board_holds_the_documented_conversation():
    info = Info(0, 0, 1, 1, 10_000, 0x12345678, 0, 0, (14537.0, 381.97186), ("x", "theta"))
    board = BoardCore(info, 0.05, first_tick=299)
    assert board.receive(EXAMPLES["Hello"][0]) == EXAMPLES["Info"][1]
    board.receive(EXAMPLES["Idle"][0])
    board.receive(EXAMPLES["Arm"][0])
    board.begin_tick([-250, 1200])
    assert board.sample() == EXAMPLES["Sample"][1]
    board.receive(EXAMPLES["Command"][0])
    board.begin_tick([-250 + 4317, 1200])
    assert board.levels == (-16384,)
    board.begin_tick([-250 + 4318, 1200])
    assert board.fault == protocol.POSITION_LIMIT


@given(st.lists(st.binary(min_size=1, max_size=600)), st.binary(), st.integers(1, 50))
def test_frames_survive_garbage_before_them_and_any_chunking(bodies, garbage, size):
    stream = garbage + b"\0" + b"".join(map(frame, bodies))
    splitter = protocol.Splitter()
    pieces = [p for at in range(0, len(stream), size) for p in splitter.feed(stream[at:][:size])]
    assert [unframe(piece) for piece in pieces[len(pieces) - len(bodies) :]] == bodies


@given(st.integers(), st.integers(-(2**31), 2**31 - 1))
def test_differences_are_right_across_a_wrap(start, step):
    assert protocol.signed((start + step) % 2**32 - start % 2**32) == step
