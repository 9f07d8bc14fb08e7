"""Stable-Baselines3's SAC on Pendulum-v1. It is given no model, only the environment."""

import math
import time

import numpy as np
import torch
from stable_baselines3 import SAC

from benchmarks.peers.decision import microseconds
from benchmarks.peers.ladder import cheapest
from benchmarks.peers.solve_pendulum import FINENESSES
from benchmarks.public_tasks import RIGS, pendulum_score
from sim.rigfile import load_rig
from sim.system import System

STEPS = 20_000

if __name__ == "__main__":
    torch.set_num_threads(1)
    began = time.perf_counter()
    agent = SAC("MlpPolicy", "Pendulum-v1", learning_rate=1e-3, seed=0).learn(STEPS)
    theirs = time.perf_counter() - began

    def act(s):
        observation = np.array([math.cos(s[0]), math.sin(s[0]), s[1]], np.float32)
        return agent.predict(observation, deterministic=True)[0][0] / 2.0

    wanted, decision_us = pendulum_score(act), microseconds(act, np.zeros((500, 2)))
    print(f"SAC, {STEPS:,} steps: {wanted:.1f} in {theirs:.0f} s; {decision_us:.0f} µs a decision")
    system = System(load_rig(RIGS / "gym-pendulum.toml"))
    _, ours, score = cheapest(system, pendulum_score, wanted, FINENESSES)
    print(f"swingup, with a model: {score:.1f} in {ours * 1e3:.1f} ms: {theirs / ours:,.0f} times")
