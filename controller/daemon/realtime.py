"""Keeping the scheduler, the garbage collector and other threads out of the loop's way."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIORITY = 40  # below the kernel's interrupt threads, at 50, which carry the samples
SWITCH_INTERVAL_S = 1e-4  # how long another Python thread may keep the loop waiting


def _link_threads() -> list[int]:
    """ZeroMQ moves its messages in threads of its own, and the loop waits for them."""
    found = []
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # the thread has ended
            if name.read_text().startswith("ZMQbg"):
                found.append(int(name.parent.name))
    return found


@contextmanager
def _priority() -> Iterator[bool]:
    raised = []
    # Only Linux has these, and it allows them only to some users.
    with suppress(AttributeError, OSError):
        if os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK == os.SCHED_OTHER:
            for thread in (0, *_link_threads()):
                policy = os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
                os.sched_setscheduler(thread, policy, os.sched_param(PRIORITY))
                raised.append(thread)
    try:
        yield hasattr(os, "SCHED_RESET_ON_FORK") and os.sched_getparam(0).sched_priority > 0
    finally:
        for thread in raised:
            with suppress(OSError):
                policy = os.SCHED_OTHER | os.SCHED_RESET_ON_FORK
                os.sched_setscheduler(thread, policy, os.sched_param(0))


@contextmanager
def undisturbed() -> Iterator[bool]:
    """Run the calling thread as a control loop. Yields whether it has real-time priority."""
    collecting, interval_s = gc.isenabled(), sys.getswitchinterval()
    gc.disable()
    gc.freeze()  # so that a collection, when the loop allows one, skips all that exists now
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    try:
        with _priority() as granted:
            yield granted
    finally:
        sys.setswitchinterval(interval_s)
        gc.unfreeze()
        if collecting:
            gc.enable()
