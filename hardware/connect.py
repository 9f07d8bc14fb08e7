"""From an address to a connected rig."""

import re

from hardware.board import Board
from hardware.errors import SwingupError
from hardware.framed import FramedRig
from hardware.greeting import CONNECT_TIMEOUT_S
from hardware.lines import LinesRig
from hardware.links import Link
from hardware.links.serial_port import SerialLink
from hardware.links.zeromq import ZeroMQLink
from hardware.rig import Rig
from hardware.spec import RigSpec

OVERDUE_TICKS = 1.5


def connect(spec: RigSpec, address: str, timeout_s: float = CONNECT_TIMEOUT_S) -> Rig:
    """Open a ZeroMQ endpoint, a serial port or lines:PORT. The rig is left disarmed."""
    if re.fullmatch(r"(?!lines:)[\w.-]+:\d+", address):
        raise SwingupError(f"{address} is not an address. For ZeroMQ, write tcp://{address}.")
    wait_s = OVERDUE_TICKS * spec.tick_s
    lines = address.startswith("lines:")
    link: Link
    if lines:
        link = SerialLink(address.removeprefix("lines:"), spec.lines.baud, wait_s)
    elif "://" in address:
        link = ZeroMQLink(address, wait_s)
    else:
        link = SerialLink(address, spec.board.baud, wait_s)
    try:
        return LinesRig(link, spec, timeout_s) if lines else FramedRig(Board(link, spec, timeout_s))
    except BaseException:
        link.close()
        raise
