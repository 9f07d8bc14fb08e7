"""Readiness and watchdog notices, as sd_notify(3) describes them."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

PATIENCE_US = 180_000_000


def notify(*assignments: str) -> None:
    """Does nothing outside systemd, and never waits."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            abstract = address.startswith("@")
            channel.sendto(
                "\n".join(assignments).encode(), "\0" + address[1:] if abstract else address
            )


@contextmanager
def patient_watchdog() -> Iterator[None]:
    """Homing keeps the loop away for longer than a useful watchdog would wait."""
    usual = os.environ.get("WATCHDOG_USEC")
    if usual:
        notify(f"WATCHDOG_USEC={PATIENCE_US}")
    try:
        yield
    finally:
        if usual:
            notify(f"WATCHDOG_USEC={usual}")
