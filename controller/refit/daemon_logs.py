"""Trajectories from the daemon's own logs."""

import numpy as np

from controller.logs.reader import Log
from controller.refit.motion import Trajectory, stretches
from controller.refit.recording import Recording
from hardware.errors import SwingupError
from sim.mechanics import wrap
from sim.rigfile import RigFile

NEAR_UPRIGHT_RAD = 0.3


def recording_of(log: Log, named: RigFile | None) -> Recording:
    """The log's own rig is used. One that the user `named` must be of the same kind."""
    rig, plant = log.rig, log.rig.plant
    if named and named.kind != rig.kind:
        raise SwingupError(
            f"{log.path} is a log of a {rig.kind}, and {named.name} is a {named.kind}. "
            "Leave out --rig: the log carries its own."
        )
    runs = trajectories_of(log)
    return Recording(
        plant,
        plant.states,
        plant.actions,
        rig.tick_s,
        runs,
        rig,
        conventional=True,
        least_delay_ticks=log.delay_ticks,
    )


def trajectories_of(log: Log) -> list[Trajectory]:
    """Every stretch with no gap, reset, push or end stop in it.

    The actions are those that the board really applied, each beside the sample that it answered.
    """
    rig, plant, echo = log.rig, log.rig.plant, log.echo_ticks
    limits = np.array([rig.limits.get(name, np.inf) for name in plant.measured])
    free = np.all(np.abs(log["measured"]) < 0.995 * limits, axis=1)
    if rig.stepper:  # disarmed, it brakes by itself
        free &= log["armed"]
    measured = log["measured"]
    if plant.angles and len(plant.measured) == len(plant.states):  # for A and B about upright
        measured = np.where(np.isin(plant.measured, plant.angles), wrap(measured), measured)
        free &= np.abs(measured[:, plant.measured.index(plant.angles[0])]) < NEAR_UPRIGHT_RAD
    trajectories = []
    for segment in log.segments:
        for rows in stretches(free[segment], least_rows=echo + 3):
            first, end = segment.start + rows.start, segment.start + rows.stop - echo
            trajectories.append(
                Trajectory(
                    np.arange(end - first) * rig.tick_s,
                    np.array(measured[first:end], dtype=float),
                    np.array(log["applied"][first + echo : end + echo], dtype=float),
                )
            )
    return trajectories
