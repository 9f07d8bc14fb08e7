"""Running `swingup run` in the background, and waiting on what it reports."""

import itertools
import os
import subprocess
import time
from contextlib import contextmanager

from controller.daemon.client import ask, running
from tests.commands import SWINGUP

_numbers = itertools.count()


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.03)
    return result


class Running:
    def __init__(self, process, name):
        self.process, self.name = process, name

    def ask(self, command="status", **arguments):
        return ask(self.name, command, **arguments)

    def until(self, condition=lambda status: True, **expected):
        """The first status that has the `expected` entries and meets `condition`."""

        def met():
            status = self.ask()
            return expected.items() <= status.items() and condition(status) and status

        return wait_for(met)

    def after_ticks(self, ticks):
        goal = self.ask()["timing"]["ticks"] + ticks
        return self.until(lambda status: status["timing"]["ticks"] >= goal)

    def helper(self, module):
        """The process id of the daemon's logger or viewer."""
        table = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,args="], text=True)
        rows = (line.split() for line in table.splitlines())
        return next(int(r[0]) for r in rows if int(r[1]) == self.process.pid and module in r[-1])

    def finish(self):
        """Its exit code, stdout and stderr."""
        out, err = self.process.communicate(timeout=60)
        assert "Traceback" not in err, err
        return self.process.returncode, out, err


@contextmanager
def daemon(rig, policy, address, folder, *options, **popen):
    name = f"test-{os.getpid()}-{next(_numbers)}"
    command = [*SWINGUP, "run", rig, "--policy", policy, "--connect", address, "--log", folder]
    command = [*map(str, [*command, *options]), "--name", name, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes | popen) as process:
        try:
            wait_for(lambda: name in running() or process.poll() is not None)
            assert process.poll() is None, process.communicate()
            yield Running(process, name)
        finally:
            process.kill()
