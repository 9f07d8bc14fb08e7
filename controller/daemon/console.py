"""What `run` prints as it goes, from a thread, because a terminal or a pipe can block."""

import math
import os
import queue
import shutil
import sys
import threading
from contextlib import suppress
from typing import Any

from controller.daemon.client import headline

MAX_WAITING = 100
CLEAR_LINE = "\r\x1b[K"


def status_line(status: dict[str, Any]) -> str:
    parts = [f"{status['seconds']:7.1f} s", headline(status)]
    for name, value in status["positions"].items():
        if value is not None:
            angle = name in status["angles"]
            parts.append(
                f"{name} {math.degrees(value):+6.1f}°" if angle else f"{name} {value:+.3f}"
            )
    if status["value"] is not None:
        parts.append(f"V {status['value']:+.2f}")
    timing = status["timing"]
    return "  ".join([*parts, f"p99 {timing['p99_us']:.0f} µs", f"missed {timing['missed']}"])


class Console:
    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._live = sys.stderr.isatty() and not quiet
        self._waiting: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._print, name="console", daemon=True)
        self._thread.start()

    def say(self, message: str) -> None:
        if not self._quiet and self._waiting.qsize() < MAX_WAITING:
            self._waiting.put(f"{CLEAR_LINE * self._live}{message}\n")

    def show(self, status: dict[str, Any]) -> None:
        if self._live and self._waiting.empty():
            width = shutil.get_terminal_size().columns - 1
            self._waiting.put(CLEAR_LINE + status_line(status)[:width])

    def close(self) -> None:
        self._waiting.put(CLEAR_LINE * self._live)
        self._waiting.put(None)
        self._thread.join(1.0)

    def _print(self) -> None:
        # Not through sys.stderr, whose lock a blocked thread would still hold at exit.
        while (text := self._waiting.get()) is not None:
            with suppress(OSError):
                os.write(2, text.encode(errors="replace"))
