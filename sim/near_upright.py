"""The task for a linear model of a pole, which knows nothing of swinging up."""

import math

import numpy as np

from hardware.errors import SwingupError
from sim.model import Linear
from sim.plant import Task
from sim.rigfile import RigFile

REACH_RAD = 0.5
START_SPREAD_RAD = 0.03


def task_near_upright(rig: RigFile, linear: Linear) -> Task:
    """Read the plant's scales off A and B, and keep the pole within reach of upright."""
    A, B, plant = np.array(linear.A), np.array(linear.B), rig.plant
    growth = np.abs(np.linalg.eigvals(A)).max()
    driven_speed = len(plant.measured)
    if growth <= 1.0 or not B[driven_speed, 0]:
        raise SwingupError(
            "In this linear model the pole never falls, or the motor does nothing. "
            "Refit it about upright, from a log in which the action varies."
        )
    omega = math.log(growth) / rig.tick_s
    apparent = {
        "omega2": omega**2,
        "gain": abs(B[driven_speed, 0]) / rig.tick_s,
        "drag": (1.0 - A[driven_speed, driven_speed]) / rig.tick_s,
    }
    task = plant.task(apparent | rig.drive_parameters, rig.limits)
    angle = plant.states.index(plant.angles[0])
    extent, spread = list(task.extent), list(task.start_spread)
    extent[angle], extent[angle + driven_speed] = REACH_RAD, 2.0 * REACH_RAD * omega
    spread[angle] = START_SPREAD_RAD
    changes = {"extent": extent, "start": [0.0] * len(A), "start_spread": spread}
    return Task.model_validate(task.model_dump() | changes)
