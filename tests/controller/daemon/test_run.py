"""Whole runs, and how they end."""

import gc
import json
import os
import pty
import resource
import signal
import socket
import time

import numpy as np
import pytest

from controller import load_policy
from controller.daemon.loop import Loaded, Loop, balance
from controller.daemon.run import run
from controller.daemon.session import FaultError, Session
from controller.logs.reader import read_log
from hardware.folders import runtime_folder
from sim.board_truth import read_truth
from sim.serve import simulator
from tests.commands import swingup_error, swingup_json
from tests.daemons import daemon, wait_for


@pytest.fixture(scope="module")
def policy(policy_file):
    return policy_file("cartpole")


@pytest.fixture(scope="module")
def address():
    with simulator("cartpole", lockstep=True) as address:
        yield address


@pytest.mark.parametrize("preset", ["cartpole", "pendulum"])
def test_a_run_swings_up_and_reports_what_truly_happened(preset, policy_file, tmp_path):
    path, system = policy_file(preset), load_policy(policy_file(preset)).system
    with simulator(preset, lockstep=True, truth=tmp_path / "truth.npz") as address:
        arguments = "--policy", path, "--connect", address, "--seconds", 8
        result = swingup_json("run", preset, *arguments, cwd=tmp_path)
    truth, log = read_truth(tmp_path / "truth.npz"), read_log(result["log"])
    arrival = np.flatnonzero(~system.at_goal(truth.states[truth.armed]))[-1] + 1
    assert (result["balanced"], result["seconds"], truth.ticks_at_stop) == (True, 8, 0)
    assert result["swing_up_s"] == pytest.approx(arrival * system.tick_s, abs=0.05)
    assert 0 < result["wobble_deg"] < 0.3
    assert log.path.parent == tmp_path / "swingup-logs"
    assert log.segments == [slice(0, result["timing"]["ticks"])]
    assert np.isfinite([log[name][:800] for name in ("reward", "value", "latency_s")]).all()
    assert [event.name for event in log.events][-1] == "stopped"


def test_balanced_is_judged_from_the_run_and_a_longer_pole_is_noticed(policy, tmp_path):
    loaded = load_policy(policy)
    longer = loaded.system.with_parameters(omega2=loaded.system.model.parameters["omega2"] / 1.2)
    with simulator("cartpole", longer.model, lockstep=True) as address:
        assert not run(loaded, address, 1.5, tmp_path, quiet=True).outcome.balanced
        assert run(loaded, address, 8, tmp_path, quiet=True).refit_advised
    assert gc.isenabled()


def test_lost_frames_and_pushes_raise_no_fault_and_no_advice_to_refit(policy, tmp_path):
    loaded = Loaded.of(load_policy(policy))
    with (
        simulator("cartpole", lockstep=True, loss=0.05, faults=["jump:9.9:0.03"]) as address,
        Session(loaded.policy.system.rig, address, tmp_path) as session,
    ):
        loop = Loop(session, loaded)
        session.arm()
        for speed in (5.0, -0.3, 2.0, -3.0, 0.0):
            for _ in range(700):
                loop.tick()
                assert not loop.drift.changed
            assert loop.progress.holding
            session.push("theta", speed)
    assert loop.progress.outcome().falls >= 3
    assert read_log(session.log.path)["suspect"].any()


def test_the_loop_makes_no_garbage(policy, address, tmp_path):
    loaded = load_policy(policy)
    with Session(loaded.system.rig, address, tmp_path) as session:
        loop = Loop(session, Loaded.of(loaded))
        session.arm()
        gc.collect()
        gc.disable()
        try:
            for _ in range(1000):
                loop.tick()
        finally:
            gc.enable()
        session.stop()
        assert gc.collect() == 0
        assert balance(session, loaded, 60, enough_s=2).seconds < 20
        assert len(read_log(session.log.sync())) == session.timing.summary()["ticks"]


@pytest.mark.parametrize(
    ("mishap", "options", "name"),
    [("freeze:5", {}, "sensor_frozen"), ("nan:1", {"lines": True}, "sensor_nan")],
)
def test_a_bad_sensor_ends_a_timed_run(policy, tmp_path, mishap, options, name):
    board = {"lockstep": True, "faults": [mishap], "truth": tmp_path / "truth.npz"} | options
    with simulator("cartpole", **board) as address, pytest.raises(FaultError, match=name):
        run(load_policy(policy), address, 30, tmp_path, quiet=True)
    assert not read_truth(tmp_path / "truth.npz").stops_hit_armed


def test_a_policy_for_another_plant_is_refused_before_connecting(policy, tmp_path):
    message = swingup_error("run", "pendulum", "--policy", policy, "--connect", tmp_path / "none")
    assert "made for the plant cartpole" in message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_motor_and_finishes_the_log(policy, address, tmp_path, number):
    with daemon("cartpole", policy, address, tmp_path) as running:
        running.until(balanced=True)
        os.kill(running.helper("logger"), signal.SIGTERM)  # as systemd would
        running.process.send_signal(number)
        code, out, _ = running.finish()
    result = json.loads(out)
    log = read_log(result["log"])
    assert (code, result["balanced"], log.complete) == (0, True, True)
    assert (log.events[-1].name, len(log)) == ("stopped", result["timing"]["ticks"])


