"""Running a simulated board: by the wall clock, or one tick for each answer."""

import gc
import time
from collections.abc import Callable
from threading import Event

from hardware.errors import SwingupError
from sim.board_bench import Bench
from sim.board_options import BoardOptions
from sim.board_truth import TRUTH
from sim.serve_frames import FramedTalk
from sim.serve_lines import LinesTalk
from sim.serve_ports import PATIENT_WAIT_S, Port, open_port
from sim.system import System

ABANDONED_S = 1.0  # in lockstep, a host that is silent this long has left the drive running
LONG_SILENCE_S = 2.0  # of a link that is down; the rest of it passes by the wall clock
Talk = FramedTalk | LinesTalk


def _in_real_time(bench: Bench, port: Port, talk: Talk, stop: Event) -> None:
    tick_s = bench.spec.tick_s
    due = time.monotonic()
    while not stop.is_set():
        talk.speak()
        # After a stall of this process the board's clock slips, rather than burst.
        due = max(due + tick_s, time.monotonic() + tick_s / 2)
        while True:
            left_s = due - time.monotonic()
            for message in talk.hear(port.receive(min(max(left_s, 0.0), PATIENT_WAIT_S / 2))):
                talk.obey(message)
            if left_s <= 0.0:
                break
        bench.step()


def _in_lockstep(bench: Bench, port: Port, talk: Talk, stop: Event) -> None:
    def advance() -> None:
        bench.step()
        unheard_s = 0.0
        while not talk.speak() and not stop.is_set():
            bench.step()
            if (unheard_s := unheard_s + bench.spec.tick_s) > LONG_SILENCE_S:
                port.receive(bench.spec.tick_s)

    talk.speak()
    answered_at = time.monotonic()
    while not stop.is_set():
        for message in talk.hear(port.receive(PATIENT_WAIT_S)):
            if talk.obey(message):
                advance()
                answered_at = time.monotonic()
        if time.monotonic() - answered_at > ABANDONED_S:
            while bench.moving_by_itself and not stop.is_set():
                advance()


def serve(system: System, options: BoardOptions, ready: Callable[[str], None], stop: Event) -> None:
    """Be a board until `stop` is set. `ready` is given its address once it can answer."""
    if options.bind and (options.pty or options.lines):
        raise SwingupError("A board has one link. Give only one of --bind, --pty and --lines.")
    if options.lines and (options.loss or options.backwards):
        raise SwingupError("--loss and --backwards act on frames only. Leave out --lines.")
    if options.truth:
        TRUTH.check(options.truth)
    with open_port(options) as port:
        bench = Bench(system, options)
        talk = LinesTalk(bench, port) if options.lines else FramedTalk(bench, port, options)
        gc.freeze()  # so that no collection has to walk the compiler's objects
        ready(talk.address)
        (_in_lockstep if options.lockstep else _in_real_time)(bench, port, talk, stop)
    if options.truth:
        bench.truth.save(options.truth)
