"""Scores in the real Gymnasium and dm_control environments, of policies trained on user plants."""

import os
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

from controller import load_policy
from controller.training.train import train
from sim.rigfile import load_rig
from sim.system import System

RIGS = Path(__file__).with_name("rigs")


def gymnasium_score(name, choose, seeds):
    environment, total = gymnasium.make(name), 0.0
    for seed in seeds:
        environment.reset(seed=seed)
        over = False
        while not over:
            action = choose(np.array(environment.unwrapped.state))
            _, reward, terminated, truncated, _ = environment.step(action)
            total, over = total + reward, terminated or truncated
    return total / len(seeds)


def pendulum_score(act, seeds=range(100)):
    return gymnasium_score("Pendulum-v1", lambda s: [2.0 * act(s)], seeds)


def cartpole_score(act, seeds=range(100)):
    return gymnasium_score("CartPole-v1", lambda s: int(act(s[[0, 2, 1, 3]]) > 0.0), seeds)


def dm_control_score(act, seeds=range(20)):
    os.environ.setdefault("MUJOCO_GL", "disable")
    from dm_control import suite

    total = 0.0
    for seed in seeds:
        environment = suite.load("cartpole", "swingup", task_kwargs={"random": seed})
        step = environment.reset()
        while not step.last():
            step = environment.step([act(environment.physics.get_state())])
            total += step.reward
    return total / len(seeds)


TASKS = {
    "gym-pendulum": pendulum_score,
    "gym-cartpole": cartpole_score,
    "dmc-cartpole": dm_control_score,
}

if __name__ == "__main__":
    for name, score in TASKS.items():
        rig, began = load_rig(RIGS / f"{name}.toml"), time.perf_counter()
        policy = train(System(rig)).policy
        took_s = time.perf_counter() - began
        with tempfile.TemporaryDirectory() as folder:
            policy.save(path := Path(folder) / "policy.npz")
            from_file = load_policy(path)
        print(
            f"{name}: {score(from_file.act):.2f} from the policy file alone, "
            f"{score(policy.act):.2f} with the rig named; trained in {took_s:.1f} s"
        )
