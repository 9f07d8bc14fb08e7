import time
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from controller.daemon.session import FaultError
from controller.episodes.blind import system_for
from controller.episodes.gym import ID, RigEnv
from controller.episodes.resting import is_at_rest
from controller.logs.reader import read_log
from hardware.errors import SwingupError
from sim.board_truth import read_truth
from sim.rigfile import load_rig, rig_from_dict
from sim.serve import simulator
from sim.system import System

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def finish(env, action):
    while True:
        _, reward, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            return reward, terminated


@pytest.mark.parametrize("name", ["pendulum", "cartpole", "helicopter"])
def test_a_simulated_rig_passes_check_env(name):
    check_env(gymnasium.make(ID, rig=name).unwrapped)


def test_a_step_follows_the_model_and_earns_its_reward():
    env = RigEnv("pendulum")
    state, _ = env.reset(seed=0)
    system, hold_s = env.system, env.system.task.hold_s
    for action in (1.0, 1.0, -0.5):
        expected = system.wrapped(system.step(state, action, hold_s))
        earned = system.reward(state, action)[0] * hold_s
        state, reward, *_ = env.step([action])
        assert reward == pytest.approx(earned)
        assert np.abs(system.wrapped(state - expected)).max() < 0.1


def test_leaving_the_fence_never_pays():
    env = RigEnv("cartpole", seconds=2.0)
    env.reset(seed=0)
    assert not finish(env, [0.0])[1]
    env.reset()
    reward, terminated = finish(env, [1.0])
    assert terminated and reward < -env.system.task.horizon_s
    with pytest.raises(SwingupError, match="reset first"):
        env.step([0.0])


@pytest.mark.parametrize(("name", "has_model"), [("cartpole", False), ("furuta-stepper", True)])
def test_a_connected_rig_conforms_and_never_reaches_a_stop(name, has_model, tmp_path):
    rig = load_rig(name)
    system = system_for(rig if has_model else rig.model_copy(update={"physics": None}))
    with (
        simulator(rig, lockstep=True, truth=tmp_path / "truth.npz") as address,
        closing(RigEnv(system, address, log=tmp_path / "gym.mcap")) as env,
    ):
        check_env(env)
        for action in (1.0, -1.0):
            assert is_at_rest(system, env.reset()[0])
            assert finish(env, [action])[1]
            assert not env.episodes.session.armed
        env.reset()
        with pytest.raises(SwingupError, match="finite number"):
            env.step([np.nan])
        assert not env.episodes.session.armed
    assert read_truth(tmp_path / "truth.npz").ticks_at_stop == 0
    assert "episode" in {event.name for event in read_log(tmp_path / "gym.mcap").events}


def test_leaning_on_the_motor_is_not_a_dead_encoder(tmp_path):
    data = load_rig("pendulum").to_dict() | {"noise": {}}
    data["physics"]["pivot_dry_friction_n_m"] = 0.03
    rig = rig_from_dict(data, "sticky")
    with (
        simulator(rig, lockstep=True) as address,
        closing(RigEnv(System(rig), address, log=tmp_path / "gym.mcap")) as env,
    ):
        env.reset()
        assert not finish(env, [1.0])[1]
    assert 0 < np.sum(read_log(tmp_path / "gym.mcap")["command"][20:700] == 0.0) < 100


def test_a_late_step_truncates_and_the_stop_button_stays_latched(tmp_path):
    with (
        simulator("pendulum", lockstep=True, faults=["button:6:0.1"]) as address,
        closing(RigEnv("pendulum", address, seconds=20.0, log=tmp_path)) as env,
    ):
        env.reset()
        time.sleep(1.5)  # a lockstep board waits 1 s
        *_, terminated, truncated, info = env.step([0.0])
        assert (terminated, truncated, info) == (False, True, {"fault": "command_timeout"})
        env.reset()
        with pytest.raises(FaultError, match="stop_button"):
            finish(env, [0.1])
        with pytest.raises(FaultError, match="stop_button"):
            env.reset()
