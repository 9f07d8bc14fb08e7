"""`lines:PORT`, against small boards that share no code with the simulator."""

import math
import os
import select
import threading
import tty
from collections import deque
from contextlib import closing, contextmanager

import pytest

from hardware.connect import connect
from hardware.errors import SwingupError
from hardware.rig import LinkError
from sim.board_truth import read_truth
from sim.rigfile import load_rig
from sim.serve import simulator
from tests.commands import swingup_json
from tests.hardware.boards import drive, rig_with, simulated


def plain(time_s, x, applied):
    return f"{time_s:.3f},{x:.5f},3.14159,{applied:.2f}\r\n"


class OwnBoard:
    """Waits for each answer, and takes a tick without one when told that it may."""

    def __init__(self, line=plain, timeout_ticks=5, delay_ticks=1, ended=False, time_s=0.0):
        self.line, self.timeout_ticks, self.ended, self.time_s = line, timeout_ticks, ended, time_s
        self.queue = deque([0.0] * delay_ticks)
        self.x, self.heard, self.stopping = 0.0, [], False

    def serve(self, port):
        os.write(port, b"42,1\r\nPendulum v2 ready\r\ntime,x,theta,applied\r\n")
        wanted = last = 0.0
        silent = 0
        while not self.stopping:
            starting = self.queue[0] if self.queue else last
            os.write(
                port, self.line(self.time_s, self.x, last if self.ended else starting).encode()
            )
            # Patient with a host that is answering, and quick through its test of silence.
            probing = abs(wanted) == 0.02 and starting == wanted
            if select.select([port], [], [], 0.03 if probing or silent else 0.5)[0]:
                self.heard += os.read(port, 4096).split()
                wanted, silent = float(self.heard[-1]), 0
            elif (silent := silent + 1) >= self.timeout_ticks:
                wanted = 0.0
            self.queue.append(wanted)
            last = self.queue.popleft()
            self.x += 0.01 * last
            self.time_s += 0.01


@contextmanager
def served(board):
    port, far_end = os.openpty()
    tty.setraw(far_end)
    thread = threading.Thread(target=board.serve, args=(port,), daemon=True)
    thread.start()
    try:
        yield f"lines:{os.ttyname(far_end)}"
    finally:
        board.stopping = True
        thread.join()
        os.close(port)
        os.close(far_end)


@contextmanager
def connected(board, rig=None):
    with served(board) as address, closing(connect((rig or rig_with()).spec, address, 1.5)) as up:
        yield up


@pytest.mark.parametrize(("delay", "ended"), [(0, True), (1, False), (1, True), (3, False)])
def test_the_echo_is_measured_and_the_delay_is_not_overstated(delay, ended):
    board = OwnBoard(delay_ticks=delay, ended=ended)
    with connected(board) as rig:
        assert max(abs(float(number)) for number in board.heard) <= 0.02
        assert rig.echo_ticks == delay + ended
        assert delay - 1 <= rig.delay_ticks <= delay
        rig.arm()
        applied = [drive(rig, k / 100 + 0.1, 1)[0].applied[0] for k in range(12)]
    assert applied[-1] == pytest.approx((11 - rig.echo_ticks) / 100 + 0.1)


@pytest.mark.parametrize("timeout_ticks", [30, math.inf])
def test_a_board_without_a_prompt_timeout_is_refused_and_left_at_zero(timeout_ticks):
    board = OwnBoard(timeout_ticks=timeout_ticks)
    with served(board) as address:
        with pytest.raises(SwingupError, match="no command timeout"):
            connect(rig_with().spec, address)
        while board.heard[-1] != b"0":
            threading.Event().wait(0.01)
    assert max(float(number) for number in board.heard) == 0.02


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (lambda t, x, a: plain(t, x, 0.0), "`applied` column says 0"),
        (lambda t, x, a: plain(1000 * t, x, a), r"tick is 10 s .* time = \"ms\""),
        (
            lambda t, x, a: f"{t:.2f},{x},{a}\n",
            "prints '.*', and should print time,x,theta,applied",
        ),
    ],
)
def test_a_board_that_prints_the_wrong_thing_is_told_so(line, message):
    with pytest.raises(SwingupError, match=message), connected(OwnBoard(line)):
        pass


