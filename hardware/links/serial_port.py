"""The link to a board on a serial port, which is held exclusively."""

import errno
import fcntl
import os
import select
import termios
from contextlib import suppress

import serial

from hardware.rig import LinkError

CHUNK_BYTES = 4096
NEARLY_FULL_BYTES = 256  # after a read this long, more may be waiting behind it
MAX_DRAINED_BYTES = 1_000_000
BUSY_REMEDY = "another program has it. Stop the other swingup, or close the serial monitor"
REMEDIES = {
    errno.ENOENT: "there is no such port. Plug the board in; `swingup ports` lists the ports",
    errno.EACCES: "permission denied. Join the port's group (dialout or uucp), and log in again",
    errno.EAGAIN: BUSY_REMEDY,
    errno.EBUSY: BUSY_REMEDY,
}


class SerialLink:
    advice = "Check the cable, the board's power and firmware, and the rig file's baud."

    def __init__(self, port: str, baud: int, wait_s: float) -> None:
        self.address = port
        self._wait_s = wait_s
        try:
            self._port = serial.Serial(port, baud, timeout=0, exclusive=True)
        except (OSError, ValueError, termios.error) as error:
            unknown = f"{error}. Check that it is a serial port; `swingup ports` lists them"
            remedy = REMEDIES.get(getattr(error, "errno", 0), unknown)
            raise LinkError(f"Can't open {port}: {remedy}.") from None
        self._fd = self._port.fileno()
        with suppress(OSError):
            # pyserial's lock is only advisory; this one keeps serial monitors out too. A pty,
            # which has no modem lines, is spared: there the lock would outlive a killed host.
            _ = self._port.cts
            fcntl.ioctl(self._fd, termios.TIOCEXCL)
        with suppress(ValueError, NotImplementedError):
            self._port.set_low_latency_mode(True)

    def receive(self) -> bytes:
        data = b""
        wait_s = self._wait_s
        try:
            while select.select((self._fd,), (), (), wait_s)[0]:
                if not (chunk := os.read(self._fd, CHUNK_BYTES)):
                    raise self._lost()
                data += chunk
                if len(chunk) < NEARLY_FULL_BYTES or len(data) > MAX_DRAINED_BYTES:
                    break
                wait_s = 0.0
        except BlockingIOError:
            pass
        except OSError:
            raise self._lost() from None
        return data

    def send(self, data: bytes) -> None:
        try:
            os.write(self._fd, data)
        except BlockingIOError:
            pass
        except OSError:
            raise self._lost() from None

    def _lost(self) -> LinkError:
        return LinkError(
            f"Lost {self.address}: the board was unplugged, or another program is reading the "
            "port. Check the cable, and close any serial monitor."
        )

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()
