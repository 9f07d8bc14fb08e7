"""From an address to a connected rig."""

from hardware.board import Board
from hardware.framed import FramedRig
from hardware.greeting import CONNECT_TIMEOUT_S
from hardware.links import Link
from hardware.links.serial_port import SerialLink
from hardware.links.zeromq import ZeroMQLink
from hardware.rig import Rig
from hardware.spec import RigSpec

OVERDUE_TICKS = 1.5


def open_link(address: str, baud: int, tick_s: float) -> Link:
    wait_s = OVERDUE_TICKS * tick_s
    return ZeroMQLink(address, wait_s) if "://" in address else SerialLink(address, baud, wait_s)


def connect(spec: RigSpec, address: str, timeout_s: float = CONNECT_TIMEOUT_S) -> Rig:
    """Open a ZeroMQ endpoint, a serial port or lines:PORT. The rig is left disarmed."""
    link = open_link(address, spec.board.baud, spec.tick_s)
    try:
        return FramedRig(Board(link, spec, timeout_s))
    except BaseException:
        link.close()
        raise
