"""The daemon's side of the viewer process. A slow viewer loses ticks, and delays none."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from controller.logs.feed import Feed, Kind
from controller.logs.writer import header_of
from sim.rigfile import RigFile

MAX_BACKLOG_BYTES = 1 << 16


@dataclass(frozen=True)
class ViewOptions:
    page: bool = False
    port: int = 0  # 0 takes any free one
    telemetry: str | None = None  # a ZeroMQ endpoint to publish on


class ViewerLink:
    def __init__(self, options: ViewOptions, daemon_name: str, rig: RigFile) -> None:
        self.url: str | None = None
        self._feed = Feed("controller.view.viewer", "viewer")
        order = asdict(options) | {"name": daemon_name, "header": header_of(rig)}
        self.pass_on(Kind.HEADER, json.dumps(order).encode())

    @property
    def failure(self) -> str | None:
        return self._feed.failure

    def wait_ready(self) -> None:
        self.url = self._feed.wait_ready() or None

    def pass_on(self, kind: Kind, payload: bytes) -> None:
        feed = self._feed
        if kind != Kind.POLICY and not feed.failure and feed.backlog_bytes < MAX_BACKLOG_BYTES:
            feed.send(kind, payload)
        feed.pump()

    def show(self, status: dict[str, Any]) -> None:
        self.pass_on(Kind.STATUS, json.dumps(status).encode())

    def close(self) -> None:
        self._feed.close(1.0)
