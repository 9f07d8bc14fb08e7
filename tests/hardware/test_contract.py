"""What every board must do: the simulator on both links, the C core, and the emulated Uno."""

import itertools
import random
from contextlib import ExitStack, closing

import pytest

from hardware import protocol
from hardware.board import EPOCH, FAULT, FLAGS, TICK, TIME
from hardware.connect import connect
from hardware.errors import SwingupError
from hardware.rig import LinkError
from sim.rigfile import load_rig
from tests.hardware.boards import (
    board_of_kind,
    drive,
    needs_emulator,
    needs_gcc,
    overhear,
    rig_with,
)

KINDS = [
    "zeromq",
    "pty",
    pytest.param("core", marks=needs_gcc),
    pytest.param("uno", marks=needs_emulator),
]
FREE = [None, None]


@pytest.fixture(params=KINDS)
def open_board(request):
    with ExitStack() as stack:

        def opened(preset="cartpole", faults=()):
            rig = load_rig(preset)
            address = stack.enter_context(board_of_kind(request.param, rig, faults))
            return stack.enter_context(closing(connect(rig.spec, address))).board

        yield opened


def command(tick, level):
    return protocol.frame(protocol.command_body(1).pack(protocol.COMMAND, tick & 0xFFFF, level))


def is_safe(fields):
    return not fields[FLAGS] & protocol.ARMED and fields[-1] == 0


def test_it_boots_disarmed_and_obeys_no_command(open_board):
    board = open_board()
    for _ in range(10):
        sample = board.read()
        board.link.send(command(sample.tick, 30000))
        board._answered = True
        assert (sample.armed, sample.applied, sample.fault) == (False, (0.0,), None)


def test_samples_are_numbered_and_timed_and_echo_the_answers(open_board):
    board = open_board()
    board.arm(FREE)
    actions = [random.Random(k).uniform(-1, 1) for k in range(60)]
    samples = [drive(board, action, 1)[0] for action in actions]
    assert board.echo_ticks == 1
    assert [sample.applied[0] for sample in samples[1:]] == pytest.approx(actions[:-1], abs=2e-5)
    for before, after in itertools.pairwise(samples):
        assert after.tick == before.tick + 1
        assert after.time_s - before.time_s == pytest.approx(0.01, abs=2e-4)
        assert abs(after.positions[0] - before.positions[0]) < 0.01


def test_silence_makes_it_safe_in_50_ms_until_it_is_armed_on_purpose(open_board):
    board = open_board()
    epoch = board._fields[EPOCH]
    board.arm(FREE)
    drive(board, 0.5, 5)
    last_answered_us = board._fields[TIME]
    heard = overhear(board, is_safe)
    assert heard[0][-1] > 16000
    assert protocol.signed(heard[-1][TIME] - last_answered_us) <= 50_100
    assert heard[-1][FAULT] == protocol.COMMAND_TIMEOUT

    # Neither a command nor a late copy of the old arming starts it again.
    tick = heard[-1][TICK]
    board.link.send(command(tick, 30000))
    tick = board.read().tick
    stale = protocol.arm_body(2).pack(protocol.ARM, tick & 0xFFFF, epoch, 0, 0, 0, 0, 0)
    board.link.send(protocol.frame(stale))
    for sample in drive(board, 0.5, 10):
        assert (sample.applied, sample.fault.name) == ((0.0,), "command_timeout")

    board.arm(FREE)
    sample = drive(board, 0.5, 3)[-1]
    assert sample.armed and sample.fault is None and sample.applied[0] > 0.49


def test_corrupt_and_outdated_commands_move_nothing(open_board):
    board = open_board()
    board.arm(FREE)
    drive(board, 0.0, 20)
    tick = board.read().tick
    flipped = bytearray(command(tick, 30000))
    flipped[4] ^= 0x10
    board.link.send(bytes(flipped) + command(tick - 15, 30000) + command(tick + 100, 30000))
    heard = overhear(board, is_safe)
    assert {fields[-1] for fields in heard} == {0}


