"""The control socket: one line of JSON in, one out, served away from the loop."""

import fcntl
import json
import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import IO, Any

from controller.daemon.client import socket_path
from hardware.errors import SwingupError

MAX_REQUEST_BYTES = 8192
REQUEST_TIMEOUT_S = 0.5
REQUESTS_A_SECOND = 50.0
ACCEPT_PAUSE_S = 0.002  # bounds the threads, and the interpreter's time, that a flood can take

Request = dict[str, Any]


def _claim(name: str) -> IO[bytes] | None:
    """The lock ends with its process, however that ends."""
    lock = socket_path(name).with_suffix(".lock").open("wb")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


class ControlServer:
    def __init__(self, name: str | None, rig_name: str) -> None:
        """With no `name`, it takes the rig's, numbered if that is in use."""
        stem = re.sub(r"\W+", "-", rig_name, flags=re.ASCII)[:24].strip("-") or "rig"
        names = [name] if name else (f"{stem}-{n}" if n > 1 else stem for n in count(1))
        for self.name in names:
            if lock := _claim(self.name):
                break
        else:
            raise SwingupError(f"A daemon called {name} is running. Choose another --name.")
        self._lock = lock
        self._path = socket_path(self.name)
        self._path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        self._closing = False
        self._answering: set[threading.Thread] = set()
        self._allowance, self._allowance_at = REQUESTS_A_SECOND, time.monotonic()

    def start(self, handle: Callable[[Request], dict[str, Any]]) -> None:
        self._handle = handle
        try:
            self._listener.bind(str(self._path))
        except OSError as error:
            raise SwingupError(
                f"Can't make the socket {self._path}: {error}. Set XDG_RUNTIME_DIR to a short path."
            ) from None
        self._path.chmod(0o600)
        self._listener.listen(32)
        threading.Thread(target=self._accept, name="control", daemon=True).start()

    def close(self) -> None:
        self._closing = True
        self._path.unlink(missing_ok=True)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes `accept`
        self._listener.close()
        deadline = time.monotonic() + REQUEST_TIMEOUT_S
        for thread in self._answering.copy():
            thread.join(max(deadline - time.monotonic(), 0.0))
        self._lock.close()

    def _accept(self) -> None:
        while not self._closing:
            with suppress(OSError, RuntimeError):  # closed, or out of descriptors or threads
                client, _ = self._listener.accept()
                threading.Thread(target=self._answer, args=(client,), daemon=True).start()
            time.sleep(ACCEPT_PAUSE_S)

    def _answer(self, client: socket.socket) -> None:
        self._answering.add(threading.current_thread())
        with client, suppress(OSError):
            try:
                request = _receive(client)
                if request["command"] != "stop":
                    self._spend_allowance()
                reply = self._handle(request)
            except SwingupError as error:
                reply = {"error": str(error)}
            except Exception as error:  # whatever a request sets off, the loop must go on
                reply = {"error": f"The daemon could not do that ({error!r})."}
            client.sendall(json.dumps(reply).encode() + b"\n")
        self._answering.discard(threading.current_thread())

    def _spend_allowance(self) -> None:
        now = time.monotonic()
        earned, self._allowance_at = (now - self._allowance_at) * REQUESTS_A_SECOND, now
        self._allowance = min(self._allowance + earned, REQUESTS_A_SECOND)
        if self._allowance < 1.0:
            raise SwingupError(f"Too many requests. Send at most {REQUESTS_A_SECOND:g} a second.")
        self._allowance -= 1.0


def _receive(client: socket.socket) -> Request:
    form = f'Send one line of JSON, such as {{"command": "status"}}, within {REQUEST_TIMEOUT_S} s.'
    deadline, data = time.monotonic() + REQUEST_TIMEOUT_S, b""
    try:
        while b"\n" not in data:
            client.settimeout(max(deadline - time.monotonic(), 1e-3))
            if not (more := client.recv(MAX_REQUEST_BYTES)):
                break
            data += more
            if len(data) > MAX_REQUEST_BYTES:
                raise SwingupError(f"The request is over {MAX_REQUEST_BYTES} bytes. {form}")
        request = json.loads(data.partition(b"\n")[0])
    except (TimeoutError, ValueError, RecursionError):
        request = None
    if not isinstance(request, dict) or not isinstance(request.get("command"), str):
        raise SwingupError(f"The request is malformed. {form}")
    return request
