"""Commands to a running daemon."""

import json
import math
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from controller import load_policy
from controller.cli.shortcut import take_shortcut
from controller.daemon.client import socket_path
from controller.daemon.progress import Progress
from controller.daemon.target import Target
from controller.logs.reader import read_log
from controller.logs.replay import replay
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from sim.serve import simulator
from sim.system import System
from tests.commands import swingup, swingup_error, swingup_json
from tests.daemons import daemon, wait_for


@pytest.fixture(scope="module")
def shared(policy_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("control")
    with (
        simulator("cartpole", lockstep=True) as address,
        daemon("cartpole", policy_file("cartpole"), address, folder) as running,
    ):
        yield running


@pytest.fixture
def running(shared):
    shared.ask("arm")
    shared.until(balanced=True)
    return shared


def exchange(name, data):
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(str(socket_path(name)))
        channel.sendall(data)
        with channel.makefile() as lines:
            return json.loads(lines.readline())


def test_stop_disarms_until_arm(running):
    assert "armed, balancing" in swingup("status").stdout
    assert swingup_json("stop")["state"] == "connected"
    assert not running.after_ticks(200)["armed"]
    assert swingup_json("arm")["state"] == "armed"
    running.until(balanced=True)


def test_the_shortcut_imports_nothing_heavy_and_leaves_odd_forms_to_the_parser(running):
    script = "import sys, controller.cli.shortcut as s; assert s.take_shortcut(sys.argv[1:])"
    command = [sys.executable, "-X", "importtime", "-c", script, "status", "--name", running.name]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(running.name)
    assert not {"numpy", "numba", "pydantic", "typer", "zmq"} & set(done.stderr.split())
    odd = [], ["stop", "--help"], ["stop", "--name"], ["status", "--exit"], ["arm"]
    assert not any(map(take_shortcut, odd))


def test_load_swaps_the_policy_without_dropping_the_pole(running, policy_file, tmp_path):
    falls, other = running.ask()["falls"], load_policy(policy_file("cartpole"))
    other.function.theta[:] *= 0.9
    other.save(tmp_path / "other.npz")
    assert swingup_json("load", "other.npz", cwd=tmp_path)["policy"] == str(tmp_path / "other.npz")
    status = running.after_ticks(300)
    assert (status["balanced"], status["falls"]) == (True, falls)
    wait_for(lambda: len(read_log(status["log"])) >= status["timing"]["ticks"])
    log = read_log(status["log"])
    assert len(log.policies) == 2
    assert replay(log).to_dict()["identical"]


def test_a_bad_policy_is_refused_and_the_old_one_runs_on(running, policy_file, tmp_path):
    before = running.ask()
    (tmp_path / "cut.npz").write_bytes(policy_file("cartpole").read_bytes()[:5000])
    (tmp_path / "text.npz").write_text("hello")
    with (tmp_path / "huge.npz").open("wb") as file:
        file.truncate(1 << 31)
    for path in [*tmp_path.iterdir(), tmp_path, tmp_path / "absent", policy_file("pendulum")]:
        with pytest.raises(SwingupError, match="keeps its policy"):
            running.ask("load", path=str(path))
    after = running.after_ticks(100)
    assert (after["policy"], after["falls"]) == (before["policy"], before["falls"])


def test_the_target_moves_and_is_regained_after_a_knock(running):
    def there(status):
        return status["balanced"] and abs(status["positions"]["x"] + 0.12) < 0.02

    assert "within ±0.15" in swingup_error("target", "0.2")
    falls = swingup_json("target", "-0.12")["falls"]
    assert running.until(there)["falls"] == falls
    swingup_json("push", "-5")
    running.until(there, falls=falls + 1)
    running.ask("target", position=0)


def test_the_target_creeps_and_is_dropped_when_the_pole_or_cart_strays():
    target = Target(System(load_rig("cartpole")))
    target.move_to(0.15)
    for _ in range(100):
        target.advance(0.0, holding=True)
    assert target.offset == pytest.approx(0.075)
    target.advance(0.0, holding=False)
    assert target.offset == 0.0
    target.advance(0.25, holding=True)
    assert target.offset == 0.0
    with pytest.raises(SwingupError, match="no target"):
        Target(System(load_rig("pendulum"))).move_to(0.0)


@pytest.mark.parametrize("theta", [0.0, 0.17, 0.18, -0.18, math.nan])
@pytest.mark.parametrize("x", [0.29, -0.31])
def test_progress_agrees_with_at_goal(x, theta):
    system = System(load_rig("cartpole"))
    progress = Progress(system)
    progress.add([x, theta, 9.0, 9.0], 1)
    assert progress.outcome().balanced == system.at_goal([x, theta, 9.0, 9.0])


@pytest.mark.parametrize(
    "request_",
    [
        b"\xff\x00 garbage\n",
        b"[1]\n",
        b"[" * 5000 + b"\n",
        b"x" * 20_000,
        b'{"command": "status"',
        b'{"command": "explode"}\n',
        b'{"command": "load", "path": 3}\n',
        b'{"command": "load", "path": "a\\u0000b"}\n',
        b'{"command": "target", "position": NaN}\n',
        b'{"command": "target", "position": 1' + b"0" * 400 + b"}\n",
        b'{"command": "push", "axis": "theta", "speed": 1e9}\n',
    ],
    ids=range(11),
)
def test_a_malformed_request_is_refused(running, request_):
    assert exchange(running.name, request_)["error"]
    assert running.after_ticks(10)["armed"]


def test_the_socket_is_private(running):
    path = socket_path(running.name)
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]


def test_two_daemons_share_a_machine_and_never_a_rig(running, policy_file, tmp_path):
    arguments = "run", "cartpole", "--policy", policy_file("cartpole"), "--log", tmp_path
    swingup_error(*arguments, "--connect", running.ask()["address"], "--seconds", 1)
    assert running.after_ticks(10)["balanced"]
    with (
        simulator("pendulum", lockstep=True) as address,
        daemon("pendulum", policy_file("pendulum"), address, tmp_path) as second,
    ):
        assert second.name in swingup_error("stop")
        assert [s["armed"] for s in swingup_json("stop", "--all")["daemons"]] == [False, False]
        assert swingup_json("stop", "--exit", "--name", second.name)["rig"] == "pendulum"
        assert second.finish()[0] == 0


def test_stop_breaks_off_homing(policy_file, tmp_path):
    with simulator("cartpole", pty=True, lockstep=True) as address:
        swingup_json("calibrate", "cartpole", "--connect", address)
    with (
        simulator("cartpole", pty=True) as address,
        daemon("cartpole", policy_file("cartpole"), address, tmp_path) as homing,
    ):
        homing.until(state="preparing")
        assert homing.ask("stop")["state"] == "connected"
        assert not homing.after_ticks(10)["armed"]


def test_a_flood_is_refused_and_stop_still_works(running):
    refusals = []

    def flood():
        while len(refusals) < 200:
            with suppress(OSError):
                reply = exchange(running.name, b'{"command": "status"}\n')
                refusals.extend([reply["error"]] if "error" in reply else [])

    with ThreadPoolExecutor(4) as pool:
        floods = [pool.submit(flood) for _ in range(4)]
        wait_for(lambda: refusals)
        status = running.ask("stop")
    assert [f.result() for f in floods] == [None] * 4
    assert (status["state"], status["fault"]) == ("connected", None)
    assert "Too many requests" in refusals[0]
