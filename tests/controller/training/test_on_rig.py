import os
import re
import signal
import subprocess
import time

import pytest

from controller import load_policy
from controller.logs.reader import read_log
from controller.solvers.model_free import ExploringStarts, MonteCarlo, Sarsa
from controller.training.on_rig import learn_on_rig
from controller.training.train import train
from hardware.errors import SwingupError
from sim.board_truth import read_truth
from sim.rigfile import load_rig
from sim.serve import simulator
from sim.system import System
from tests.commands import SWINGUP, swingup_json
from tests.daemons import wait_for

PENDULUM = System(load_rig("pendulum"))


def test_sarsa_carries_on_through_the_hardware_layer_and_the_daemon_runs_it(tmp_path):
    train(PENDULUM, Sarsa()).policy.save(tmp_path / "simulated.npz")
    with simulator("pendulum", lockstep=True, seed=1) as address:
        options = "--method", "sarsa", "--resume", "simulated.npz", "--step", 0.01, "--episodes", 5
        learned = swingup_json("train", "pendulum", *options, "--connect", address, cwd=tmp_path)
        options = "--policy", "policy.npz", "--connect", address, "--seconds", 6
        assert swingup_json("run", "pendulum", *options, cwd=tmp_path)["balanced"]
    assert learned["runs"] == 10 and learned["swing_up_s"] > 1.5  # each from hanging
    assert read_log(learned["log"]).complete
    before, after = (load_policy(tmp_path / name) for name in ("simulated.npz", "policy.npz"))
    assert (before.function.theta != after.function.theta).any()


def test_a_fault_stops_the_motor_and_keeps_what_was_learned(tmp_path):
    truth = tmp_path / "truth.npz"
    with (
        simulator("pendulum", lockstep=True, faults=["freeze:20"], truth=truth) as address,
        pytest.raises(SwingupError, match="sensor_") as caught,
    ):
        learn_on_rig(PENDULUM, MonteCarlo(), address, tmp_path)
    assert not read_truth(truth).armed[-1]
    draft = re.search(r"--resume (\S+)", str(caught.value))[1]
    assert MonteCarlo(resume=draft).new_q(PENDULUM).theta.min() < 0.0


def test_sigterm_stops_the_motor_and_keeps_what_was_learned(tmp_path):
    log = tmp_path / "run.mcap"
    with simulator("pendulum", lockstep=True) as address:
        options = "--method", "mc", "--connect", address, "--log", log
        command = [*SWINGUP, "train", "pendulum", *options]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            wait_for(lambda: log.exists() and log.stat().st_size > 100_000)
            # Catch it waiting. A lockstep board never resends a sample that the signal cut off.
            os.kill(address.pid, signal.SIGSTOP)
            time.sleep(0.1)
            process.terminate()
            time.sleep(0.1)
            os.kill(address.pid, signal.SIGCONT)
            said = process.communicate(timeout=60)[1]
    assert read_log(log).events[-1].name == "stopped"
    assert process.returncode and not (tmp_path / "policy.npz").exists()
    assert load_policy(re.search(r"--resume (\S+)", said)[1]).function.of_actions
    assert read_log(log).complete


def test_exploring_starts_are_for_simulation_only():
    with pytest.raises(SwingupError, match="Only --method sarsa and mc"):
        learn_on_rig(PENDULUM, ExploringStarts(), "never opened")
