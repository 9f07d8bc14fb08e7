"""The daemon's side of logging: it batches ticks, rotates files and replaces a dead logger."""

import json
import math
import os
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from controller.logs.feed import Feed, Kind
from controller.logs.layout import VERSION, Layout, pack_event
from hardware.errors import SwingupError
from sim.rigfile import RigFile

DEFAULT_FOLDER = Path("swingup-logs")
BATCH_S = 0.02
MAX_BACKLOG_BYTES = 32_000_000
STALL_S = 2.0
HAND_OVER_S, CLOSE_TIMEOUT_S = 0.5, 5.0
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 60.0
MCAP_BYTES_A_TICK = 51  # the message's own header, and its entry in the index


@dataclass(frozen=True)
class Rotation:
    part_mb: float = 256.0
    keep: int | None = None  # how many of this run's files to keep; None keeps them all

    def __post_init__(self) -> None:
        if not self.part_mb > 0.0 or (self.keep is not None and self.keep < 1):
            raise SwingupError("--rotate-mb must be more than 0, and --keep-logs at least 1.")


def header_of(rig: RigFile) -> dict[str, Any]:
    """With the plant's names spelled out, so that a reader needn't load the plant."""
    names = {key: getattr(rig.plant, key) for key in ("states", "measured", "actions", "angles")}
    return {"version": VERSION, "rig": rig.to_dict()} | names


def new_log_path(wanted: Path | None, rig_name: str) -> Path:
    """`wanted`, or a fresh name if that is a folder or None. Never an existing file."""
    if wanted is None or wanted.is_dir():
        name = re.sub(r"[^\w-]+", "_", rig_name)[:40]
        stamp = time.strftime("%Y%m%d-%H%M%S")
        wanted = (wanted or DEFAULT_FOLDER) / f"{name}-{stamp}-{secrets.token_hex(2)}.mcap"
    if os.path.lexists(wanted):
        raise SwingupError(f"{wanted} exists, and a log is never overwritten. Use another --log.")
    return wanted.absolute()


class LogWriter:
    """Only `open`, `hand_over`, `sync` and `close` wait for the logger."""

    def __init__(self, path: Path | None, rig: RigFile, rotation: Rotation | None = None) -> None:
        self.path = new_log_path(path, rig.name)
        self.parts: list[Path] = []
        self.header = header_of(rig)
        self.layout = Layout.of(self.header)
        self.failure: str | None = None  # why ticks were lost, if any ever were
        self.on_part: Callable[[], None] = lambda: None  # adds what a new file needs to stand alone
        self.listeners: list[Callable[[Kind, bytes], None]] = []
        self._rotation = rotation or Rotation()
        self._pack = self.layout.record.pack
        self._batch: list[bytes] = []
        self._policy = b""
        self._time_s = 0.0
        self._part_number = self._part_ticks = self._lost_ticks = 0
        self._due = 0.0
        self._stuck_since = math.inf
        self._retry_at: float | None = None
        self._retry_s = FIRST_RETRY_S
        self._feed = Feed("controller.logs.logger", "logger")

    def open(self, **link: object) -> None:
        """Create the file, or raise. `link` is what the header records of the connection."""
        self.header |= link
        self._start_part()
        self._feed.wait_ready()

    @property
    def problem(self) -> str | None:
        """What is wrong with logging, or has been."""
        if time.perf_counter() - self._stuck_since > STALL_S:
            return self.failure or "The logger has stalled. Check the disk."
        return self.failure

    def tick(self, now: float, *fields: float) -> None:
        """Record `layout.fields`, flattened. `now` is from `time.perf_counter`."""
        self._batch.append(self._pack(*fields))
        self._time_s = fields[1]
        if now >= self._due:
            self.flush()

    def event(self, name: str, message: str = "", **details: object) -> None:
        self._send_ticks()
        self._send(Kind.EVENT, pack_event(self._time_s, name, message, details))
        self._feed.pump()

    def policy(self, data: bytes, model: dict[str, Any]) -> None:
        """Record the policy that decides from here on."""
        self._send_ticks()
        self._policy, self.header["model"] = data, model
        self._send(Kind.POLICY, data)
        self.event("policy", model=model)

    def flush(self) -> None:
        now = time.perf_counter()
        self._due = now + BATCH_S
        self._send_ticks()
        self._stuck_since = math.inf if self._feed.pump() else min(self._stuck_since, now)
        if self._feed.backlog_bytes > MAX_BACKLOG_BYTES + 2 * len(self._policy):
            self._feed.abandon("fell too far behind")
        part_bytes = self._part_ticks * (self.layout.record.size + MCAP_BYTES_A_TICK)
        # Each part starts with the policy, so small parts must wait for a logger that is behind.
        has_room = self._feed.backlog_bytes < MAX_BACKLOG_BYTES / 2
        if self._feed.failure:
            self._recover(now)
        elif part_bytes >= self._rotation.part_mb * 1e6 and has_room:
            self._start_part()

    def hand_over(self) -> None:
        """Before arming: get the policy, which may be large, out of the way of the ticks."""
        self.flush()
        self._feed.drain(HAND_OVER_S)

    def sync(self) -> Path:
        """Wait until the file, which is returned, holds every tick so far. Not while armed."""
        self._send_ticks()
        self._feed.send(Kind.SYNC, b"")
        self._feed.wait_ready()
        return self.parts[-1]

    def close(self) -> None:
        self._send_ticks()
        self._feed.close(CLOSE_TIMEOUT_S)
        self.failure = self.failure or self._feed.failure
        self.parts = [part for part in self.parts if part.exists()]

    def _send_ticks(self) -> None:
        if self._batch:
            self._part_ticks += len(self._batch)
            self._lost_ticks += len(self._batch) if self._feed.failure else 0
            self._send(Kind.TICKS, b"".join(self._batch))
            self._batch.clear()

    def _send(self, kind: Kind, payload: bytes) -> None:
        if not self._feed.failure:
            self._feed.send(kind, payload)
        for listener in self.listeners:
            listener(kind, payload)

    def _recover(self, now: float) -> None:
        """Try a new logger and file, less and less often."""
        if self._retry_at is None:
            self.failure = self._feed.failure
            self._retry_at = now + self._retry_s
            self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)
        elif now >= self._retry_at:
            self._retry_at = None
            try:
                self._feed = Feed("controller.logs.logger", "logger")
            except OSError:
                return
            self._start_part()
            lost, self._lost_ticks = self._lost_ticks, 0
            self.event("gap", f"At least {lost} ticks were lost. {self.failure}", ticks=lost)

    def _start_part(self) -> None:
        path = self.path
        while self._part_number and (path == self.path or os.path.lexists(path)):
            self._part_number += 1
            path = self.path.with_stem(f"{self.path.stem}.{self._part_number}")
        self._part_number = self._part_number or 1
        self._part_ticks = 0
        self.parts.append(path)
        # A failing disk makes parts that hold nothing, and those must not push out good ones.
        expired = self.parts[:-keep] if (keep := self._rotation.keep) and not self.failure else []
        del self.parts[: len(expired)]
        header = self.header | {"part": self._part_number}
        order = {"path": str(path), "header": header, "delete": list(map(str, expired))}
        self._feed.send(Kind.HEADER, json.dumps(order).encode())
        if self._policy:
            self._feed.send(Kind.POLICY, self._policy)
        self.on_part()
