"""What the daemon's benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.processes import SWINGUP
from controller.daemon.client import running
from controller.policy.policy import Policy
from controller.training.train import train
from sim.rigfile import load_rig
from sim.system import System


@contextmanager
def workshop(rig: str) -> Iterator[tuple[Path, Policy]]:
    """A temporary folder that holds a newly trained policy.npz, and the control sockets."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_RUNTIME_DIR"] = folder
        policy = train(System(load_rig(rig))).policy
        policy.save(Path(folder, "policy.npz"))
        yield Path(folder), policy


@contextmanager
def daemon(rig: str, folder: Path, address: str, *options: str) -> Iterator[subprocess.Popen[str]]:
    """`swingup run`, once it takes commands. Its stdout has its JSON, and daemon.txt its stderr."""
    files = ["--policy", str(folder / "policy.npz"), "--log", str(folder)]
    command = [*SWINGUP, "run", rig, *files, "--connect", address, "--json", *options]
    with (
        (folder / "daemon.txt").open("w") as said,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=said, text=True) as process,
    ):
        try:
            while not running():
                if process.poll() is not None:
                    sys.exit((folder / "daemon.txt").read_text())
                time.sleep(0.005)
            yield process
        finally:
            process.terminate()
