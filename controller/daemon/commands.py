"""The requests that a daemon takes. Checking and loading happen here, away from the loop."""

import threading
from functools import partial
from typing import Any

from controller.daemon.control import Request
from controller.daemon.loop import Loaded
from controller.daemon.service import Daemon
from controller.policy.file import load_policy
from hardware.errors import SwingupError

_loading = threading.Lock()


def _number(request: Request, key: str) -> float:
    if type(value := request.get(key)) not in (int, float):
        raise SwingupError(f"{request['command']} needs a number as {key!r}.")
    return float(value)  # type: ignore[arg-type]


def _text(request: Request, key: str) -> str:
    if not isinstance(value := request.get(key), str):
        raise SwingupError(f"{request['command']} needs text as {key!r}.")
    return value


def _load(daemon: Daemon, path: str) -> None:
    if not _loading.acquire(blocking=False):
        raise SwingupError("Another policy is being loaded. Try again in a moment.")
    try:
        loaded = Loaded.of(load_policy(path, daemon.session.rig_file))
        daemon.between_ticks(partial(daemon.swap, loaded, path))
    except SwingupError as error:
        raise SwingupError(f"{error} The daemon keeps its policy.") from None
    finally:
        _loading.release()


def handle(daemon: Daemon, request: Request) -> dict[str, Any]:
    """Do what `request` asks, and return the status after it."""
    match request["command"]:
        case "status":
            pass
        case "stop":
            daemon.halt(leave=request.get("exit") is True)
        case "arm":
            daemon.between_ticks(daemon.arm)
        case "load":
            _load(daemon, _text(request, "path"))
        case "target":
            daemon.between_ticks(partial(daemon.move_target, _number(request, "position")))
        case "push":
            axis, speed = _text(request, "axis"), _number(request, "speed")
            daemon.between_ticks(partial(daemon.session.push, axis, speed))
        case other:
            raise SwingupError(
                f"There is no command {other[:40]!r}. Use status, stop, arm, load, target or push."
            )
    return daemon.status()
