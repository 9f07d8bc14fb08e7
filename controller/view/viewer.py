"""The viewer's process: it turns the daemon's feed into the live page and telemetry."""

import json
import math
from contextlib import ExitStack
from typing import Any, Protocol

from controller.logs.feed import Kind, announce, batches, give_up
from controller.logs.layout import Layout, unpack_event
from hardware.errors import SwingupError

PAUSE_S = 0.02
MAX_TICKS_AT_ONCE = 500  # a lockstep run outpaces any viewer


class Outlet(Protocol):
    def ticks(self, ticks: list[dict[str, Any]]) -> None: ...
    def event(self, event: dict[str, Any]) -> None: ...
    def status(self, status: dict[str, Any]) -> None: ...


def without_nan(value: Any) -> Any:
    """JSON has no NaN, and both browsers and PlotJuggler refuse a message with one."""
    if isinstance(value, dict):
        return {key: without_nan(member) for key, member in value.items()}
    return value if math.isfinite(value) else None


def open_outlets(order: dict[str, Any], resources: ExitStack) -> list[Outlet]:
    outlets: list[Outlet] = []
    url = ""
    if order["telemetry"]:
        from controller.view.telemetry import Telemetry

        outlets.append(Telemetry(order["telemetry"], resources))
    if order["page"]:
        from controller.view.server import PageServer

        outlets.append(page := PageServer(order["port"], order["name"], order["header"]))
        url = page.url
    announce(url)
    return outlets


def watch(resources: ExitStack) -> None:
    outlets: list[Outlet] = []
    layout = Layout((), (), ())
    for batch in batches(PAUSE_S):
        records = b"".join(payload for kind, payload in batch if kind == Kind.TICKS)
        newest = records[-MAX_TICKS_AT_ONCE * layout.record.size :]
        if ticks := [without_nan(tick) for tick in layout.decode(newest)]:
            for outlet in outlets:
                outlet.ticks(ticks)
        for kind, payload in batch:
            if kind == Kind.HEADER:
                order = json.loads(payload)
                layout, outlets = Layout.of(order["header"]), open_outlets(order, resources)
            elif kind == Kind.STATUS:
                for outlet in outlets:
                    outlet.status(json.loads(payload))
            elif kind == Kind.EVENT:
                time_s, name, message, _ = unpack_event(payload)
                for outlet in outlets if message else ():
                    outlet.event({"time": time_s, "name": name, "message": message})


if __name__ == "__main__":
    try:
        with ExitStack() as stack:
            watch(stack)
    except SwingupError as error:
        give_up(str(error))
