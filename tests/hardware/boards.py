"""Boards for tests to talk to, each served by a thread over a real socket or pty."""

import queue
import threading
import time
from contextlib import contextmanager

import pytest

from hardware import protocol
from sim.board_options import BoardOptions
from sim.rigfile import load_rig, rig_from_dict
from sim.serve_loop import serve
from sim.system import System
from tests.hardware.emulator.chip import missing
from tests.hardware.emulator.rig import emulated_rig

needs_gcc = pytest.mark.skipif(bool(missing(False)), reason=str(missing(False)))
needs_emulator = pytest.mark.skipif(bool(missing(True)), reason=str(missing(True)))


def rig_with(preset="cartpole", **changes):
    """A preset with some keys changed. A dictionary is merged into the table of its name."""
    data = load_rig(preset).to_dict()
    for key, value in changes.items():
        data[key] = data.get(key, {}) | value if isinstance(value, dict) else value
    return rig_from_dict(data, preset)


@contextmanager
def simulated(rig, lockstep=True, **options):
    addresses, stop = queue.Queue(), threading.Event()
    arguments = System(rig), BoardOptions(lockstep=lockstep, **options), addresses.put, stop
    thread = threading.Thread(target=serve, args=arguments, daemon=True)
    thread.start()
    try:
        yield addresses.get(timeout=120)
    finally:
        stop.set()
        thread.join()


@contextmanager
def board_of_kind(kind, rig, faults=()):
    if kind in ("zeromq", "pty"):
        # The tick and the clock both wrap early in each test.
        with simulated(rig, pty=kind == "pty", faults=faults, first_tick=2**32 - 30) as address:
            yield address
    else:
        with emulated_rig(rig, emulated=kind == "uno", faults=faults) as bench:
            yield bench.address


def drive(rig, action, ticks):
    """Hold one action, and return the samples."""
    samples = []
    for _ in range(ticks):
        samples.append(rig.read())
        rig.write([action])
    return samples


def overhear(board, until):
    """Every sample's fields, unanswered, up to the first that `until` accepts."""
    body = protocol.sample_body(len(board.spec.axes), board.spec.action_count)
    splitter, heard, deadline = protocol.Splitter(), [], time.monotonic() + 30
    while time.monotonic() < deadline:
        for piece in map(protocol.unframe, splitter.feed(board.link.receive())):
            if len(piece) == body.size:
                heard.append(body.unpack(piece))
                if until(heard[-1]):
                    return heard
    raise AssertionError(f"never heard it; the last samples were {heard[-3:]}")
