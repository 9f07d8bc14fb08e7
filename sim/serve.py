"""A simulated board in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hardware.errors import SwingupError
from hardware.schema import validated
from sim.board_options import BoardOptions
from sim.model import Model
from sim.rigfile import RigFile, load_rig, rig_from_dict

EXIT_S = 30.0


class Address(str):
    """An address that also knows the process behind it, for those who want to signal it."""

    pid: int


@contextmanager
def simulator(
    rig: RigFile | str | Path, model: Model | None = None, **options: object
) -> Iterator[Address]:
    """Start a board, and yield its address. `options` are the fields of `BoardOptions`."""
    rig = rig if isinstance(rig, RigFile) else load_rig(rig)
    job = {
        "rig": rig.to_dict(),
        "folder": rig.folder and str(rig.folder),
        "model": model and model.model_dump(mode="json"),
        "options": validated(BoardOptions, options, "simulator").model_dump(mode="json"),
    }
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "sim.serve"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
        start_new_session=True,  # Ctrl-C is for the host, which then stops the drive in order
    ) as process:
        assert process.stdin and process.stdout
        try:
            print(json.dumps(job), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline() or "{}")
            if "address" not in reply:
                raise SwingupError(reply.get("error", "The simulator failed to start; see above."))
            address = Address(reply["address"])
            address.pid = process.pid
            yield address
        finally:
            process.terminate()
            process.send_signal(signal.SIGCONT)
            try:
                process.wait(EXIT_S)
            except subprocess.TimeoutExpired:
                process.kill()


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _serve_parent() -> None:
    from sim.serve_loop import serve
    from sim.system import System

    def reply(**message: str) -> None:
        print(json.dumps(message), flush=True)

    def outlive_nobody() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    job = json.loads(sys.stdin.readline())
    stop = stop_on_signals()
    threading.Thread(target=outlive_nobody, daemon=True).start()
    try:
        rig = rig_from_dict(job["rig"], "simulator", job["folder"] and Path(job["folder"]))
        system = System(rig, job["model"] and Model(**job["model"]))
        serve(system, BoardOptions(**job["options"]), lambda address: reply(address=address), stop)
    except SwingupError as error:
        reply(error=str(error))


if __name__ == "__main__":
    _serve_parent()
