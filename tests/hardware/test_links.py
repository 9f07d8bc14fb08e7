"""The host's side of a link, against boards that misbehave as real ones do."""

import os
import signal
import threading
import time
from collections import deque
from contextlib import ExitStack, closing, contextmanager

import pytest

from hardware import protocol
from hardware.connect import connect
from hardware.errors import SwingupError
from hardware.protocol import Info, frame, unframe
from hardware.rig import LinkError
from sim.board import BoardCore
from sim.serve import simulator
from sim.serve_ports import PtyPort
from tests.commands import swingup_error, swingup_json
from tests.hardware.boards import drive, rig_with, simulated

INFO = Info(0, protocol.CALIBRATED, 1, 1, 10_000, 1, 0, 0, (1000.0, 1000.0), ("x", "theta"))
SPEC = rig_with().spec


@contextmanager
def on_pty(behave):
    """`behave(port, stop)` runs in a thread. Yields the port's name, and a way to unplug it."""
    stop = threading.Event()
    with ExitStack() as stack:
        port = PtyPort(stack)
        thread = threading.Thread(target=behave, args=(port, stop), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        yield port.address, stack.close


def free_running(deaf_s=0.0, latency_s=0.0, cores=None):
    """A board by the wall clock. `latency_s` is a USB adapter's timer, which holds bytes back."""

    def behave(port, stop):
        stop.wait(deaf_s)
        port.receive(0.0)
        core, splitter, held = BoardCore(INFO, 0.25), protocol.Splitter(), b""
        (cores if cores is not None else []).append(core)
        tick_at = flush_at = time.monotonic()
        while not stop.is_set():
            for body in filter(None, map(unframe, splitter.feed(port.receive(0.001)))):
                held += core.receive(body)
            if (now := time.monotonic()) >= tick_at:
                core.begin_tick([core.tick, 0])
                held, tick_at = held + core.sample(), tick_at + 0.01
            if held and now >= flush_at:
                port.send(held)
                held, flush_at = b"", now + latency_s

    return behave


def test_the_hello_is_repeated_while_an_arduino_reboots():
    with on_pty(free_running(deaf_s=1.0)) as (port, _), closing(connect(SPEC, port)) as rig:
        assert not rig.read().armed


def test_an_ftdi_latency_timer_is_measured_and_its_remedy_named():
    with on_pty(free_running(latency_s=0.016)) as (port, _), closing(connect(SPEC, port)) as rig:
        assert rig.round_trip_s > 0.005
        with pytest.raises(SwingupError, match="latency timer"):
            rig.arm()
        assert not rig.read().armed


def test_a_steady_delay_on_the_wire_is_measured_in_ticks():
    def behave(port, stop):
        core, splitter, in_flight = BoardCore(INFO, 0.05), protocol.Splitter(), deque([b""] * 2)
        while not stop.wait(0.01):
            in_flight.append(port.receive(0.5))
            bodies = filter(None, map(unframe, splitter.feed(in_flight.popleft())))
            replies = b"".join(map(core.receive, bodies))
            core.begin_tick([0, 0])
            port.send(replies + core.sample())

    spec = rig_with(board={"timeout_s": 0.25}).spec
    with on_pty(behave) as (port, _), closing(connect(spec, port)) as rig:
        assert rig.echo_ticks == rig.delay_ticks == 3
        rig.arm()
        assert [sample.applied[0] for sample in drive(rig, 1.0, 5)] == [0, 0, 0, 1, 1]


def test_a_slow_reader_gets_the_newest_sample():
    cores = []
    with on_pty(free_running(cores=cores)) as (port, _), closing(connect(SPEC, port)) as rig:
        first = rig.read().tick
        while cores[0].tick < first + 40:
            time.sleep(0.01)
        assert rig.read().tick >= first + 39


def test_a_slow_reader_gets_the_newest_sample_on_zeromq():
    with simulated(rig_with(), lockstep=False) as address, closing(connect(SPEC, address)) as rig:
        first = rig.read().tick
        time.sleep(0.5)
        assert rig.read().tick > first + 2


def test_a_pulled_cable_is_an_error_and_closing_is_not():
    with on_pty(free_running()) as (port, unplug):
        rig = connect(SPEC, port)
        unplug()
        with pytest.raises(LinkError, match="unplugged"):
            drive(rig, 0.0, 100)
        rig.close()
        rig.disarm()


def test_a_host_keeps_its_command_alive_only_briefly_when_samples_stop():
    heard = []

    def behave(port, stop):
        core, splitter = BoardCore(INFO, 0.05), protocol.Splitter()
        while not stop.is_set():
            for body in filter(None, map(unframe, splitter.feed(port.receive(0.01)))):
                port.send(core.receive(body))
                if body[0] == protocol.COMMAND:
                    heard.append(body)
                elif body[0] == protocol.HELLO:
                    port.send(core.sample())
                elif int.from_bytes(body[1:3], "little") == core.tick:  # not for a frame's copy
                    core.begin_tick([0, 0])
                    port.send(core.sample())

    with on_pty(behave) as (port, _), closing(connect(SPEC, port)) as rig:
        rig.arm()
        with pytest.raises(LinkError, match="fell silent"):
            drive(rig, 0.5, 10)
    assert 4 <= heard.count(heard[-1]) <= 8


@pytest.mark.parametrize(
    ("says", "message"),
    [
        (b"", "No board answered"),
        (b"0.01,0.0,3.14,0\n", "lines:PORT"),
        (frame(b"i\x02 a later layout"), "speaks protocol 2"),
    ],
)
def test_what_is_not_our_board_is_told_apart(says, message):
    def behave(port, stop):
        while not stop.wait(0.01):
            port.send(says)

    with on_pty(behave) as (port, _), pytest.raises(SwingupError, match=message):
        connect(SPEC, port, timeout_s=0.5)


def test_bad_addresses_are_named(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for address, message in [
        (f"{tmp_path}/ttyUSB9", "no such port"),
        (f"{tmp_path}/notes", "Check that it is a serial port"),
        (f"ipc://{tmp_path}/absent", "`swingup sim` is running"),
        ("tcp://127.0.0.1", "is not an endpoint"),
    ]:
        with pytest.raises(SwingupError, match=message):
            connect(SPEC, address, timeout_s=0.2)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_simulator_that_dies_is_an_error_and_no_hang():
    with simulator("cartpole", lockstep=True) as address, closing(connect(SPEC, address)) as rig:
        rig.arm()
        os.kill(address.pid, signal.SIGKILL)
        with pytest.raises(LinkError, match="fell silent"):
            drive(rig, 0.0, 10_000)


def test_actions_are_clipped_and_nan_stops_the_drive():
    with simulated(rig_with()) as address, closing(connect(SPEC, address)) as rig:
        rig.arm()
        assert drive(rig, -7.0, 3)[-1].applied == (-1.0,)
        with pytest.raises(SwingupError, match="The action was nan"):
            drive(rig, float("nan"), 1)
        assert not rig.read().armed


def test_ports_lists_and_asks(tmp_path):
    assert isinstance(swingup_json("ports")["ports"], list)
    with simulated(rig_with("cartpole-stepper"), pty=True) as port:
        found = swingup_json("ports", port)
    assert (found["drive"], found["axes"], found["tick_s"]) == ("stepper", ["x", "theta"], 0.01)
    assert "no such port" in swingup_error("ports", tmp_path / "ttyUSB9")
