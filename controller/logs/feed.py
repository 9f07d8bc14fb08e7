"""A pipe from the control loop to a helper process, which can never hold the loop up."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from itertools import islice

from hardware.errors import SwingupError

PIPE_BYTES = 1 << 20
START_TIMEOUT_S = 20.0
_FRAME = struct.Struct("<BI")
_READY = "ready "


class Kind(IntEnum):
    HEADER = 1
    TICKS = 2
    EVENT = 3
    POLICY = 4
    STATUS = 5
    SYNC = 6


class Feed:
    """The daemon's end. What the helper hasn't taken yet waits here, uncopied."""

    def __init__(self, module: str, title: str) -> None:
        self.backlog_bytes = 0
        self._backlog: deque[bytes | memoryview] = deque()
        self.failure: str | None = None
        self._title = title
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for the daemon, which then closes the pipe
        )
        assert self._process.stdin
        assert self._process.stdout
        self._pipe, self._replies = self._process.stdin, self._process.stdout
        os.set_blocking(self._pipe.fileno(), False)
        with suppress(AttributeError, OSError):  # only Linux can widen a pipe
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def send(self, kind: Kind, payload: bytes) -> None:
        self._backlog.extend((_FRAME.pack(kind, len(payload)), payload))
        self.backlog_bytes += _FRAME.size + len(payload)

    def pump(self) -> bool:
        """Pass on as much as the pipe takes now. Returns whether the helper is keeping up."""
        if self.failure:
            return False
        backlog = self._backlog
        try:
            taken = os.writev(self._pipe.fileno(), list(islice(backlog, 256)) or [b""])
        except BlockingIOError:
            return False
        except BrokenPipeError:
            self.abandon("died")
            return False
        self.backlog_bytes -= taken
        while backlog and len(backlog[0]) <= taken:
            taken -= len(backlog.popleft())
        if taken:
            backlog[0] = memoryview(backlog[0])[taken:]
        return True

    def wait_ready(self) -> str:
        """Wait for the helper's next `announce`, or raise its reason for failing."""
        self.drain(START_TIMEOUT_S)
        if not self.failure and select.select([self._replies], [], [], START_TIMEOUT_S)[0]:
            reply = self._replies.readline().decode().strip("\n")
            if reply.startswith(_READY):
                return reply.removeprefix(_READY)
            self.failure = reply
        self.abandon("does not answer")
        self._process.wait()
        raise SwingupError(self.failure)

    def abandon(self, what_happened: str) -> None:
        """End the helper without waiting, and keep its last words as `failure`."""
        self._process.kill()
        said: list[str] = []
        if not self._replies.closed:
            os.set_blocking(self._replies.fileno(), False)
            said = (self._replies.read(1 << 16) or b"").decode().splitlines()
        reasons = (line for line in said if not line.startswith(_READY))
        self.failure = self.failure or next(reasons, f"The {self._title} {what_happened}.")
        self._backlog.clear()
        self.backlog_bytes = 0
        self._pipe.close()
        self._replies.close()

    def close(self, timeout_s: float) -> None:
        """Hand over the backlog and wait for the helper to finish."""
        self.drain(timeout_s)
        self._pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if self._backlog else timeout_s)
        if self._process.returncode != 0:
            self.abandon("stalled" if self._process.returncode is None else "died")
        self._replies.close()

    def drain(self, timeout_s: float) -> None:
        """Hand over the backlog, unless the helper takes nothing for `timeout_s`."""
        while self._backlog and not self.failure:
            if not select.select([], [self._pipe], [], timeout_s)[1]:
                return
            self.pump()


def batches(pause_s: float) -> Iterator[list[tuple[Kind, bytes]]]:
    """The helper's end: what has arrived, until the daemon closes the pipe or dies.

    Sleeping between reads, rather than waiting on the pipe, spares the loop a wake-up call.
    """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd signals every process of a service
    pending = bytearray()
    while data := os.read(sys.stdin.fileno(), PIPE_BYTES):
        pending += data
        batch = []
        while len(pending) >= _FRAME.size:
            kind, length = _FRAME.unpack_from(pending)
            if len(pending) < (end := _FRAME.size + length):
                break
            batch.append((Kind(kind), bytes(pending[_FRAME.size : end])))
            del pending[:end]
        yield batch
        if len(data) < 1 << 14:
            time.sleep(pause_s)


def announce(detail: str = "") -> None:
    """Tell the daemon that this helper has started, or caught up."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{_READY}{detail}\n".encode())


def give_up(reason: str) -> None:
    """Tell the daemon why this helper ends, and end."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{reason}\n".encode(errors="replace"))
    os._exit(1)
