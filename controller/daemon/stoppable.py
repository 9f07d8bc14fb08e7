"""Letting `swingup stop` reach a command that moves a rig without being the daemon."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from controller.daemon.control import ControlServer, Request
from hardware.errors import SwingupError


@contextmanager
def stoppable(rig_name: str, address: str, activity: str) -> Iterator[None]:
    """Enter this in the main thread. `stop` and SIGTERM then do what Ctrl-C does."""

    def handle(request: Request) -> dict[str, object]:
        stopping = request["command"] == "stop"
        if stopping:
            signal.pthread_kill(main_thread, signal.SIGTERM)
        elif request["command"] != "status":
            raise SwingupError(f"{server.name} is {activity}, and takes only status and stop.")
        state = "stopping" if stopping else activity
        return {"name": server.name, "pid": os.getpid(), "state": state, "address": address}

    main_thread = threading.get_ident()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with closing(ControlServer(None, rig_name)) as server:
            server.start(handle)
            yield
    finally:
        signal.signal(signal.SIGTERM, before)
