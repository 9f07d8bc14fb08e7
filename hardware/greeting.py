"""The hello that opens every connection, and the check that the board suits the rig."""

import math
import time

from hardware import protocol
from hardware.errors import SwingupError
from hardware.links import Link
from hardware.protocol import Info
from hardware.rig import LinkError
from hardware.spec import RigSpec

CONNECT_TIMEOUT_S = 8.0  # opening its port reboots an Arduino, and a simulator may be starting
RETRY_S = 0.05
HANDOVER_S = 0.5  # time for a board to notice that its last host has left


def hello(nonce: int) -> bytes:
    """The leading zero ends any garbage that the board has heard."""
    return b"\0" + protocol.frame(protocol.HELLO_BODY.pack(protocol.HELLO, protocol.VERSION, nonce))


def greet(link: Link, timeout_s: float = CONNECT_TIMEOUT_S) -> Info:
    """Repeat the hello until the board answers. Pauses grow, to let a bootloader time out."""
    splitter = protocol.Splitter()
    start = time.monotonic()
    sent_at, pause_s, busy_since = -math.inf, RETRY_S, math.inf
    heard = False
    while (now := time.monotonic()) < min(start + timeout_s, busy_since + HANDOVER_S):
        if now - sent_at >= pause_s:
            link.send(hello(0))
            sent_at, pause_s = now, 2 * pause_s
        if data := link.receive():
            heard, pause_s = True, RETRY_S
        for body in filter(None, map(protocol.unframe, splitter.feed(data))):
            if body[0] == protocol.BUSY:
                busy_since = min(busy_since, now)
            elif body[0] == protocol.INFO and len(body) > 1:
                if body[1] != protocol.VERSION:
                    raise SwingupError(
                        f"The board at {link.address} speaks protocol {body[1]}, and this swingup "
                        f"speaks {protocol.VERSION}. Upload the sketch from `swingup firmware RIG`."
                    )
                if info := Info.unpack(body):
                    return info
    if busy_since < math.inf:
        raise LinkError(f"Another program is driving the rig at {link.address}. Stop it first.")
    if heard:
        raise LinkError(
            f"{link.address} sends data, but does not answer as a swingup board. Flash it with "
            "`swingup firmware`, and check the rig file's baud; for your own firmware, connect "
            "to lines:PORT."
        )
    raise LinkError(f"No board answered at {link.address} in {timeout_s:g} s. {link.advice}")


def step_settings(spec: RigSpec) -> tuple[int, int]:
    """A stepper's acceleration and top speed in steps, or zeros for a DC motor."""
    if spec.stepper is None:
        return 0, 0
    steps = spec.axes[0].counts_per_unit
    return round(spec.stepper.acceleration * steps), round(spec.stepper.top_speed * steps)


def check_board(info: Info, spec: RigSpec, address: str) -> None:
    def drive(acceleration: int, rate: int) -> str:
        return f"a stepper at {acceleration} steps/s² and {rate} steps/s" if rate else "a DC motor"

    for what, found, wanted in (
        ("axes", ", ".join(info.axis_names), ", ".join(axis.name for axis in spec.axes)),
        ("number of actions", info.action_count, spec.action_count),
        ("tick", f"{info.tick_us / 1000:g} ms", f"{round(spec.tick_s * 1e6) / 1000:g} ms"),
        ("drive", drive(info.step_acceleration, info.top_step_rate), drive(*step_settings(spec))),
    ):
        if found != wanted:
            raise SwingupError(
                f"The board at {address} differs from the rig {spec.name} in its {what}: {found}, "
                f"against {wanted}. Use one rig file for both, in `swingup firmware` or "
                "`swingup sim`."
            )
