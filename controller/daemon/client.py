"""Finding a running daemon and asking it something. `stop` must be quick: import nothing heavy."""

import json
import re
import socket
import struct
from pathlib import Path
from typing import Any

from hardware.errors import SwingupError
from hardware.folders import private, runtime_folder

NAME_PATTERN = re.compile(r"\w[\w-]{0,31}", re.ASCII)
NOTABLE_MISMATCH = 0.05
PROMPT_S = 5.0
PATIENT_S = 200.0  # for what may home the rig or compile a policy


def socket_folder() -> Path:
    return private(runtime_folder() / "run")


def socket_path(name: str) -> Path:
    if not NAME_PATTERN.fullmatch(name):
        raise SwingupError(f"A daemon's name is up to 32 letters, digits, - and _; got {name!r}.")
    return socket_folder() / f"{name}.sock"


def running() -> list[str]:
    """The names of this user's daemons. One that was killed leaves a socket that refuses."""
    names = []
    for path in sorted(socket_folder().glob("*.sock")):
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(str(path))
            except (ConnectionRefusedError, FileNotFoundError):
                continue
            except BlockingIOError:
                pass  # busy, and so alive
        names.append(path.stem)
    return names


def choose(name: str | None, every: bool = False) -> list[str]:
    """The daemon called `name`, or else the only one; or with `every`, all of them."""
    names = running()
    if not names:
        raise SwingupError("No daemon of yours is running. Start one with `swingup run`.")
    if name in names:
        return [name]
    if name is None and (every or len(names) == 1):
        return names
    problem = f"No daemon is called {name}" if name else "Several daemons are running"
    raise SwingupError(f"{problem}. Choose with --name: {', '.join(names)}.")


def ask(name: str | None, command: str, **arguments: object) -> dict[str, Any]:
    """Send one command. Returns the daemon's status once it is done, or raises its refusal."""
    return _exchange(choose(name)[0], command, arguments)


def ask_each(
    name: str | None, every: bool, command: str, **arguments: object
) -> list[dict[str, Any]]:
    """Like `ask`, for each of `choose(name, every)`. One that fails doesn't spare the others."""
    replies, failures = [], []
    for chosen in choose(name, every):
        try:
            replies.append(_exchange(chosen, command, arguments))
        except SwingupError as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return replies


def _exchange(name: str, command: str, arguments: dict[str, object]) -> dict[str, Any]:
    try:
        with socket.socket(socket.AF_UNIX) as channel:
            _connect(channel, socket_path(name))
            channel.settimeout(PATIENT_S if command in ("arm", "load") else PROMPT_S)
            channel.sendall(json.dumps({"command": command} | arguments).encode() + b"\n")
            with channel.makefile("rb") as lines:
                reply: dict[str, Any] = json.loads(lines.readline())
    except (OSError, ValueError) as error:
        raise SwingupError(
            f"The daemon {name} doesn't answer ({error}). If it has stalled or ended, "
            "its board has stopped the motor; start it again."
        ) from None
    if "error" in reply:
        raise SwingupError(reply["error"])
    return reply


def _connect(channel: socket.socket, path: Path) -> None:
    """With a timeout set from Python, connecting to a busy daemon fails instead of queueing."""
    channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", int(PROMPT_S), 0))
    channel.connect(str(path))


def describe(status: dict[str, Any]) -> str:
    """A status, for people."""
    if not (timing := status.get("timing")):  # a command other than `run`
        return f"{status['name']}: {status['state']}, at {status['address']}"
    lines = [
        f"{status['name']}: {headline(status)}",
        f"  rig     {status['rig']} at {status['address']}",
        f"  policy  {status['policy']}",
        f"  log     {status['log']}",
        f"  timing  {timing['ticks']:,} ticks, {timing['missed']:,} missed; "
        f"{timing['median_us']:.0f} µs median, {timing['p99_us']:.0f} µs p99; "
        f"{'real-time' if status['realtime'] else 'ordinary'} priority",
    ]
    if abs((ratio := status["omega2_ratio"] or 1.0) - 1.0) > NOTABLE_MISMATCH:
        lines.append(f"  pole    its ω² is {ratio:.2f} times the model's")
    if status["target"]:
        lines.append(f"  target  {status['target']:+g}")
    if status["page"]:
        lines.append(f"  page    {status['page']}")
    if fault := status["fault"]:
        lines.append(f"  fault   {fault['name']}: {fault['message']}")
    lines += [f"  warning {warning}" for warning in status["warnings"]]
    return "\n".join(lines)


def headline(status: dict[str, Any]) -> str:
    if status["state"] != "armed":
        return str(status["state"])
    return "armed, balancing" if status["balanced"] else "armed, heading for the goal"