def test_the_rig_file_maps_columns_units_and_scale():
    def line(time_s, x, applied):
        return f"{applied:.0f}; 17; -10.0;\t{time_s * 1e6:.0f}; 25.0\n"

    lines = {
        "columns": ["applied", "volts", "theta", "time", "x"],
        "units": {"time": "us", "theta": "-DEG", "x": "cm"},
        "offsets": {"theta": math.pi},
        "action_scale": 255,
    }
    board = OwnBoard(line, timeout_ticks=1)
    with connected(board, rig_with(lines=lines)) as rig:
        rig.arm()
        sample = drive(rig, 0.4, 3)[-1]
    assert sample.positions == pytest.approx((0.25, math.radians(190)))
    assert sample.applied == pytest.approx((0.4,))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ({"columns": ["time", "x", "applied"]}, "lines.columns: name theta"),
        ({"units": {"x": "furlong"}}, "lines.units.x: use m, cm"),
        ({"offsets": {"angle": 1.0}}, "lines.offsets.angle: unknown key"),
    ],
)
def test_a_wrong_lines_table_is_named(lines, message):
    with pytest.raises(SwingupError, match=message), connected(OwnBoard(), rig_with(lines=lines)):
        pass


def test_the_clock_may_wrap_but_not_restart():
    wrap_s = 2**32 / 1e6
    board = OwnBoard(lambda t, x, a: plain(t % wrap_s, x, a), time_s=wrap_s - 0.8)
    with connected(board) as rig:
        samples = drive(rig, 0.0, 100)
        assert samples[0].time_s < wrap_s < samples[-1].time_s
        assert samples[-1].time_s - samples[0].time_s == pytest.approx(0.99, abs=0.05)
        board.time_s = 0.0
        with pytest.raises(LinkError, match="rebooted"):
            drive(rig, 0.0, 5)


def test_the_limit_and_a_stall_of_the_host_are_latched():
    board = OwnBoard()
    with connected(board) as rig:
        rig.arm()
        last = drive(rig, 1.0, 40)[-1]
        assert (last.fault.name, last.applied, last.armed) == ("position_limit", (0.0,), False)
        rig.arm()
        assert drive(rig, -0.5, 10)[-1].armed
        board.time_s += 0.2
        last = drive(rig, -0.5, 5)[-1]
        assert (last.fault.name, last.applied) == ("command_timeout", (0.0,))


def test_disarming_does_not_put_a_waiting_board_out_of_step():
    rig = load_rig("cartpole")
    with simulated(rig, lines=True) as address, closing(connect(rig.spec, address)) as up:
        for _ in range(5):
            up.arm()
            samples = [drive(up, k / 100, 1)[0] for k in range(3, 13)]
            assert [s.applied[0] for s in samples[1:]] == pytest.approx(
                [k / 100 for k in range(3, 12)], abs=1e-4
            )
            up.disarm()
            up.disarm()


def test_a_second_host_is_refused():
    with served(OwnBoard()) as address, closing(connect(rig_with().spec, address)):  # noqa: SIM117
        with pytest.raises(LinkError, match="another program"):
            connect(rig_with().spec, address)


def test_a_disarmed_stepper_is_braked():
    rig = load_rig("cartpole-stepper")
    with simulated(rig, lines=True) as address, closing(connect(rig.spec, address)) as up:
        up.arm()
        drive(up, 0.5, 10)
        up.disarm()
        samples = drive(up, 0.5, 80)
    assert samples[-1].positions[0] == pytest.approx(samples[-10].positions[0], abs=3e-4)


def test_run_balances_a_pendulum_over_lines(policy_file, tmp_path):
    with simulator("pendulum", lines=True, lockstep=True, truth=tmp_path / "t.npz") as address:
        arguments = "--policy", policy_file("pendulum"), "--connect", address, "--seconds", 8
        assert swingup_json("run", "pendulum", *arguments, cwd=tmp_path)["balanced"]
    assert math.cos(read_truth(tmp_path / "t.npz").states[780, 0]) > 0.99
