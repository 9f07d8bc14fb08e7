"""What one `swingup` command costs as a whole process."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

SWINGUP = [sys.executable, "-m", "controller"]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # over all cores
    megabytes: float  # at its peak, which starts from this process's: so measure before growing
    printed: str


def whole_process(*arguments, check=True, **environment):
    began, command = time.perf_counter(), [*SWINGUP, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status and check:
        sys.exit(f"swingup {arguments[0]} failed: {printed}")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - began, cpu_s, usage.ru_maxrss / 1024, printed)