def test_it_finds_the_frames_again_after_garbage(open_board):
    board = open_board()
    board.arm(FREE)
    garbage = random.Random(1)
    for _ in range(20):
        board.read()
        board.link.send(garbage.randbytes(garbage.randrange(70)) + b"\0")
        board.write([0.25])
    assert board.read().applied[0] == pytest.approx(0.25, abs=1e-4)


def test_disarming_is_at_once_and_no_fault(open_board):
    board = open_board()
    board.arm(FREE)
    drive(board, 0.5, 5)
    board.read()
    board.disarm()
    sample = board.read()
    assert (sample.armed, sample.applied, sample.fault) == (False, (0.0,), None)


def test_a_limit_latches_and_then_lets_the_rig_come_back_but_go_no_further(open_board):
    board = open_board()
    board.count_from_here()
    reaches = [0.05, None]
    board.arm(reaches)
    samples = drive(board, 0.6, 80)
    first = next(sample for sample in samples if sample.fault)
    assert first.fault.name == "position_limit" and 0.05 <= first.positions[0] < 0.054
    assert first.applied == samples[-1].applied == (0.0,)
    board.arm(reaches)
    assert drive(board, 0.6, 20)[-1].fault.name == "position_limit"
    board.arm(reaches)
    back = drive(board, -0.4, 40)[-1]
    assert back.armed and back.positions[0] < 0.045


def test_the_stop_button_latches_and_bars_arming_while_held(open_board):
    board = open_board(faults=["button:0.1:0.3"])
    board.arm(FREE)
    sample = drive(board, 0.3, 15)[-1]
    assert (sample.applied, sample.fault.name) == ((0.0,), "stop_button")
    with pytest.raises(SwingupError, match="stop button"):
        board.arm(FREE)
    assert drive(board, 0.3, 40)[-1].fault.name == "stop_button"
    board.arm(FREE)
    assert board.read().armed


def test_a_stepper_brakes_when_its_host_falls_silent(open_board):
    board = open_board("cartpole-stepper")
    board.arm(FREE)
    drive(board, 0.5, 10)
    heard = overhear(board, is_safe)
    assert next(fields for fields in heard if fields[FAULT])[-1] == -protocol.FULL_ACTION
    board.link.send(command(heard[-1][TICK], 0))
    standing = drive(board, 0.0, 10)[2:]
    assert len({sample.positions[0] for sample in standing}) == 1


def test_a_stepper_stops_short_of_its_limit(open_board):
    board = open_board("cartpole-stepper")
    board.count_from_here()
    board.arm([0.2, None])
    last = drive(board, 1.0, 60)[-1]
    assert last.fault.name == "position_limit"
    assert 0.19 < last.positions[0] < 0.21


def test_a_reboot_is_noticed_and_leaves_the_drive_off(open_board):
    board = open_board(faults=["reboot:0.1"])
    board.arm(FREE)
    with pytest.raises(LinkError, match="rebooted"):
        drive(board, 0.3, 30)
    board.link.close()
    with closing(connect(board.spec, board.link.address)) as again:
        assert (again.read().armed, again.read().applied) == (False, (0.0,))
    board.link.send = len  # it is closed already


def test_a_second_host_is_refused_and_disturbs_nothing(open_board):
    board = open_board()
    before = drive(board, 0.0, 1)[0]
    with pytest.raises(LinkError, match=r"[Aa]nother program"):
        connect(board.spec, board.link.address)
    board.arm(FREE)
    sample = drive(board, 0.2, 3)[-1]
    assert sample.armed and sample.tick > before.tick


@pytest.mark.parametrize(
    ("other", "named"),
    [
        (lambda: rig_with(tick_s=0.02), "tick: 10 ms, against 20 ms"),
        (lambda: load_rig("pendulum"), "axes: x, theta, against theta"),
        (lambda: load_rig("cartpole-stepper"), "drive: a DC motor, against a stepper"),
    ],
)
@pytest.mark.parametrize("kind", KINDS[:3])
def test_a_board_for_another_rig_is_refused(kind, other, named):
    with (
        board_of_kind(kind, load_rig("cartpole")) as address,
        pytest.raises(SwingupError, match=named),
    ):
        connect(other().spec, address)
