"""Running `swingup` as a user does, in a process of its own."""

import json
import subprocess
import sys

SWINGUP = [sys.executable, "-m", "controller"]


def swingup(*arguments, cwd=None, timeout=240):
    command = [*SWINGUP, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=timeout)


def swingup_json(*arguments, **options):
    done = swingup(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def swingup_error(*arguments, **options):
    """The message of a command that must fail cleanly."""
    done = swingup(*arguments, **options)
    assert done.returncode != 0, done.stdout
    assert "Traceback" not in done.stderr, done.stderr
    return done.stderr
