"""A system for a rig with no model: typical scales, and an estimator that only differentiates."""

import math

import numpy as np

from sim.model import Linear, Model
from sim.plants import PLANTS
from sim.plants.user import UserPhysics
from sim.rigfile import RigFile
from sim.system import System

TYPICAL_OMEGA2 = 45.0  # a pole of about 0.3 m
TYPICAL_GAIN = 15.0  # limits a second²
BLIND_NOISE = 1.0  # of each speed's range, in a second


def system_for(rig: RigFile) -> System:
    """The rig file's model; or, with no [physics], one that says only that speeds persist."""
    if rig.physics is not None or rig.plant.physics is UserPhysics:
        return System(rig)
    plant, n, axes = rig.plant, len(rig.plant.states), len(rig.plant.measured)
    gain = TYPICAL_GAIN * next(iter(rig.limits.values()), 1.0)
    typical = {"omega2": TYPICAL_OMEGA2, "gain": gain, "drag": 0.0} | rig.drive_parameters
    task = plant.task(typical, rig.limits)
    A, noise = np.eye(n), BLIND_NOISE * math.sqrt(rig.tick_s) * np.array(task.extent)
    if rig.kind in PLANTS:
        A[:axes, axes:], noise[:axes] = rig.tick_s * np.eye(axes), 0.0
    model = Model(
        tick_s=rig.tick_s,
        delay_s=rig.tick_s if rig.delay_s is None else rig.delay_s,
        parameters={},
        linear=Linear(A=A.tolist(), B=np.zeros((n, len(plant.actions))).tolist()),
        dead_zone=rig.dead_zone,
        process_noise=noise.tolist(),
        sensor_noise=[rig.noise.sensor.get(name, 0.0) for name in plant.measured],
    )
    hold_s = max(round(task.hold_s / rig.tick_s), 1) * rig.tick_s
    return System(rig, model, task.model_copy(update={"hold_s": hold_s}))