def test_a_board_that_dies_ends_a_timed_run_with_an_error(policy, tmp_path):
    with (
        simulator("cartpole", lockstep=True) as address,
        daemon("cartpole", policy, address, tmp_path, "--seconds", 1e6) as running,
    ):
        log = running.until(armed=True)["log"]
        os.kill(address.pid, signal.SIGKILL)
        code, out, err = running.finish()
    assert (code, out) == (1, "")
    assert "fell silent" in err
    assert read_log(log).events[-1].details == {"fault": "link_lost"}


def test_a_lost_link_is_regained_and_stays_disarmed(policy, tmp_path):
    board = {"lockstep": True, "bind": f"ipc://{runtime_folder()}/returning"}
    with (
        simulator("cartpole", **board) as address,
        daemon("cartpole", policy, address, tmp_path, "--reconnect", "inf") as running,
    ):
        running.until(balanced=True)
        os.kill(address.pid, signal.SIGKILL)
        assert running.until(state="reconnecting")["fault"]["name"] == "link_lost"
        assert not running.ask("stop")["armed"]
        with simulator("cartpole", **board):
            running.until(state="faulted")
            assert not running.after_ticks(100)["armed"]
            running.ask("arm")
            running.until(balanced=True, fault=None)
            running.ask("stop", exit=True)
            code, out, _ = running.finish()
    assert (code, json.loads(out)["balanced"]) == (0, True)
    assert swingup_json("replay", json.loads(out)["log"])["identical"]


def test_a_board_that_stays_away_ends_the_daemon(policy, tmp_path):
    with (
        simulator("cartpole", lockstep=True) as address,
        daemon("cartpole", policy, address, tmp_path, "--reconnect", 0.1) as running,
    ):
        running.until(armed=True)
        os.kill(address.pid, signal.SIGKILL)
        code, _, err = running.finish()
    assert code == 1
    assert "did not come back" in err


def test_a_stalled_host_is_a_named_fault(policy, address, tmp_path):
    with daemon("cartpole", policy, address, tmp_path) as running:
        running.until(armed=True)
        running.process.send_signal(signal.SIGSTOP)
        time.sleep(1.6)  # a board in lockstep waits a second for its host
        running.process.send_signal(signal.SIGCONT)
        assert running.until(state="faulted")["fault"]["name"] == "command_timeout"
        running.process.terminate()
        code, _, err = running.finish()
    assert code == 1
    assert "command_timeout" in err


def test_killing_every_process_leaves_a_log_that_lacks_little(policy, tmp_path):
    with (
        simulator("cartpole") as address,
        daemon("cartpole", policy, address, tmp_path, "--no-arm") as running,
    ):
        logger = running.helper("logger")
        running.after_ticks(50)
        answered = running.ask()["timing"]["ticks"]
        os.kill(logger, signal.SIGKILL)
        running.process.kill()
    log = read_log(next(tmp_path.glob("*.mcap")))
    assert not log.complete
    assert len(log) >= answered - 0.25 / log.tick_s


def test_a_full_disk_is_shown_and_marked_while_the_loop_goes_on(policy, address, tmp_path):
    room = policy.stat().st_size + 200_000

    def fill_soon():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with daemon("cartpole", policy, address, tmp_path, preexec_fn=fill_soon) as running:
        status = running.until(lambda status: status["log_problem"])
        assert "File too large" in status["warnings"][0]
        second = wait_for(
            lambda: [p for p in tmp_path.glob("*.2.mcap") if p.stat().st_size >= room]
        )
        assert running.after_ticks(500)["balanced"]
        running.ask("stop", exit=True)
        code, _, err = running.finish()
    assert code == 1
    assert "The log has gaps" in err
    assert read_log(second[0]).events[0].details["ticks"] > 0
    assert swingup_json("replay", second[0])["identical"]


def test_systemd_hears_ready_watchdog_and_stopping_and_a_terminal_gets_a_status_line(
    policy, address, tmp_path
):
    path, (screen, terminal) = str(runtime_folder() / "notify"), pty.openpty()
    os.set_blocking(screen, False)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(path)
        systemd.settimeout(60)
        environment = os.environ | {"NOTIFY_SOCKET": path, "WATCHDOG_USEC": "10000000"}
        with daemon("cartpole", policy, address, tmp_path, env=environment, stderr=terminal) as one:
            notices = []
            while "STATUS=armed, balancing" not in notices:
                notices += systemd.recv(999).decode().splitlines()
            one.process.terminate()
            while "STOPPING=1" not in notices:
                notices += systemd.recv(999).decode().splitlines()
            assert one.process.wait(60) == 0
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert notices[0] == "READY=1"
    assert "WATCHDOG=1" in notices
    assert [n for n in notices if n.startswith("WATCHDOG_USEC")][-1] == "WATCHDOG_USEC=10000000"
    assert "armed, balancing  x " in shown
