"""Finding serial ports, and asking one what is on it."""

from contextlib import closing
from typing import NamedTuple

from serial.tools import list_ports

from hardware.calibration import calibration_path
from hardware.greeting import greet
from hardware.links.serial_port import SerialLink
from hardware.protocol import CALIBRATED, VERSION

PROBE_TIMEOUT_S = 4.0


class Port(NamedTuple):
    port: str
    description: str
    usb_id: str | None


class Identity(NamedTuple):
    port: str
    protocol: int
    axes: tuple[str, ...]
    tick_s: float
    drive: str
    calibrated: bool


def find_ports() -> list[Port]:
    """USB ports first. Nothing is opened, since opening a port reboots an Arduino."""
    ports = [
        Port(
            p.device,
            p.description,
            f"{p.vid:04x}:{p.pid:04x}" if p.vid and p.pid else None,
        )
        for p in list_ports.comports()
    ]
    return sorted(ports, key=lambda port: (port.usb_id is None, port.port))


def probe(port: str, baud: int) -> Identity:
    """Send nothing but hellos. Raises LinkError if no swingup board answers."""
    with closing(SerialLink(port, baud, wait_s=0.02)) as link:
        info = greet(link, PROBE_TIMEOUT_S)
    drive = "stepper" if info.top_step_rate else "DC motor"
    calibrated = bool(info.flags & CALIBRATED) or calibration_path(info.board_id).exists()
    return Identity(port, VERSION, info.axis_names, info.tick_us / 1e6, drive, calibrated)
